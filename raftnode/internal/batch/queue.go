package batch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/notify"
)

// MaxBytes bounds a batch, and a log entry, unless one command alone is larger.
const MaxBytes = 1 << 20

// Fitting counts the leading items that fit in MaxBytes together. The first always fits.
func Fitting[T any](items []T, size func(T) int) int {
	total := 0
	for i, item := range items {
		total += size(item)
		if total > MaxBytes && i > 0 {
			return i
		}
	}
	return len(items)
}

// MayGrowData reports whether a pipeline could add to the data.
func MayGrowData(p fsm.Pipeline) bool { return slices.ContainsFunc(p.Calls, callMayGrowData) }

func callMayGrowData(call command.Call) bool {
	if call.IsTransaction() || call.Ran() {
		return slices.ContainsFunc(call.Body.Calls, callMayGrowData)
	}
	return call.Any(command.DenyOOM) || call.Spec.Is(command.Grows) || call.Spec.Is(command.Scripted) || call.BringsData()
}

// A request is one client's pipeline.
type request struct {
	pipeline fsm.Pipeline
	arrival  Arrival
	group    *group // may be nil

	// These are set before done is closed.
	done    chan struct{}
	written Written
	err     error

	// These are guarded by queue.mu.
	inflight  *Inflight // nil while the request is queued
	abandoned bool
}

// A queue holds the requests that wait for a batch. A client has at most one, which bounds it.
type queue struct {
	wake       notify.Signal // sent when there may be something to take
	outOfSpace atomic.Bool

	mu       sync.Mutex
	requests []*request // in the order of their arrivals
}

// add reports whether the request can be sent, or waits for the rest of its group.
func (q *queue) add(req *request) (sendable bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := len(q.requests)
	for at > 0 && q.requests[at-1].arrival > req.arrival {
		at--
	}
	q.requests = slices.Insert(q.requests, at, req)
	req.group.noteQueued()
	return req.group.isComplete()
}

func (q *queue) len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.requests)
}

// abandon withdraws a request whose client has stopped waiting, and returns that client's error.
func (q *queue) abandon(req *request) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	req.abandoned = true
	if req.inflight == nil {
		q.requests = slices.DeleteFunc(q.requests, func(r *request) bool { return r == req })
		req.group.noteUnqueued()
		return ErrNotSent
	}
	req.inflight.waiting--
	if req.inflight.waiting == 0 {
		req.inflight.end()
	}
	return ErrUncertain
}

// take makes a batch of the oldest requests, or returns nil if there are none.
//
// While the leader is out of space, it passes over requests that may grow the data. They would get
// the whole batch refused, and with it the deletes that could make space.
func (q *queue) take(ctx context.Context, id fsm.BatchID) *Inflight {
	q.mu.Lock()
	defer q.mu.Unlock()
	outOfSpace := q.outOfSpace.Load()
	mustWait := func(r *request) bool { return !r.group.isComplete() || outOfSpace && MayGrowData(r.pipeline) }
	eligible := slices.DeleteFunc(slices.Clone(q.requests), mustWait)
	count := wholeGroups(eligible, Fitting(eligible, func(r *request) int { return r.pipeline.Size() }))
	if count == 0 {
		return nil
	}
	f := newInflight(ctx, id, eligible[:count])
	for _, req := range f.requests {
		req.group.noteUnqueued()
	}
	q.requests = slices.DeleteFunc(q.requests, func(r *request) bool { return r.inflight == f })
	if len(q.requests) > 0 {
		q.wake.Send()
	}
	return f
}

// putBack queues again the requests of a batch that will never be applied.
func (q *queue) putBack(f *Inflight) {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting := slices.DeleteFunc(f.requests, func(r *request) bool { return r.abandoned })
	for _, req := range waiting {
		req.inflight = nil
		req.group.noteQueued()
	}
	q.requests = slices.Concat(waiting, q.requests)
	slices.SortStableFunc(q.requests, func(a, b *request) int { return cmp.Compare(a.arrival, b.arrival) })
	q.wake.Send()
}
