// Package reader answers commands that write nothing, without the log.
//
// A linearizable read gets a read index, and then runs on a state that has reached it: this node's, or
// the leader's if this node is behind.
//
// A read may meet an item whose deadline is past by the leader's clock, but not by state time. A renewal
// of the item may still be in flight, or the next leader's clock may be behind, so to answer that it is
// gone could be wrong. The read then settles: it waits until a log entry has moved state time that far.
package reader

import (
	"context"
	"errors"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

var errTermEnded = errors.New("the leader that issued the read index is gone")

// Env is what a Reader needs.
type Env struct {
	Machine    *fsm.Machine
	Applied    *notify.Value[fsm.Progress]
	Clock      *clock.Clock
	Leadership *members.Leadership
	Network    *peer.Network
	// AwaitReadIndex returns one that was asked for after the call began.
	AwaitReadIndex func(ctx context.Context, deadline time.Time) (wire.ReadIndex, error)
	// SettleLocally serves [wire.Settle] while this node leads.
	SettleLocally func(context.Context, wire.ReadIndex) wire.ReadIndex
	// GatherUses prepares this node for calls that show when a key was last used, and reports whether there are any.
	GatherUses     func(context.Context, fsm.Pipeline) bool
	Limits         command.Limits
	RequestTimeout time.Duration
}

// A Reader answers reads. It is safe for concurrent use.
type Reader struct {
	Env
	lanes     *lanes
	renewals  *renewalPredictor
	forwarded chan struct{} // has an item for each read that is with the leader
}

// New returns a Reader.
func New(env Env) *Reader {
	return &Reader{
		Env: env, lanes: newLanes(env.Machine), renewals: &renewalPredictor{machine: env.Machine, clock: env.Clock},
		forwarded: make(chan struct{}, maxForwarded),
	}
}

// A LongReadHook is called when a read proves long, and ended when that read is over. Meanwhile any
// goroutine may stop the read, and the cause becomes its reply.
type LongReadHook func(call command.Call, stop context.CancelCauseFunc) (ended func())

// Read answers the first calls of a pipeline, at least one, linearizably. It waits for the cluster until
// the deadline. A long read, and its wait for a turn, last until ctx ends. The hook may be nil.
func (r *Reader) Read(ctx context.Context, deadline time.Time, p fsm.Pipeline, hook LongReadHook) ([]reply.Value, error) {
	if r.renewals.seemsDue(p) {
		return nil, fsm.ErrRenewalDue
	}
	showsUses := r.GatherUses(ctx, p)
	answer := func(q fsm.Query) ([]reply.Value, error) { return r.answer(ctx, q, hook) }
	for {
		index, err := r.AwaitReadIndex(ctx, deadline)
		if err != nil {
			return nil, err
		}
		// A follower hears of a commit only with the next append. To ask the leader is quicker.
		if !showsUses && !r.hasApplied(index) {
			if replies := r.forward(ctx, deadline, p, index); len(replies) > 0 {
				return replies, nil
			}
		}
		replies, err := r.readAt(ctx, deadline, p, index, answer)
		if errors.Is(err, fsm.ErrRenewalDue) {
			r.renewals.expectMore()
		}
		if !errors.Is(err, errTermEnded) {
			return replies, err
		}
		// Rounds may keep succeeding while no leader settles, and a round that succeeds looks at no deadline.
		if ctx.Err() != nil || !time.Now().Before(deadline) {
			return nil, err
		}
	}
}

// ReadStale is Read from this node's state as it is, without the leader. It supplies the query's time and limits.
func (r *Reader) ReadStale(ctx context.Context, q fsm.Query, hook LongReadHook) ([]reply.Value, error) {
	now, _, _ := r.Clock.Now()
	q.At, q.Stale, q.Limits = fsm.Moment{Time: now}, true, r.Limits
	return r.answer(ctx, q, hook)
}

// readAt calls answer once this node's state has reached a read index, and settles if it must.
func (r *Reader) readAt(ctx context.Context, deadline time.Time, p fsm.Pipeline, index wire.ReadIndex, answer func(fsm.Query) ([]reply.Value, error)) ([]reply.Value, error) {
	for {
		if err := r.awaitApplied(ctx, deadline, index); err != nil {
			return nil, err
		}
		replies, err := answer(fsm.Query{Pipeline: p, At: index.At, Limits: r.Limits})
		if !errors.Is(err, fsm.ErrUnsettled) {
			return replies, err
		}
		index, err = r.settle(ctx, deadline, index)
		if err != nil {
			return nil, err
		}
	}
}

func (r *Reader) hasApplied(index wire.ReadIndex) bool { return r.Applied.Load().Index >= index.Index }

func (r *Reader) awaitApplied(ctx context.Context, deadline time.Time, index wire.ReadIndex) error {
	if r.hasApplied(index) {
		return nil
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	_, err := r.Applied.Await(ctx, func(p fsm.Progress) bool { return p.Index >= index.Index })
	return err
}

// settle returns a read index of the same time, at which state time has reached that time.
func (r *Reader) settle(ctx context.Context, deadline time.Time, index wire.ReadIndex) (wire.ReadIndex, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	view, err := r.Leadership.AwaitLeader(ctx)
	if err != nil {
		return index, err
	}
	local := func(index wire.ReadIndex) wire.ReadIndex { return r.SettleLocally(ctx, index) }
	index, err = members.AskLeader(ctx, r.Network, view, wire.Settle, local, index)
	if err != nil || index.IsZero() {
		return index, errTermEnded
	}
	return index, nil
}

// answer runs a query of any length on this node's state.
func (r *Reader) answer(ctx context.Context, q fsm.Query, hook LongReadHook) ([]reply.Value, error) {
	replies, err := r.lanes.answerShort(q)
	if !errors.Is(err, fsm.ErrLong) {
		return replies, err
	}
	stoppable, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if hook != nil {
		ended := hook(q.Calls[0], stop)
		defer ended()
	}
	replies, err = r.lanes.answerLong(stoppable, q)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return []reply.Value{reply.Err(context.Cause(stoppable))}, nil
	}
	return replies, err
}
