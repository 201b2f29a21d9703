package raftnode

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode/internal/linger"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// maxEntryBytes bounds a batch and an entry, unless one command alone is larger.
const maxEntryBytes = 1 << 20

// A batcher gathers the writes of all this node's clients, and has one batch of them
// outstanding at a time. Its queue holds at most one request for each client.
type batcher struct {
	wake    bell
	door    *linger.Door
	flying  atomic.Pointer[flight]
	landed  atomic.Uint64   // the index of the latest batch whose replies came from a leader
	refusal watched[string] // why the leader refused the latest batch, if it did

	outOfSpace atomic.Bool // the leader takes no write that may grow the data

	arrivals atomic.Uint64 // numbers the requests

	mu    sync.Mutex
	queue []*request // in the order of their since
}

// A request is one client's pipeline. Its flight is nil while it is queued.
type request struct {
	pipeline  fsm.Pipeline
	since     uint64             // its arrival. One that is sent again keeps its first, and so goes ahead.
	done      chan []reply.Value // gets the replies, or is closed if there are none
	flight    *flight            // guarded by batcher.mu
	failure   error              // why there are none; set before done is closed
	abandoned bool               // guarded by batcher.mu
}

// A flight is a batch on its way. It is never altered, however often it is resent.
type flight struct {
	batch    fsm.Batch
	requests []*request
	waiting  int // requests not yet abandoned; guarded by batcher.mu

	ctx     context.Context // ends when it has landed, or nobody waits for it
	end     context.CancelFunc
	replies atomic.Pointer[[]reply.Value]
	failure error // of its requests, if it has no replies
}

// land delivers the replies, from the leader or from this node's own apply.
func (f *flight) land(replies []reply.Value) {
	f.replies.Store(&replies)
	f.end()
}

// write commits a pipeline. It fails with errUncertain if it may have been applied.
func (n *Node) write(ctx context.Context, p fsm.Pipeline, since uint64) ([]reply.Value, error) {
	b := &n.batcher
	req := &request{pipeline: p, since: since, done: make(chan []reply.Value, 1)}
	b.mu.Lock()
	place := len(b.queue)
	for place > 0 && b.queue[place-1].since > since {
		place--
	}
	b.queue = slices.Insert(b.queue, place, req)
	b.mu.Unlock()
	b.door.Arrive()
	b.wake.ring()
	select {
	case replies, ok := <-req.done:
		if !ok {
			return nil, req.failure
		}
		return replies, nil
	case <-ctx.Done():
	case <-n.ctx.Done():
	}
	return nil, b.abandon(req)
}

func (b *batcher) abandon(req *request) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	req.abandoned = true
	if req.flight == nil {
		b.queue = slices.DeleteFunc(b.queue, func(r *request) bool { return r == req })
		return errors.New("the write was not sent")
	}
	if req.flight.waiting--; req.flight.waiting == 0 {
		req.flight.end()
	}
	return errUncertain
}

// batch is the batcher's goroutine.
func (n *Node) batch() {
	b := &n.batcher
	mark := fsm.Mark{Node: string(n.self.ID), Boot: n.store.Identity().Boot}
	for {
		select {
		case <-b.wake:
		case <-n.ctx.Done():
			return
		}
		// Requests stay in the queue, where a timeout means "surely not applied",
		// until there is a leader to send them to.
		v, err := n.awaitLeader(n.ctx)
		if err != nil {
			return
		}
		if !n.canSend(v) {
			sleep(v.ctx, retryPause)
			b.wake.ring()
			continue
		}
		mark.Seq++
		switch f, began := b.take(n.ctx, mark), time.Now(); {
		case f == nil:
		case n.fly(f, v):
			b.door.Expect(len(f.requests), b.queued(), time.Since(began))
			f.answer()
			b.door.Wait(n.ctx)
		default:
			b.putBack(f)
			sleep(v.ctx, retryPause)
		}
	}
}

// canSend reports whether the leader of v seems able to take a batch. It spares the
// requests attempts that are bound to be refused, during which they would time out
// as UNCERTAIN.
func (n *Node) canSend(v view) bool {
	if v.leader.ID == n.self.ID {
		return n.serving() != nil
	}
	if clock := n.members.health(v.leader.ID).report.Clock; clock.Leading && !clock.Known {
		return false
	}
	return n.network.Connect(v.ctx, v.leader, wire.Write.Lane) == nil
}

