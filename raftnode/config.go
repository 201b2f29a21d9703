package raftnode

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/membership"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// Config describes a node.
type Config struct {
	Name string
	Dir  string
	// Listener is the peer port. The node takes it over.
	Listener net.Listener
	// Peers lists the founders of the cluster, this node included. Without it or Join, the
	// node is a cluster of one.
	Peers Peers
	// Join lists peer ports of a running cluster, which the node asks to join if it is empty.
	Join []string
	// JoinOnly keeps an empty node from being part of a new cluster.
	JoinOnly bool
	// FoundingDelay is how long an empty node with peers waits before it may be part of a new cluster.
	// That gives any node that remembers it the time to call.
	FoundingDelay time.Duration
	// Addr is where the others reach Listener, if Peers is empty. The default is the listener's own address.
	Addr string
	// Guard protects the connections between nodes, unless it is nil.
	Guard *Guard
	// Credentials, if not nil, has the certificates and secrets that the node reports to the other members.
	Credentials *credentials.Watcher
	// Contact is where clients reach this node. The other members pass it on to theirs.
	Contact Contact

	// Limits bound commands, in the entries that this node proposes and in its reads.
	Limits command.Limits
	// RequestTimeout is how long a command may wait for a leader and a majority.
	RequestTimeout time.Duration
	// ElectionTimeout is how long a follower waits to hear from its leader before it starts an election.
	ElectionTimeout time.Duration
	// SnapshotBytes is the least growth of the log between snapshots.
	SnapshotBytes int64
	// MinFreeDisk is the free space below which a leader hands over, or refuses writes
	// that could grow the data.
	MinFreeDisk int64
	// MaxMemory is the size past which the data may not grow, or 0 for no limit. It and MaxMemoryPolicy count
	// while this node leads, unless CONFIG SET has stored a value.
	MaxMemory       int64
	MaxMemoryPolicy eviction.Policy
	// HoldVersion, unless it is 0, is the highest cluster version that this node agrees to. The node still
	// serves in a cluster that is past it.
	HoldVersion versions.Version
	// SharedSettings are those that all members should have alike, by name. A difference is reported.
	SharedSettings map[string]string

	// OnSync, unless it is nil, is told how long each append to the log in Dir took, with its sync. It must not block.
	OnSync func(took time.Duration)

	Logger *slog.Logger
	// Audit, unless it is nil, takes the place of Logger for the changes of membership.
	Audit *slog.Logger
	// Fatal is called when the node cannot go on, as when its disk fails. It must
	// not return.
	Fatal func(error)

	// Storage, unless it is nil, takes the place of the directory Dir. Close closes it.
	Storage persistence.Storage
	// Dial, unless it is nil, takes the place of TCP for connections to other nodes.
	Dial func(ctx context.Context, addr string) (net.Conn, error)
}

// maxVersion is the highest cluster version that the node tells the others it supports.
func (c Config) maxVersion() versions.Version { return cmp.Or(c.HoldVersion, command.LatestVersion()) }

// peerTimeout is the silence after which a link to another node is taken for dead.
func (c Config) peerTimeout() time.Duration { return max(time.Second, 5*c.ElectionTimeout) }

type (
	// A Peer is a node's name and the address of its peer port.
	Peer = membership.Peer
	// Peers is the list of a cluster's founders. The first founds the cluster.
	Peers = membership.Peers
	// A Contact is where clients reach a member. The others learn it by polling, so it may change at any restart.
	Contact = wire.Contact
	// A Guard makes nodes prove to each other that they are members.
	Guard = peer.Guard
)

// These read and check the operator's settings.
var (
	ParsePeers       = membership.ParsePeers
	CheckName        = membership.CheckName
	CheckAddr        = membership.CheckAddr
	SecretGuard      = peer.SecretGuard
	CertificateGuard = peer.CertificateGuard
)
