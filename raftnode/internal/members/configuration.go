// Package members is what a node knows about its cluster: Raft's [Configuration], who leads
// ([Leadership]), and the [Health] of each other member, which the [Tracker] polls.
//
// Decisions are made from a [Cluster], which holds that knowledge as of one moment.
package members

import (
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// A Member is one server of Raft's configuration.
type Member struct {
	peer.Endpoint
	Voter bool
}

// Announcing returns the endpoint to record for m, if it gives its own as announced. A change of
// address pins it for good, because the others' flags may have any of its earlier addresses.
func (m Member) Announcing(announced peer.Endpoint) peer.Endpoint {
	pinned := m.Pinned || announced.Pinned || announced.Addr != m.Addr
	return peer.Endpoint{ID: m.ID, Addr: announced.Addr, Pinned: pinned}
}

// A Configuration lists the members of a cluster.
type Configuration []Member

// FromRaft converts Raft's configuration.
func FromRaft(c raft.Configuration) Configuration {
	members := make(Configuration, len(c.Servers))
	for i, s := range c.Servers {
		members[i] = Member{peer.ParseRaftAddress(s.Address), s.Suffrage == raft.Voter}
	}
	return members
}

// LogEntry returns the entry that makes c the configuration.
func (c Configuration) LogEntry(index, term uint64) *raft.Log {
	var servers []raft.Server
	for _, m := range c {
		suffrage := raft.Nonvoter
		if m.Voter {
			suffrage = raft.Voter
		}
		servers = append(servers, raft.Server{Suffrage: suffrage, ID: raft.ServerID(m.ID), Address: m.RaftAddress()})
	}
	data := raft.EncodeConfiguration(raft.Configuration{Servers: servers})
	return &raft.Log{Index: index, Term: term, Type: raft.LogConfiguration, Data: data}
}

// Find returns the member with an ID.
func (c Configuration) Find(id peer.ID) (Member, bool) {
	for _, m := range c {
		if m.ID == id {
			return m, true
		}
	}
	return Member{}, false
}

// Where returns the members that satisfy keep.
func (c Configuration) Where(keep func(Member) bool) Configuration {
	return slices.DeleteFunc(slices.Clone(c), func(m Member) bool { return !keep(m) })
}

// Named returns the incarnations of a node. There are two while one replaces the other.
func (c Configuration) Named(name string) Configuration {
	return c.Where(func(m Member) bool { return m.ID.Name() == name })
}

// Without returns all members but the incarnations of a node.
func (c Configuration) Without(name string) Configuration {
	return c.Where(func(m Member) bool { return m.ID.Name() != name })
}

// Voters returns the members that vote.
func (c Configuration) Voters() Configuration {
	return c.Where(func(m Member) bool { return m.Voter })
}

// IDs returns the members' IDs.
func (c Configuration) IDs() []string {
	ids := make([]string, len(c))
	for i, m := range c {
		ids[i] = string(m.ID)
	}
	return ids
}

// Names lists the members' names, with a separator between them.
func (c Configuration) Names(separator string) string {
	names := make([]string, len(c))
	for i, m := range c {
		names[i] = m.ID.Name()
	}
	return strings.Join(names, separator)
}