func (b *batcher) queued() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.queue)
}

// take makes a flight of the oldest requests, if there are any. It passes over those for which the
// leader has no space, as they would get a whole batch refused, with the deletes that could make some.
func (b *batcher) take(ctx context.Context, mark fsm.Mark) *flight {
	b.mu.Lock()
	defer b.mu.Unlock()
	eligible := b.queue
	if b.outOfSpace.Load() {
		eligible = slices.DeleteFunc(slices.Clone(b.queue), func(r *request) bool { return mayGrowData(r.pipeline) })
	}
	count := fitting(eligible, func(r *request) int { return r.pipeline.Size() })
	if count == 0 {
		return nil
	}
	f := &flight{batch: fsm.Batch{Mark: mark, Pipelines: make([]fsm.Pipeline, count)}, waiting: count, failure: errUncertain}
	f.ctx, f.end = context.WithCancel(ctx)
	f.requests = slices.Clone(eligible[:count])
	for i, req := range f.requests {
		req.flight, f.batch.Pipelines[i] = f, req.pipeline
	}
	b.queue = slices.DeleteFunc(b.queue, func(r *request) bool { return r.flight == f })
	if len(b.queue) > 0 {
		b.wake.ring()
	}
	return f
}

// fitting counts the leading items that fit in one entry. The first always does.
func fitting[T any](items []T, size func(T) int) int {
	total := 0
	return max(min(len(items), 1), countWhile(items, func(item T) bool {
		total += size(item)
		return total <= maxEntryBytes
	}))
}

// putBack dissolves a flight that will never be applied.
func (b *batcher) putBack(f *flight) {
	b.mu.Lock()
	defer b.mu.Unlock()
	waiting := slices.DeleteFunc(f.requests, func(r *request) bool { return r.abandoned })
	for _, req := range waiting {
		req.flight = nil
	}
	b.queue = slices.Concat(waiting, b.queue)
	slices.SortStableFunc(b.queue, func(x, y *request) int { return cmp.Compare(x.since, y.since) })
	b.wake.ring()
}

// fly sends a batch, to one leader after another, until its fate is known or nobody
// cares. It reports false if the batch was refused, and its requests are to be sent again.
func (n *Node) fly(f *flight, v view) bool {
	n.batcher.flying.Store(f)
	defer n.batcher.flying.Store(nil)
	defer f.end()
	for first := true; f.ctx.Err() == nil; first = false {
		answer := n.attempt(f, v)
		n.batcher.refusal.store(answer.Reason)
		switch {
		case answer.TooLarge && first: // to try again would only keep the other requests waiting
			f.failure = errTooLargeForDisk
			return true
		case answer.Fate == wire.Refused && first:
			return false
		case answer.Fate == wire.Applied && answer.replies != nil:
			n.batcher.landed.Store(answer.Index)
			f.land(answer.replies)
		case answer.Fate == wire.Applied:
			// This node's own apply lands it, unless a snapshot takes that entry's place.
			_, _ = n.awaitIndex(f.ctx, answer.Index)
			f.end()
		case sleep(f.ctx, retryPause):
			v, _ = n.awaitLeader(f.ctx)
		}
	}
	return true
}

func (n *Node) attempt(f *flight, v view) verdict {
	if v.leader.ID == n.self.ID {
		return n.propose(f.ctx, &f.batch)
	}
	receipt, err := n.forward(f.ctx, v, f.batch)
	if errors.Is(err, peer.ErrUnsent) {
		return refused("the leader cannot be reached")
	}
	if err != nil {
		return verdict{}
	}
	replies, _ := reply.Decode(receipt.Replies) // without them, this node's own apply supplies them
	return verdict{receipt, replies}
}

// answer hands each request its share of the replies.
func (f *flight) answer() {
	replies := f.replies.Load()
	next := 0
	for _, req := range f.requests {
		if replies == nil {
			req.failure = f.failure
			close(req.done)
			continue
		}
		end := next + len(req.pipeline.Calls)
		req.done <- (*replies)[next:end:end]
		next = end
	}
}

// awaitIndex waits until this node's state includes the entry at index.
func (n *Node) awaitIndex(ctx context.Context, index uint64) (fsm.Progress, error) {
	return n.applied.await(ctx, func(p fsm.Progress) bool { return p.Index >= index })
}
