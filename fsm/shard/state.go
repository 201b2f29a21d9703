package shard

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/slots"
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

// MaxPause is the longest [Pause], in milliseconds.
const MaxPause = 30_000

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

// A State is never changed: a step makes a new one. The methods that say so take a nil State, which is that of a cluster without shards.
type State struct {
	// Cluster identifies the sharded cluster as a whole.
	Cluster string
	Self    ID
	Roster
	Map Map
	// Owned is the slots that Map gives to Self.
	Owned slots.Set

	// A shard takes part in one move at a time. These are nil if it has no such move.
	Outgoing *Outgoing
	Incoming *Incoming
	// Sweeping is set while keys have yet to pass between the main table and that of a move.
	Sweeping bool
	// Attempts counts those of all the moves from this shard.
	Attempts uint64
	// Cancelled says why and when the latest move from this shard was cancelled, if it was.
	Cancelled string

	// Disowned is the slots that the shard, having been started from an old copy, has found to be another's. Their keys remain.
	Disowned slots.Set
	// Retired is set once the shard has agreed to be removed, or has disowned slots. It then takes no more.
	Retired bool
	// PausedBy is the token of the latest [Pause], which lasts until a state time. A [Resume] sets that to 0.
	PausedBy    string
	PausedUntil int64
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

// A Verdict says what a shard does with a command on some slot.
type Verdict uint8

// The verdicts.
const (
	Serve    Verdict = iota
	Wait             // the slot is about to change its owner, or to be thawed
	Redirect         // another shard owns it
)

// Verdict returns that on a slot. The State may be nil.
func (s *State) Verdict(slot slots.Slot) Verdict {
	switch {
	case s == nil:
		return Serve
	case s.IsFrozen() && s.Outgoing.Slots.Has(slot), s.IsPrepared() && s.Incoming.Slots.Has(slot):
		return Wait
	case s.Owned.Has(slot):
		return Serve
	}
	return Redirect
}

// Serves reports whether a key may be read and written here. The State may be nil.
func (s *State) Serves(key string) bool { return s == nil || s.Verdict(slots.Of(key)) == Serve }

// IsElsewhere reports whether a node may answer MOVED from its own copy of the state, which may be a little behind.
// That is so unless the shard owns the slot, or may be about to. The State may be nil.
func (s *State) IsElsewhere(slot slots.Slot) bool {
	return s != nil && !s.Owned.Has(slot) && (s.Incoming == nil || !s.Incoming.Slots.Has(slot))
}

// Moved returns the reply to a command on a slot of another shard.
func (s *State) Moved(slot slots.Slot) error {
	owner, listed := s.Find(s.Map.At(slot).Owner)
	if !listed || owner.Leader().Addr == "" {
		return reply.ClusterDown.Errorf("Hash slot not served")
	}
	return reply.Moved.Errorf("%d %s", slot, ClientAddr(owner.Leader().Addr))
}

// Disputed returns the slots of which a map tells something about this shard that its own log lacks. The map must have been
// heard before this state was read. There are none, unless the shard has lost committed entries.
func (s *State) Disputed(heard Map) (disputed slots.Set) {
	newer := s.Map.Merge(heard, 0).Slots(s.Self)
	missing := newer.Without(s.Owned)
	if s.IsPrepared() {
		missing = missing.Without(s.Incoming.Slots)
	}
	return missing.Union(s.Owned.Without(newer)).Union(s.Disowned)
}

// Hear takes in the newer claims of a map. It changes the State, which must not be in use yet.
func (s *State) Hear(heard Map) {
	s.Map = s.Map.Merge(heard, s.Self)
	if lost := s.Owned.Without(s.Map.Slots(s.Self)); !lost.IsEmpty() {
		s.Owned, s.Disowned, s.Retired = s.Owned.Without(lost), s.Disowned.Union(lost), true
	}
}

// Name returns the shard's own, for display. It is empty if the State is nil.
func (s *State) Name() string {
	if s == nil {
		return ""
	}
	if self, listed := s.Find(s.Self); listed {
		return self.Name
	}
	return "(removed)"
}

// IsRemoved reports whether the shard has left the cluster. It gets no list without itself, so its own retirement is all that it
// knows of that. The State may be nil.
func (s *State) IsRemoved() bool { return s != nil && s.Retired && s.Disowned.IsEmpty() }

// IsDivided reports whether more than one shard has slots. The State may be nil.
func (s *State) IsDivided() bool {
	return s != nil && slices.ContainsFunc(s.Map, func(r Run) bool { return r.Owner != s.Map[0].Owner })
}

// IsPaused reports whether a [Pause] is in force at a state time.
func (s *State) IsPaused(now int64) bool { return now < s.PausedUntil }

// ClientAddr returns host:port as Redis Cluster writes it, which is without brackets around an IPv6 address.
func ClientAddr(addr string) string {
	return string(slices.DeleteFunc([]byte(addr), func(c byte) bool { return c == '[' || c == ']' }))
}
