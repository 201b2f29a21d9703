// Package batch takes this node's writes to the leader, and gets each applied at most once.
//
// Clients queue their pipelines with the [Batcher]. Its goroutine puts all that wait in one batch,
// gives that the next batch ID, and sends it. Only one batch is in flight at a time, and it is never
// altered. If the leader changes before its fate is known, the same batch goes to the next leader:
// the state machine applies each ID once, and none after a higher one.
//
// The answers come from the leader, or from this node's own apply if that is first.
package batch

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/linger"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// The ways in which a write can fail. Only after ErrUncertain may it have been applied.
var (
	ErrNotSent   = errors.New("the write was not sent")
	ErrTooLarge  = reply.ClusterDown.Errorf("not applied: the leader's disk has no space for so large a command")
	ErrUncertain = reply.Uncertain.Errorf("no majority confirmed the write in time: it may or may not have been applied")
)

// A Sender carries batches to the leader of a view.
type Sender interface {
	// CanSend reports whether the leader seems able to take a batch.
	CanSend(members.View) bool
	// Send makes one attempt.
	Send(context.Context, members.View, *fsm.Batch) Result
}

// Env is what a Batcher needs.
type Env struct {
	// Origin has the node and the boot of the batch IDs.
	Origin     fsm.BatchID
	Leadership *members.Leadership
	Applied    *notify.Value[fsm.Progress]
	Sender     Sender
}

// A Batcher gathers the writes of all this node's clients. It is safe for concurrent use.
type Batcher struct {
	Env
	ctx   context.Context
	queue queue
	pacer *linger.Pacer

	arrivals atomic.Uint64
	inflight atomic.Pointer[Inflight]
	refusal  notify.Value[string]
}

// New returns a Batcher that takes writes until ctx ends.
func New(ctx context.Context, env Env) *Batcher {
	return &Batcher{Env: env, ctx: ctx, queue: queue{wake: notify.NewSignal()}, pacer: linger.New()}
}

// An Arrival is a write's place in the queue. A client that sends deferred calls again keeps its
// first Arrival, and so goes ahead of those that came later.
type Arrival uint64

// NextArrival returns the place behind all so far.
func (b *Batcher) NextArrival() Arrival { return Arrival(b.arrivals.Add(1)) }

// Written is the outcome of a write that was applied.
type Written struct {
	fsm.Answer
	// Index is a log entry at or after the write. It is 0 if this node has applied the write already.
	Index uint64
}

// Write commits a pipeline, or gives up when ctx ends.
func (b *Batcher) Write(ctx context.Context, p fsm.Pipeline, arrival Arrival) (Written, error) {
	return b.write(ctx, &request{pipeline: p, arrival: arrival})
}

func (b *Batcher) write(ctx context.Context, req *request) (Written, error) {
	req.done = make(chan struct{})
	sendable := b.queue.add(req)
	b.pacer.Arrive()
	if sendable {
		b.queue.wake.Send()
	}
	select {
	case <-req.done:
		return req.written, req.err
	case <-ctx.Done():
	case <-b.ctx.Done():
	}
	return Written{}, b.queue.abandon(req)
}

// Inflight returns the batch that is on its way, or nil.
func (b *Batcher) Inflight() *Inflight { return b.inflight.Load() }

// Refusal returns why the leader refused the latest batch, or "" if it did not.
func (b *Batcher) Refusal() string { return b.refusal.Load() }

// OutOfSpace reports whether writes that may grow the data are being held back.
func (b *Batcher) OutOfSpace() bool { return b.queue.outOfSpace.Load() }

// SetOutOfSpace tells the Batcher whether the leader refuses writes that may grow the data.
func (b *Batcher) SetOutOfSpace(out bool) {
	if b.queue.outOfSpace.Swap(out) != out {
		b.queue.wake.Send()
	}
}

// Run sends batches, one after another.
func (b *Batcher) Run() {
	next := b.Origin
	next.Seq = 1
	for {
		select {
		case <-b.queue.wake:
		case <-b.ctx.Done():
			return
		}
		// Requests stay in the queue until a leader seems able to take them. A timeout there is
		// ErrNotSent, where during a hopeless attempt it would be ErrUncertain.
		view, err := b.Leadership.AwaitLeader(b.ctx)
		if err != nil {
			return
		}
		if !b.Sender.CanSend(view) {
			view.Pause(b.ctx)
			b.queue.wake.Send()
			continue
		}
		if f := b.queue.take(b.ctx, next); f != nil {
			next.Seq++
			b.roundTrip(f, view)
		}
	}
}

func (b *Batcher) roundTrip(f *Inflight, view members.View) {
	began := time.Now()
	if refused := b.send(f, view); refused {
		b.queue.putBack(f)
		view.Pause(b.ctx)
		return
	}
	b.pacer.Expect(len(f.requests), b.queue.len(), time.Since(began))
	f.answerRequests()
	b.pacer.Wait(b.ctx)
}

// send sends a batch to one leader after another, until its fate is known or nobody waits for it.
// It reports whether the first attempt was refused, so that its requests can go in another batch.
// A later refusal settles nothing, as an earlier attempt may yet be applied.
func (b *Batcher) send(f *Inflight, view members.View) (refused bool) {
	b.inflight.Store(f)
	defer b.inflight.Store(nil)
	defer f.end()
	for first := true; f.ctx.Err() == nil; first = false {
		result := b.Sender.Send(f.ctx, view, &f.batch)
		b.refusal.Store(result.Reason)
		switch {
		case first && result.TooLarge: // to try again would only keep the other requests waiting
			f.err = ErrTooLarge
			return false
		case first && result.Fate == wire.Refused:
			return true
		case result.Fate == wire.Applied && result.Answers != nil:
			f.complete(result.Answers, result.Index)
		case result.Fate == wire.Applied:
			// This node's own apply completes the batch, unless a snapshot takes the entry's place.
			_, _ = b.Applied.Await(f.ctx, func(p fsm.Progress) bool { return p.Index >= result.Index })
			return false
		default:
			view.Pause(f.ctx)
			view, _ = b.Leadership.AwaitLeader(f.ctx)
		}
	}
	return false
}
