package steps

import (
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
)

var errRanOut = reply.Generic.Errorf("the pause ran out before it was ended")

// hasRunOut reports whether the latest pause ended without a Resume.
func hasRunOut(s *shard.State, now int64) bool { return s.PausedUntil != 0 && !s.IsPaused(now) }

func pause(tx *store.Tx, step *shard.Pause) error {
	switch s := tx.Shared.Shard; {
	case s.PausedBy == step.Token && !s.IsPaused(tx.Now()): // or a late Resume could end it unnoticed
		return reply.Generic.Errorf("the pause of that token has ended: each pause needs a new token")
	case s.PausedBy != step.Token && s.IsPaused(tx.Now()):
		return errPaused
	case s.IsPrepared() || s.Outgoing != nil && s.Outgoing.Phase != shard.Copying:
		return reply.Busy.Errorf("slots are changing their owner")
	}
	s := tx.Shared.EditShard()
	s.PausedBy, s.PausedUntil = step.Token, tx.Now()+min(step.Millis, shard.MaxPause)
	return nil
}

func resume(tx *store.Tx, step *shard.Resume) error {
	if s := tx.Shared.Shard; s.PausedBy != step.Token || hasRunOut(s, tx.Now()) {
		return errRanOut
	}
	tx.Shared.EditShard().PausedUntil = 0
	return nil
}
