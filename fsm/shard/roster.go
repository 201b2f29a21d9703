package shard

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/reply"
)

// MaxShards is how many shards a cluster may have.
const MaxShards = 128

// An ID stands for a shard. IDs count up from 1, and none is used again.
type ID uint64

// First is the shard that keeps the list of shards, and the users, policies and settings of them all.
const First ID = 1

// Two replies to an operator.
var (
	ErrNoShards   = reply.Generic.Errorf("this cluster has no shards: run tenure shard init first")
	ErrFirstStays = reply.Generic.Errorf("the first shard keeps the users and policies, and cannot be removed. It may have no slots")
)

// A Shard is one of the list.
type Shard struct {
	ID   ID
	Name string
	// Group is the ID that its Raft cluster had when it was added.
	Group string
	// Revision counts the changes to Members, which the shard's own leader makes.
	Revision uint64
	Members  []Member
}

// A Member is a node of a shard, as the shard's leader last saw it.
type Member struct {
	ID       string // its name and incarnation
	Addr     string // where clients reach it
	PeerAddr string
	Leads    bool
	// Healthy is set if it is a voter, and the leader can reach it.
	Healthy bool
}

// Leader returns the member that leads, as far as is known. Every member serves the shard's slots.
func (s Shard) Leader() Member {
	for _, m := range s.Members {
		if m.Leads {
			return m
		}
	}
	return Member{}
}

// A Roster is the list of shards. Only the [First] shard changes it.
type Roster struct {
	// Revision counts the changes to the list, and to the users, policies and settings.
	Revision uint64
	LastID   ID
	Shards   []Shard // in the order of their IDs
}

// Find returns a shard of the list.
func (r Roster) Find(id ID) (Shard, bool) {
	return r.first(func(s Shard) bool { return s.ID == id })
}

// Named is Find by name.
func (r Roster) Named(name string) (Shard, bool) {
	return r.first(func(s Shard) bool { return s.Name == name })
}

// WasRemoved tells a shard that has left the list from one that is in it, or that is newer than it.
func (r Roster) WasRemoved(id ID) bool {
	_, listed := r.Find(id)
	return !listed && id <= r.LastID
}

// WithNewer returns the list with the members of those of some shards whose revisions are higher.
func (r Roster) WithNewer(heard []Shard) Roster {
	r.Shards = slices.Clone(r.Shards)
	for _, h := range heard {
		i := slices.IndexFunc(r.Shards, func(s Shard) bool { return s.ID == h.ID && s.Revision < h.Revision })
		if i >= 0 {
			r.Shards[i].Revision, r.Shards[i].Members = h.Revision, h.Members
		}
	}
	return r
}

func (r Roster) first(matches func(Shard) bool) (Shard, bool) {
	i := slices.IndexFunc(r.Shards, matches)
	if i < 0 {
		return Shard{}, false
	}
	return r.Shards[i], true
}
