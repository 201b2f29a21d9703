// Package readindex makes reads linearizable without the log, by the ReadIndex protocol of the Raft
// thesis.
//
// The leader notes its commit index and its time, and then confirms with a quorum that no later term
// has begun. That is the [Issuer]. A read may then run on any node whose state has reached the index.
// On each node, the reads that wait together share one request to the leader. That is [Rounds].
package readindex

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// Env is what Rounds need.
type Env struct {
	Self       peer.ID
	Leadership *members.Leadership
	// StoredTerm returns this node's current term.
	StoredTerm func() uint64
	// AskLeader has the leader of a view run [Issuer.Issue]. After a failure it returns the zero ReadIndex.
	AskLeader func(members.View, wire.TermAck) wire.ReadIndex
}

// Rounds gets read indexes for this node's reads, one round at a time. It is safe for concurrent use.
//
// A read joins only a round that has not begun. The index of a round under way might miss a write that
// was acknowledged just before the read arrived.
type Rounds struct {
	Env
	ctx  context.Context
	wake notify.Signal

	mu   sync.Mutex
	next *round // nil if no read waits for a round to begin
}

// slowRound is how long a read waits for its round before it watches its own deadline and context.
// Nearly every round is over by then, so the reads of a round share one timer and one channel.
const slowRound = 20 * time.Millisecond

type round struct {
	done  chan struct{}
	index wire.ReadIndex // set before done is closed; zero if the round failed

	doneOrSlow chan struct{} // is closed after done, or by slow if that is first
	slow       *time.Timer
}

func newRound() *round {
	r := &round{done: make(chan struct{}), doneOrSlow: make(chan struct{})}
	r.slow = time.AfterFunc(slowRound, func() { close(r.doneOrSlow) })
	return r
}

func (r *round) finish() {
	close(r.done)
	if r.slow.Stop() {
		close(r.doneOrSlow)
	}
}

// succeeded reports whether the round is done, and has a read index.
func (r *round) succeeded() bool {
	select {
	case <-r.done:
		return !r.index.IsZero()
	default:
		return false
	}
}

// NewRounds returns Rounds that serve until ctx ends.
func NewRounds(ctx context.Context, env Env) *Rounds {
	return &Rounds{Env: env, ctx: ctx, wake: notify.NewSignal()}
}

// Await returns a read index that was asked for after the call began.
func (r *Rounds) Await(ctx context.Context) (wire.ReadIndex, error) {
	return r.awaitFrom(ctx, r.join())
}

// AwaitUntil is Await with a deadline. It is much cheaper than a context with that deadline, but may
// notice the deadline or the end of ctx up to [slowRound] late.
func (r *Rounds) AwaitUntil(ctx context.Context, deadline time.Time) (wire.ReadIndex, error) {
	round := r.join()
	<-round.doneOrSlow
	if round.succeeded() {
		return round.index, nil
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	return r.awaitFrom(ctx, round)
}

// awaitFrom waits for a round that the caller has joined, and for further ones until one succeeds.
func (r *Rounds) awaitFrom(ctx context.Context, round *round) (wire.ReadIndex, error) {
	for ; ; round = r.join() {
		select {
		case <-round.done:
		case <-ctx.Done():
			return wire.ReadIndex{}, ctx.Err()
		case <-r.ctx.Done():
			return wire.ReadIndex{}, r.ctx.Err()
		}
		if round.succeeded() {
			return round.index, nil
		}
		if _, err := r.Leadership.AwaitLeader(ctx); err != nil {
			return wire.ReadIndex{}, err
		}
	}
}

func (r *Rounds) join() *round {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next == nil {
		r.next = newRound()
		r.wake.Send()
	}
	return r.next
}

func (r *Rounds) begin() *round {
	r.mu.Lock()
	defer r.mu.Unlock()
	round := r.next
	r.next = nil
	return round
}

// Run runs the rounds.
func (r *Rounds) Run() {
	for {
		select {
		case <-r.wake:
		case <-r.ctx.Done():
			return
		}
		// The first read woke this goroutine, and the scheduler runs it next. Connections whose input has
		// arrived go first, so that their reads share this round.
		runtime.Gosched()
		round := r.begin()
		view := r.Leadership.View()
		if view.HasLeader() {
			round.index = r.AskLeader(view, wire.TermAck{From: r.Self, Term: r.StoredTerm()})
		}
		if round.index.IsZero() {
			view.Pause(r.ctx)
		}
		round.finish()
	}
}
