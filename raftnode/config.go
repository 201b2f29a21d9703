package raftnode

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/overlap"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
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
	// Join lists peer ports of a running cluster, to which the node applies if it is empty.
	Join []string
	// JoinOnly keeps an empty node from being part of a new cluster.
	JoinOnly bool
	// FoundingDelay is how long an empty node with peers waits before it may be. Meanwhile any
	// node that remembers it has time to call.
	FoundingDelay time.Duration
	// Addr is where the others reach Listener, unless Peers says. The default is its own address.
	Addr string
	// Guard protects the connections between nodes, unless it is nil.
	Guard *Guard
	// Contact is what the node tells the others, for their clients.
	Contact Contact

	Limits  command.Limits
	Scripts lua.Limits
	// RequestTimeout is how long a command may wait for a leader and a majority.
	RequestTimeout time.Duration
	// ElectionTimeout is the silence after which a follower stops believing in its leader.
	ElectionTimeout time.Duration
	// SnapshotBytes is the least growth of the log between snapshots.
	SnapshotBytes int64
	// MinFreeDisk is the free space below which a leader hands over, or refuses writes
	// that could grow the data.
	MinFreeDisk int64
	// MaxMemory is the size of the data past which, while this node leads, it may not grow.
	// 0 is no limit.
	MaxMemory int64
	// SharedSettings are those that all members should have alike, by name. A difference is reported.
	SharedSettings map[string]string

	Logger *slog.Logger
	// Fatal is called when the node cannot go on, as when its disk fails. It must
	// not return.
	Fatal func(error)

	// Storage, unless it is nil, takes the place of the directory Dir. The node closes it.
	Storage persistence.Storage
	// Dial, unless it is nil, takes the place of TCP for connections to other nodes.
	Dial func(ctx context.Context, addr string) (net.Conn, error)

	// wrapDisk lets a test cut the power to the log's disk.
	wrapDisk func(overlap.Disk) overlap.Disk
}

// A Guard makes nodes prove to each other that they are members.
type Guard = peer.Guard

// The two ways to prove it.
var (
	SecretGuard      = peer.SecretGuard
	CertificateGuard = peer.CertificateGuard
)

// A Peer is a node's name and the address of its peer port.
type Peer struct {
	Name, Addr string
}

// Peers is the list of a cluster's nodes. The first founds the cluster.
type Peers []Peer

var (
	validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)
	validHost = regexp.MustCompile(`^[A-Za-z0-9._:%-]+$`)
)

// CheckName says what is wrong with a node's name, if anything.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q is not a node name: use up to 63 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// ParsePeers reads "name=host:port,name=host:port". It ignores spaces around the
// parts, and commas with nothing between them.
func ParsePeers(list string) (Peers, error) {
	var peers Peers
	for part := range strings.SplitSeq(list, ",") {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		p, err := parsePeer(part)
		if err != nil {
			return nil, fmt.Errorf("peer %q: %w", part, err)
		}
		for _, earlier := range peers {
			if earlier.Name == p.Name {
				return nil, fmt.Errorf("the name %s is listed twice", p.Name)
			}
			if earlier.Addr == p.Addr {
				return nil, fmt.Errorf("%s and %s have the same address, %s", earlier.Name, p.Name, p.Addr)
			}
		}
		peers = append(peers, p)
	}
	return peers, nil
}

func parsePeer(text string) (Peer, error) {
	name, addr, ok := strings.Cut(text, "=")
	if !ok || strings.Contains(addr, "=") {
		return Peer{}, errors.New("want name=host:port, with commas between peers")
	}
	p := Peer{strings.TrimSpace(name), strings.TrimSpace(addr)}
	if err := CheckName(p.Name); err != nil {
		return Peer{}, err
	}
	return p, CheckAddr(p.Addr)
}

// CheckAddr says what is wrong with a host:port, if anything.
func CheckAddr(addr string) error {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return fmt.Errorf("want host:port: %w", err)
	}
	if !validHost.MatchString(host) {
		return fmt.Errorf("%q is not a host name or an IP address", host)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return fmt.Errorf("%q is not a port from 1 to 65535", port)
	}
	return nil
}

// Names returns the peers' names, in order.
func (peers Peers) Names() []string {
	names := make([]string, len(peers))
	for i, p := range peers {
		names[i] = p.Name
	}
	return names
}

func (peers Peers) addrs() map[string]string {
	addrs := make(map[string]string, len(peers))
	for _, p := range peers {
		addrs[p.Name] = p.Addr
	}
	return addrs
}
