package shard

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/slots"
)

// MaxPause is the longest [Pause], in milliseconds.
const MaxPause = 30_000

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
