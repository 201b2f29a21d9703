// Package membership gets nodes into a cluster and out of it.
//
// A member is one incarnation of a node: its name, and a random ID that is drawn with its data directory.
// A node that has lost its disk is a new incarnation, and must not vote as the old one.
//
// The [Greeter] tells other nodes who this one is. The [Bootstrapper] founds a cluster, or asks to join one.
// If all nodes only ask to join, an operator's [Founder] has one of them found the cluster.
// On the leader, the [Changer] adds, promotes and removes members. The [ForeignFinder] looks out for a
// second cluster.
package membership

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// MaxMembers bounds a cluster. Every member polls every other, and holds all the data.
const MaxMembers = 9

// Flags are the operator's settings on how a node gets into its cluster.
type Flags struct {
	Name, Dir     string
	Peers         Peers // never empty, and with this node among them
	Join          []string
	JoinOnly      bool
	FoundingDelay time.Duration
}

// A Log is the Raft log of this node.
type Log interface {
	Configuration() members.Configuration
	LastIndex() uint64
}

// A Network is the other nodes' peer ports.
type Network interface {
	Probe(ctx context.Context, addr string) (peer.Greeting, error)
	RequestJoin(ctx context.Context, addr, own string) error
	Resolve(peer.Endpoint) string
}

// A Greeter is this node's side of each handshake. It implements [peer.Host], and is safe for concurrent use.
type Greeter struct {
	Flags
	Self  peer.Endpoint
	Store persistence.Storage
	Raft  Log
	Fatal func(error)
	// MaxVersion is the highest cluster version that this node supports and agrees to.
	MaxVersion versions.Version

	// These are set by Start.
	moved     bool // the node runs at another address than its log has
	startedAt time.Time

	joining notify.Value[string] // the cluster that this node has asked to join
	callers refusedCallers
}

// Endpoint returns where this node asks the others to dial it.
func (g *Greeter) Endpoint() peer.Endpoint {
	if m, listed := g.Raft.Configuration().Find(g.Self.ID); listed {
		return m.Announcing(g.Self)
	}
	return g.Self
}

// Greet describes this node as it is now.
func (g *Greeter) Greet() peer.Greeting {
	greeting := peer.Greeting{
		ID: g.Self.ID, Addr: g.Self.Addr, Pinned: g.Endpoint().Pinned, Cluster: g.Store.Identity().Cluster, Empty: g.Store.Empty(),
		Names: g.Peers.Names(), Joining: g.joining.Load(), Version: g.MaxVersion,
	}
	if greeting.Empty {
		greeting.Objection = g.objectionToFounding()
		return greeting
	}
	greeting.Members = map[string]string{}
	for _, m := range g.Raft.Configuration() {
		greeting.Members[m.ID.Name()] = m.Addr
	}
	return greeting
}

// Adopt records the cluster that has called this empty node by its ID.
func (g *Greeter) Adopt(cluster string) { g.Store.SetCluster(cluster) }

// Refused notes a caller that wanted another incarnation of this node, or that is of another cluster.
func (g *Greeter) Refused(cluster string, from, to peer.ID) {
	if to.Name() == g.Name && CheckName(from.Name()) == nil && CheckName(cluster) == nil {
		g.callers.note(ForeignNode{Name: from.Name(), Cluster: cluster})
	}
}

// objectionToFounding says why this empty node must not be part of a new cluster, or returns "".
func (g *Greeter) objectionToFounding() string {
	if lasting := g.lastingObjection(); lasting != "" {
		return lasting
	}
	if (len(g.Peers) > 1 || len(g.Join) > 0) && time.Since(g.startedAt) < g.FoundingDelay {
		return g.Name + " has just started, and waits --founding-delay for a call from any node that remembers it"
	}
	return ""
}

// lastingObjection returns one that holds until the process ends, or "".
func (g *Greeter) lastingObjection() string {
	// A call counts however old it is, because the caller may have been stopped for `tenure recover`.
	if callers := g.callers.since(time.Time{}); len(callers) > 0 {
		return fmt.Sprintf("%[1]s is empty, but %[2]s remembers it as a member of cluster %[3]s, so no new cluster is founded. "+
			"Check --dir, and that its disk is mounted. If a majority of that cluster has lost its data, see `tenure recover`. "+
			"To start afresh instead, erase %[2]s and restart %[1]s", g.Name, callers[0].Name, callers[0].Cluster)
	}
	if cluster := g.joining.Load(); cluster != "" {
		return fmt.Sprintf("%[1]s is empty, but has reached cluster %[2]s by way of --join, so no new cluster is founded. "+
			"If a majority of that cluster has lost its data, see `tenure recover`. To start afresh instead, erase its nodes and restart %[1]s",
			g.Name, cluster)
	}
	if g.JoinOnly {
		return fmt.Sprintf("%s has --join-only and an empty directory, and waits for a leader to take it in. Check --dir, and that its disk "+
			"is mounted. If a majority of the nodes have lost their data, see `tenure recover`. "+
			"Only to found a new, empty cluster, start all of them once without that flag", g.Name)
	}
	return ""
}

// CheckJoinRequest says why this node will not pass a request to join on to its leader, if it will not.
func (g *Greeter) CheckJoinRequest(from peer.Endpoint) error {
	if err := errors.Join(CheckName(from.ID.Name()), CheckAddr(from.Addr)); err != nil {
		return err
	}
	// If it were erased, a node with such flags would found a second cluster, and take in whoever asked.
	if len(g.Peers) == 1 && len(g.Join) == 0 {
		return fmt.Errorf("%[1]s was started as a cluster of one. Restart it with --peers %[1]s=%s,%s=%s, and this node will join",
			g.Name, g.Self.Addr, from.ID.Name(), from.Addr)
	}
	return nil
}
