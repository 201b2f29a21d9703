package steps

import (
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
)

var (
	errMoving     = reply.Busy.Errorf("the shard takes part in another move, or is still tidying up after one")
	errRestoring  = reply.Busy.Errorf("a backup is being restored")
	errFollowing  = reply.Generic.Errorf("the cluster follows a source: first run tenure import --cut-over, or --abort")
	errPaused     = reply.Busy.Errorf("a backup or a restore has paused the shards")
	errSuperseded = reply.Busy.Errorf("that attempt at the move has ended")
)

func begin(tx *store.Tx, step *shard.Begin) error {
	s := tx.Shared.Shard
	_, listed := s.Find(step.To)
	switch {
	case s.IsMoving(step.Slots, step.To):
		return nil
	case s.IsBusy() || step.Number != s.Attempts+1:
		return errMoving
	case tx.Shared.Following.IsOn():
		return errFollowing
	case tx.Shared.Staging != nil:
		return errRestoring
	case !listed:
		return reply.Busy.Errorf("the source has yet to hear of the target")
	case step.To == s.Self || step.Slots.IsEmpty() || !step.Slots.Without(s.Owned).IsEmpty():
		return reply.Generic.Errorf("the source does not own all of those slots, or is the target")
	}
	tx.Gather(step.Slots)
	s = tx.Shared.EditShard()
	s.Attempts++
	s.Outgoing = &shard.Outgoing{Number: s.Attempts, To: step.To, Slots: step.Slots, Epoch: s.Map.Epoch() + 1, Attempt: s.Attempts}
	s.Sweeping, s.Cancelled = true, ""
	return nil
}

func sweep(tx *store.Tx) {
	if tx.Shared.Shard.Sweeping && !tx.Sweep() {
		tx.Shared.EditShard().Sweeping = false
	}
}

// editOutgoing replaces the move with a copy, and returns that to be changed.
func editOutgoing(tx *store.Tx) *shard.Outgoing {
	s := tx.Shared.EditShard()
	s.Outgoing = new(*s.Outgoing)
	return s.Outgoing
}

func restart(tx *store.Tx) (attempt uint64, err error) {
	s := tx.Shared.Shard
	if s.Outgoing == nil || s.Outgoing.Phase == shard.Released {
		return 0, errSuperseded
	}
	if s.IsFrozen() {
		tx.Thaw()
	}
	out := editOutgoing(tx)
	tx.Shared.Shard.Attempts++
	out.Attempt, out.Phase, out.Since = tx.Shared.Shard.Attempts, shard.Copying, 0
	return out.Attempt, nil
}

func freeze(tx *store.Tx, step *shard.Freeze) error {
	switch s := tx.Shared.Shard; {
	case !s.IsAttempting(step.Attempt) || s.Sweeping:
		return errSuperseded
	case s.Outgoing.Phase != shard.Copying:
		return nil
	case s.IsPaused(tx.Now()):
		return errPaused
	}
	tx.Freeze()
	out := editOutgoing(tx)
	out.Phase, out.Since = shard.Frozen, tx.Now()
	return nil
}

func release(tx *store.Tx, step *shard.Release) error {
	switch s := tx.Shared.Shard; {
	case !s.IsAttempting(step.Attempt) || s.Outgoing.Phase == shard.Copying:
		return errSuperseded
	case s.Outgoing.Phase == shard.Released:
		return nil
	case tx.Now() > s.Outgoing.Since+shard.MaxFreeze: // the target would have to wait for this shard's time
		return reply.Busy.Errorf("the slots have been frozen for too long")
	}
	tx.Release()
	out := editOutgoing(tx)
	out.Phase, out.Since = shard.Released, tx.Now()
	s := tx.Shared.Shard
	s.Map, s.Owned = s.Map.With(out.Slots, shard.Claim{Owner: out.To, Epoch: out.Epoch}), s.Owned.Without(out.Slots)
	tx.Shared.Ledger.Forget(func(r shard.Receipt) bool { return out.Slots.HasKey(r.Feed) })
	return nil
}

func finish(tx *store.Tx, step *shard.Finish) {
	if s := tx.Shared.Shard; s.IsAttempting(step.Attempt) && s.Outgoing.Phase == shard.Released {
		tx.Shared.EditShard().Outgoing = nil
	}
}

func cancel(tx *store.Tx, step *shard.Cancel) error {
	switch s := tx.Shared.Shard; {
	case s.Outgoing == nil || s.Outgoing.Number != step.Move:
		return nil
	case s.Outgoing.Phase == shard.Released:
		return reply.Generic.Errorf("the slots have been released, so the move can only be finished")
	}
	tx.Rejoin()
	s := tx.Shared.EditShard()
	s.Outgoing, s.Sweeping, s.Cancelled = nil, true, step.Reason
	return nil
}
