package shard

import "github.com/tenuredb/tenure/fsm/slots"

// These times are in milliseconds.
const (
	// MaxFreeze is how long after its freeze a move may still be released.
	MaxFreeze = 1000
	// MaxClockOffset is how far the clocks of two shards may differ, for slots to move between them.
	MaxClockOffset = 50
)

// A Phase is how far the source has come with a move.
type Phase uint8

// The phases. Their numbers are part of the snapshot format.
const (
	Copying  Phase = iota // clients use the slots as ever
	Frozen                // they wait
	Released              // the slots are the target's, which may not have heard yet
)

// Outgoing is a move, as its source records it.
type Outgoing struct {
	Number uint64 // that of its first attempt
	To     ID
	Slots  slots.Set
	Epoch  uint64 // that the slots will have at the target
	// Attempt numbers the copy that is being made. A new leader, or a failure, begins another.
	Attempt uint64
	Phase   Phase
	Since   int64 // the state time of the freeze or the release
}

// An Attempt identifies one try at a move, for its target.
type Attempt struct {
	From   ID
	Number uint64
}

// Incoming is a move, as its target records it.
type Incoming struct {
	Attempt
	Slots   slots.Set
	Epoch   uint64
	Batches uint64 // counts those that have been loaded
	// Prepared is set once the target has all the keys. It must then keep them until it knows the source's decision.
	Prepared bool
	// Receipts are those of the feeds in the slots, once it is prepared.
	Receipts []Receipt
}

// IsFrozen reports whether some of the shard's slots are frozen. The State may be nil.
func (s *State) IsFrozen() bool { return s != nil && s.Outgoing != nil && s.Outgoing.Phase == Frozen }

// IsPrepared reports whether the shard awaits a source's decision. The State may be nil.
func (s *State) IsPrepared() bool { return s != nil && s.Incoming != nil && s.Incoming.Prepared }

// IsMoving reports whether just those slots are on their way from this shard to another.
func (s *State) IsMoving(moving slots.Set, to ID) bool {
	return s.Outgoing != nil && s.Outgoing.To == to && s.Outgoing.Slots == moving
}

// Stage names how far the move from this shard has come, which must have one.
func (s *State) Stage() string {
	if s.Sweeping {
		return "gathering"
	}
	return [...]string{Copying: "copying", Frozen: "frozen", Released: "released"}[s.Outgoing.Phase]
}

// IsAttempting reports whether that attempt at a move from this shard is under way, or has been released.
func (s *State) IsAttempting(number uint64) bool {
	return s.Outgoing != nil && s.Outgoing.Attempt == number
}

// IsReceiving reports whether the shard has staged the keys of an attempt.
func (s *State) IsReceiving(a Attempt) bool { return s.Incoming != nil && s.Incoming.Attempt == a }

// IsBusy reports whether the shard takes part in a move, or still tidies up after one. The State may be nil.
func (s *State) IsBusy() bool {
	return s != nil && (s.Outgoing != nil || s.Incoming != nil || s.Sweeping)
}
