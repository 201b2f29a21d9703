package raftnode

import (
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// A member is one server of Raft's configuration.
type member struct {
	peer.Endpoint
	voter bool
}

// withAddr returns what to record for a member that gives its endpoint as own. A change of address
// pins it, and it stays so, as the others' flags may have any of its earlier ones.
func (m member) withAddr(own peer.Endpoint) peer.Endpoint {
	return peer.Endpoint{ID: m.ID, Addr: own.Addr, Pinned: m.Pinned || own.Pinned || own.Addr != m.Addr}
}

// endpoint is how this node asks the others to dial it.
func (n *Node) endpoint() peer.Endpoint {
	if m, listed := n.roll().find(n.self.ID); listed {
		return m.withAddr(n.self)
	}
	return n.self
}

// A roll lists members.
type roll []member

// roll returns the latest configuration that this node holds, committed or not.
func (n *Node) roll() roll {
	r := n.raft.Load()
	if r == nil { // Raft dials its peers as soon as it starts
		return nil
	}
	servers := r.GetConfiguration().Configuration().Servers
	members := make(roll, len(servers))
	for i, s := range servers {
		members[i] = member{peer.ParseRaftAddress(s.Address), s.Suffrage == raft.Voter}
	}
	return members
}

func (r roll) find(id peer.ID) (member, bool) {
	for _, m := range r {
		if m.ID == id {
			return m, true
		}
	}
	return member{}, false
}

// named returns the incarnations of a node. There are two while one replaces the other.
func (r roll) named(name string) roll {
	return slices.DeleteFunc(slices.Clone(r), func(m member) bool { return m.ID.Name() != name })
}

func (r roll) voters() roll {
	return slices.DeleteFunc(slices.Clone(r), func(m member) bool { return !m.voter })
}

func (r roll) names() string {
	names := make([]string, len(r))
	for i, m := range r {
		names[i] = m.ID.Name()
	}
	return strings.Join(names, ", ")
}

func (r roll) ids() []string {
	ids := make([]string, len(r))
	for i, m := range r {
		ids[i] = string(m.ID)
	}
	return ids
}

func (r roll) configuration() (c raft.Configuration) {
	for _, m := range r {
		suffrage := raft.Nonvoter
		if m.voter {
			suffrage = raft.Voter
		}
		c.Servers = append(c.Servers, raft.Server{Suffrage: suffrage, ID: raft.ServerID(m.ID), Address: m.RaftAddress()})
	}
	return c
}
