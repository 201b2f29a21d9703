// Package topology describes a sharded cluster in the terms of Redis Cluster, for the subcommands of CLUSTER.
//
// A shard's leader is its master, and its other healthy members are replicas. That only steers clients to
// the node with the shortest way to the log. Every member serves the shard's slots, so an old description keeps working.
package topology

import (
	"crypto/sha256"
	"encoding/hex"
	"net"
	"slices"
	"strconv"

	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
)

// Local is what a node knows of its own shard at first hand. That is newer than what the shard's log says.
type Local struct {
	// Self is the node's ID among the Members.
	Self    string
	Members []shard.Member
	// HasLeader is set while the member that leads is known to answer.
	HasLeader bool
}

// A Topology is a cluster as one node sees it.
type Topology struct {
	state  *shard.State
	local  Local
	groups []group // in the order of their IDs
}

// A group is a shard, as clients are told of it.
type group struct {
	id     shard.ID
	ranges []slots.Range
	epoch  uint64 // the highest of its slots
	nodes  []node // the master comes first
}

// A node is a member, as clients are told of it.
type node struct {
	id             string
	host           string
	port, peerPort int
}

// New describes the cluster that a shard is part of.
func New(state *shard.State, local Local) Topology {
	t := Topology{state: state, local: local}
	for _, s := range state.Shards {
		if s.ID != state.Self {
			t.add(s.ID, s.Members)
		}
	}
	t.add(state.Self, local.Members) // which a shard that has been removed does not find on the list
	slices.SortFunc(t.groups, func(a, b group) int { return int(a.id) - int(b.id) })
	return t
}

// add leaves out a shard of which no member is known.
func (t *Topology) add(id shard.ID, members []shard.Member) {
	g := group{id: id}
	for _, m := range members {
		switch {
		case m.Addr == "":
		case m.Leads:
			g.nodes = slices.Insert(g.nodes, 0, newNode(m))
		case m.Healthy, id == t.state.Self && m.ID == t.local.Self:
			g.nodes = append(g.nodes, newNode(m))
		}
	}
	for _, run := range t.state.Map {
		if run.Owner == id {
			g.take(run)
		}
	}
	if len(g.nodes) > 0 {
		t.groups = append(t.groups, g)
	}
}

// take adds slots that come after the others. It joins runs that differ only in their epochs.
func (g *group) take(run shard.Run) {
	g.epoch = max(g.epoch, run.Epoch)
	last := len(g.ranges) - 1
	if last >= 0 && g.ranges[last].Last+1 == run.First {
		g.ranges[last].Last = run.Last
	} else {
		g.ranges = append(g.ranges, run.Range)
	}
}

func (g *group) slotCount() (n int) {
	for _, r := range g.ranges {
		n += int(r.Last-r.First) + 1
	}
	return n
}

func newNode(m shard.Member) node {
	n := node{id: HexID(m.ID)}
	n.host, n.port = split(m.Addr)
	_, n.peerPort = split(m.PeerAddr)
	return n
}

// split returns zero values for an address that is not known.
func split(addr string) (host string, port int) {
	host, digits, _ := net.SplitHostPort(addr)
	port, _ = strconv.Atoi(digits)
	return host, port
}

// HexID turns an ID into 40 hex digits, the form of Redis's IDs.
func HexID(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:20])
}

// ShardID returns the ID by which CLUSTER MYSHARDID knows a shard.
func ShardID(state *shard.State) string {
	return HexID(state.Cluster + "/" + strconv.FormatUint(uint64(state.Self), 10))
}
