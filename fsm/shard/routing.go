package shard

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/slots"
)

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

// ClientAddr returns host:port as Redis Cluster writes it, which is without brackets around an IPv6 address.
func ClientAddr(addr string) string {
	return string(slices.DeleteFunc([]byte(addr), func(c byte) bool { return c == '[' || c == ']' }))
}
