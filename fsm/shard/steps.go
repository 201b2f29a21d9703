package shard

import "github.com/tenuredb/tenure/fsm/slots"

// A Step is a change to a shard's state. It is a pointer to one of the types below. Its reply is a number, which is 0
// unless the type says otherwise, or an error. The code BUSY means that the same step may succeed later.
type Step interface{ fields(*codec) }

// These steps are about the list of shards.
type (
	// Init makes a cluster the first shard, with every slot.
	Init struct {
		Cluster string
		Self    Shard
	}
	// Enlist adds a shard to the list, and answers with its ID. Only the first shard takes it.
	Enlist struct{ Shard Shard }
	// Retire makes a shard without slots refuse any more. It must have no move, and nothing in its outboxes.
	Retire struct{}
	// Delist takes a shard off the list. Only the first shard takes it.
	Delist struct{ ID ID }
	// Adopt gives another shard what the first keeps for all. It makes an empty cluster the shard with the ID To.
	Adopt struct {
		Cluster string
		To      ID
		Roster  Roster
		Map     Map
		// Common is the users, policies and settings, encoded.
		Common string
	}
	// Learn takes in whatever is newer of some shards' members, and of a map.
	Learn struct {
		Shards []Shard
		Map    Map
		// Revision is that of another shard's roster. It is above the first shard's only if that has been recovered from an old copy.
		Revision uint64
	}
)

// These are the steps of a move at its source.
type (
	// Begin records a move. It is a repeat if the same move is under way.
	Begin struct {
		// Number is one more than the shard's Attempts, so that a late repeat cannot revive a move that has been cancelled.
		Number uint64
		To     ID
		Slots  slots.Set
	}
	// Sweep passes some keys between the main table and that of the move.
	Sweep struct{}
	// Restart ends any attempt that has not been released, and answers with the number of the next.
	Restart struct{}
	// Freeze makes commands on the slots wait, and stops their expiry.
	Freeze struct{ Attempt uint64 }
	// Release gives the slots to a target that is prepared.
	Release struct{ Attempt uint64 }
	// Finish forgets a move whose target has taken the slots.
	Finish struct{ Attempt uint64 }
	// Cancel ends a move that has not been released.
	Cancel struct {
		Move   uint64 // its number
		Reason string
	}
)

// These are the steps of a move at its target.
type (
	// Open begins to stage keys, in the place of any earlier attempt from that source.
	Open struct {
		Attempt Attempt
		Slots   slots.Set
		Epoch   uint64
	}
	// Load stages a batch of changes. Batches are numbered from 0.
	Load struct {
		Attempt Attempt
		Number  uint64
		Changes string
	}
	// Prepare says that so many batches were all, and brings what belongs to the slots besides their keys.
	Prepare struct {
		Attempt   Attempt
		Batches   uint64
		FrozenAt  int64
		LastToken int64
		Receipts  []Receipt
	}
	// Take follows the release. It is BUSY until state time has reached NotBefore, so that nothing which the source
	// has shown to be gone comes back. Slot and Epoch tell whether it is a repeat.
	Take struct {
		Attempt   Attempt
		NotBefore int64
		Slot      slots.Slot
		Epoch     uint64
	}
	// Drop discards the keys of an attempt that its source has given up.
	Drop struct{ Attempt Attempt }
)

// These steps carry expiries and messages between shards.
type (
	// Deliver appends expiries from an outbox to a feed, as far as that has room. It answers with the last number that the feed has taken.
	Deliver struct {
		From     ID
		Feed     string
		First    uint64 // the number of the first expiry
		Expiries []string
		Backlog  uint64 // counts all that the outbox holds
	}
	// Acknowledge removes the expiries that a feed has taken from its outbox.
	Acknowledge struct {
		Feed string
		Last uint64
	}
	// Publish passes on what clients have published on another shard.
	Publish struct{ Messages []Message }
)

// A Message is what PUBLISH sends.
type Message struct{ Channel, Payload string }

// These steps let a backup or a restore treat all shards alike.
type (
	// Pause makes Freeze and Deliver BUSY for some milliseconds. It is BUSY itself while slots are changing hands, and during another's pause.
	Pause struct {
		Token  string
		Millis int64
	}
	// Resume ends a pause. It fails if the pause had ended by itself.
	Resume struct{ Token string }
)
