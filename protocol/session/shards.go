package session

import (
	"context"
	"errors"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/protocol/sharding"
)

var (
	errStillMoving = reply.ClusterDown.Errorf("not applied: the slot is changing its owner, and one of the two shards does not answer")
	errMixed       = errors.New("ERR in a sharded cluster, a change of users, policies or settings cannot share a transaction with other commands")
)

// ReplayedShard returns the node's copy of its shard's state, if that is good enough to send clients elsewhere. It is nil
// without shards, and while a restarted node replays its log, as the shard may have been given slots later in that log.
func (r *Runner) ReplayedShard() *shard.State {
	if r.shard.Load() == nil || !r.hasReplayed() {
		return nil
	}
	return r.shard.Load()
}

func (r *Runner) hasReplayed() bool {
	if !r.replayed.Load() && r.cluster.Ready() {
		r.replayed.Store(true)
	}
	return r.replayed.Load()
}

// AwaitReplay waits until the node has caught up for the first time since it started. It gives up as a request does.
func (r *Runner) AwaitReplay(ctx context.Context) {
	if !r.hasReplayed() && r.cluster.Sync(ctx) == nil {
		r.replayed.Store(true)
	}
}

// doOnShard is Do on a node of a shard.
func (r *Runner) doOnShard(ctx context.Context, s *Session, db int, calls []command.Call) []reply.Value {
	s.Stale = false // cluster clients send READONLY unasked, and must not lose promises for that
	if replies := redirect(r.ReplayedShard(), calls); len(replies) > 0 {
		return replies
	}
	if calls[0].Holds(command.ForAllShards) && db == 0 {
		return []reply.Value{r.runForAll(ctx, s, calls[0])}
	}
	rest := takeWhile(calls[1:], func(call command.Call) bool { return !call.Holds(command.ForAllShards) })
	return r.doFrom(ctx, s, db, calls[:1+len(rest)], nil)
}

// redirect answers the first calls, for as long as they are for other shards. That spares the log, and works while this shard is down.
func redirect(state *shard.State, calls []command.Call) (replies []reply.Value) {
	for _, call := range calls {
		err := CheckSlot(state, call)
		if err == nil {
			break
		}
		replies = append(replies, reply.Err(err))
	}
	return replies
}

// CheckSlot returns the reply to a call that a node's own copy of the state shows to be for another shard, or for
// several slots. The state may be nil.
func CheckSlot(state *shard.State, call command.Call) error {
	if state == nil {
		return nil
	}
	slot, hasKeys, err := call.Slot()
	if err == nil && hasKeys && state.IsElsewhere(slot) {
		return state.Moved(slot)
	}
	return err
}

func (r *Runner) runForAll(ctx context.Context, s *Session, call command.Call) reply.Value {
	if !sharding.IsForAll(call) {
		return reply.Err(errMixed)
	}
	if call.IsTransaction() {
		// An empty transaction judges and ends the session's watches, which are in this shard.
		watched := r.doFrom(ctx, s, 0, []command.Call{command.Transaction(nil)}, nil)[0]
		if watched.Kind != reply.KindArray {
			return watched
		}
	}
	value := r.shards.RunForAll(ctx, s.User, call)
	if call.IsTransaction() && value.Code() == reply.ClusterDown { // after which a client would send it again, as if it still had its watches
		return reply.Errorf("ERR %s", reply.ParseError(value.Text).Message)
	}
	if s.User == acl.Anonymous && !value.IsError() {
		s.User = acl.Default // so that it is not locked out by giving that user a password
	}
	return value
}

// runAs runs a call for the shard itself, or for a client of another shard.
func (r *Runner) runAs(ctx context.Context, user acl.ID, call command.Call) reply.Value {
	return r.doFrom(ctx, &Session{User: user}, 0, []command.Call{call}, nil)[0]
}

// awaitMove returns once no slot of this shard is changing its owner, by a state that has the session's writes.
func (r *Runner) awaitMove(ctx context.Context, s *Session, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	_, err := r.cluster.AwaitProgress(ctx, func(p fsm.Progress) bool {
		return p.Index >= s.lastWrite && !p.Shard.IsFrozen() && !p.Shard.IsPrepared()
	})
	if err != nil || ctx.Err() != nil {
		return errStillMoving
	}
	return nil
}
