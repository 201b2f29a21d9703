package sharding

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// The slots are frozen after a round of copying that had at most littleBytes, or was quick. What counts as quick
	// grows with each round, up to a limit, as clients may write about as fast as a round can copy.
	quickPerRound, maxQuick = 5 * time.Millisecond, 300 * time.Millisecond
	littleBytes             = 64 << 10
	// frozenLimit is how long the target has to prepare. It leaves time to thaw the slots within [shard.MaxFreeze].
	frozenLimit = shard.MaxFreeze * time.Millisecond * 3 / 4
	// pausedPause separates the tries at a freeze while a backup has paused the shards.
	pausedPause = 50 * time.Millisecond
)

var errEnded = reply.Busy.Errorf("the attempt has been ended")

// An attempt copies the keys of a move to its target, and releases them.
type attempt struct {
	*mover
	id shard.Attempt
	to shard.ID

	copied  fsm.MovingKeys // what the target has
	batches uint64
	bytes   int
	// overran is set if the slots were frozen, and had to be thawed for lack of time.
	overran bool
}

func (a *attempt) run(ctx context.Context) (err error) {
	if err := a.checkClocks(ctx); err != nil {
		return err
	}
	number, err := a.local.step(ctx, &shard.Restart{})
	if err != nil {
		return err
	}
	a.id.Number = number
	if err := a.open(ctx); err != nil {
		return err
	}
	if err := a.copyChanges(ctx); err != nil {
		return err
	}
	for frozen := false; !frozen; {
		frozen, err = a.freeze(ctx)
		if err != nil {
			return err
		}
	}
	err = a.release(ctx)
	if err != nil {
		_, _ = a.local.step(ctx, &shard.Restart{}) // which thaws. If it fails, the mover sees that the slots are frozen.
	}
	return err
}

func (a *attempt) checkClocks(ctx context.Context) error {
	source, err := a.peers.find(a.id.From)
	if err != nil {
		return err
	}
	target, listed := a.local.state.Load().Find(a.to)
	if !listed {
		return reply.Generic.Errorf("the target has been removed")
	}
	return a.peers.checkClocks(ctx, source, target)
}

func (a *attempt) open(ctx context.Context) error {
	keys, err := a.forkKeys(ctx)
	if err != nil {
		return err
	}
	a.hold.await(ctx, "open")
	_, err = a.peers.stepAt(ctx, a.to, &shard.Open{Attempt: a.id, Slots: keys.Shard.Outgoing.Slots, Epoch: keys.Shard.Outgoing.Epoch})
	a.hold.await(ctx, "load")
	return err
}

// forkKeys returns the keys with every write that was committed before the call.
func (a *attempt) forkKeys(ctx context.Context) (keys fsm.MovingKeys, err error) {
	if err := a.local.Node.Sync(ctx); err != nil {
		return keys, err
	}
	keys = a.local.Node.LocalState().MovingKeys()
	if s := keys.Shard; !s.IsAttempting(a.id.Number) || s.Outgoing.To != a.to || s.Sweeping || s.Outgoing.Phase == shard.Released {
		return keys, errEnded
	}
	return keys, nil
}

// copyChanges sends the target what has changed since the last call.
func (a *attempt) copyChanges(ctx context.Context) error {
	keys, err := a.forkKeys(ctx)
	if err != nil {
		return err
	}
	for changes := range keys.ChangesSince(a.copied) {
		if !a.local.state.Load().IsAttempting(a.id.Number) {
			return errEnded
		}
		if _, err := a.peers.stepAt(ctx, a.to, &shard.Load{Attempt: a.id, Number: a.batches, Changes: changes}); err != nil {
			return err
		}
		a.batches, a.bytes = a.batches+1, a.bytes+len(changes)
	}
	a.copied = keys
	return nil
}

// catchUp copies in rounds, until little is left.
func (a *attempt) catchUp(ctx context.Context) error {
	for quick := quickPerRound; ; quick += quickPerRound {
		began, before := time.Now(), a.bytes
		if err := a.copyChanges(ctx); err != nil {
			return err
		}
		a.problem.Store("")
		if a.bytes-before <= littleBytes || time.Since(began) < min(quick, maxQuick) {
			return nil
		}
		if quick > maxQuick {
			a.problem.Store("clients write to the slots about as fast as they can be copied: move fewer slots at a time")
		}
	}
}

// freeze catches up, and then freezes the slots. It reports false, after a moment, if the shards are paused.
func (a *attempt) freeze(ctx context.Context) (frozen bool, err error) {
	if err := a.checkClocks(ctx); err != nil { // again, as the copy may have taken long
		return false, err
	}
	if err := a.catchUp(ctx); err != nil {
		return false, err
	}
	a.hold.await(ctx, "freeze")
	_, err = a.local.step(ctx, &shard.Freeze{Attempt: a.id.Number})
	if reply.CodeOf(err) == reply.Busy && notify.Sleep(ctx, pausedPause) {
		return false, nil // if the attempt has ended instead, the next round finds that out
	}
	return err == nil, err
}

// release sends the last changes, and gives up the slots once the target is prepared.
func (a *attempt) release(ctx context.Context) error {
	frozen, cancel := context.WithTimeout(ctx, frozenLimit)
	defer cancel()
	defer func() { a.overran = frozen.Err() != nil }()
	if err := a.copyChanges(frozen); err != nil {
		return err
	}
	last := a.copied
	if !last.Shard.IsFrozen() {
		return errEnded
	}
	a.hold.await(frozen, "prepare")
	prepare := &shard.Prepare{Attempt: a.id, Batches: a.batches, FrozenAt: last.Shard.Outgoing.Since, LastToken: last.LastToken, Receipts: last.Receipts}
	if _, err := a.peers.stepAt(frozen, a.to, prepare); err != nil {
		return err
	}
	if !a.hold.await(frozen, "release") {
		return errEnded
	}
	_, err := a.local.step(ctx, &shard.Release{Attempt: a.id.Number})
	return err
}
