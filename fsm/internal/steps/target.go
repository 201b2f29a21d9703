package steps

import (
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
)

func open(tx *store.Tx, step *shard.Open) error {
	s := tx.Shared.Shard
	in := s.Incoming
	switch _, listed := s.Find(step.Attempt.From); {
	case s.IsReceiving(step.Attempt):
		return nil
	case s.Retired:
		return reply.Generic.Errorf("the target is being removed, or has lost the record of a move")
	case s.Outgoing != nil: // to wait for that move could be to wait in a circle
		return reply.Generic.Errorf("the target is the source of another move")
	case s.Sweeping || in != nil && in.From != step.Attempt.From:
		return errMoving
	case tx.Shared.Following.IsOn():
		return errFollowing
	case tx.Shared.Staging != nil:
		return errRestoring
	case !listed:
		return reply.Busy.Errorf("the target has yet to hear of the source")
	// A source begins no attempt while an earlier one may still be released or taken. So a later one may replace even one that is prepared.
	case in != nil && in.Number > step.Attempt.Number, !isNews(s, step.Slots, step.Epoch):
		return errSuperseded
	}
	tx.Stage(step.Slots)
	tx.Shared.EditShard().Incoming = &shard.Incoming{Attempt: step.Attempt, Slots: step.Slots, Epoch: step.Epoch}
	return nil
}

// isNews reports whether the shard may yet get some slots under an epoch.
func isNews(s *shard.State, offered slots.Set, epoch uint64) bool {
	for slot := range offered.Slots() {
		if s.Owned.Has(slot) || s.Map.At(slot).Epoch >= epoch {
			return false
		}
	}
	return true
}

// editIncoming replaces the move with a copy, and returns that to be changed.
func editIncoming(tx *store.Tx) *shard.Incoming {
	s := tx.Shared.EditShard()
	s.Incoming = new(*s.Incoming)
	return s.Incoming
}

func load(tx *store.Tx, step *shard.Load) error {
	switch s := tx.Shared.Shard; {
	case !s.IsReceiving(step.Attempt) || step.Number > s.Incoming.Batches:
		return errSuperseded
	case step.Number < s.Incoming.Batches:
		return nil
	case s.IsPrepared():
		return errSuperseded
	}
	if err := tx.LoadStaged(step.Changes); err != nil {
		drop(tx, step.Attempt)
		return reply.Generic.Errorf("the target cannot read the keys: %v", err)
	}
	if _, staged := tx.Keyspace().CountMoving(); tx.Excess() > 0 || tx.MaxMemory > 0 && int64(staged) > tx.MaxMemory {
		drop(tx, step.Attempt)
		return reply.OutOfMemory.Errorf("the keys do not fit in the target's maxmemory, %d bytes", tx.MaxMemory)
	}
	editIncoming(tx).Batches++
	return nil
}

func prepare(tx *store.Tx, step *shard.Prepare) error {
	switch s := tx.Shared.Shard; {
	case !s.IsReceiving(step.Attempt) || step.Batches != s.Incoming.Batches:
		return errSuperseded
	case step.FrozenAt > tx.Now()+shard.MaxClockOffset:
		return reply.Busy.Errorf("the target's clock is %d ms or more behind the source's", step.FrozenAt-tx.Now())
	}
	tx.RaiseLastToken(step.LastToken)
	in := editIncoming(tx)
	in.Prepared, in.Receipts = true, step.Receipts
	return nil
}

func take(tx *store.Tx, step *shard.Take) error {
	s := tx.Shared.Shard
	switch {
	case s.Map.At(step.Slot).Epoch >= step.Epoch:
		return nil
	case !s.IsReceiving(step.Attempt) || !s.IsPrepared():
		return reply.Generic.Errorf("the target has lost the keys that it had prepared")
	case tx.Now() < step.NotBefore:
		return reply.Busy.Errorf("the target's clock has yet to reach the time of the release")
	}
	in := s.Incoming
	tx.TakeStaged()
	s = tx.Shared.EditShard()
	s.Map, s.Owned = s.Map.With(in.Slots, shard.Claim{Owner: s.Self, Epoch: in.Epoch}), s.Owned.Union(in.Slots)
	s.Incoming, s.Sweeping = nil, true
	for _, r := range in.Receipts {
		tx.Shared.Ledger.Record(r)
	}
	tx.PersistFeeds()
	return nil
}

func drop(tx *store.Tx, attempt shard.Attempt) {
	if tx.Shared.Shard.IsReceiving(attempt) {
		tx.DropStaged()
		tx.Shared.EditShard().Incoming = nil
	}
}
