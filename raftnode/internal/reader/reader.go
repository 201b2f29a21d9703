// Package reader runs reads so that a long one neither holds up writes nor exhausts memory.
//
// A read first runs on the machine itself, where writes wait for it, but only for a moment.
// If it is not done by then, it starts over on a fork. Only a few do that at a time, as each
// takes a processor, builds a large reply, and keeps old versions of the data in memory.
package reader

import (
	"context"
	"errors"
	"runtime"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	// shortWork is the most that a read does while writes wait.
	shortWork command.Work = 2_000_000
	// mediumWork is the most that it does in the medium lane, so that it never waits for a
	// read of the whole keyspace.
	mediumWork command.Work = 20_000_000
	// maxMediumReads bounds that lane, which otherwise has a place for every second processor.
	maxMediumReads = 8
)

// A lane runs reads on forks, a few at a time and in the order of their arrival.
type lane struct {
	work   command.Work
	places chan struct{}
}

// A Reader answers queries from one machine. It is safe for concurrent use.
type Reader struct {
	machine      *fsm.Machine
	medium, long lane
}

// New returns a Reader.
func New(m *fsm.Machine) *Reader {
	medium := min(max(runtime.GOMAXPROCS(0)/2, 1), maxMediumReads)
	return &Reader{
		machine: m,
		medium:  lane{mediumWork, make(chan struct{}, medium)},
		long:    lane{command.Unlimited, make(chan struct{}, 1)},
	}
}

// AnswerShort is [fsm.Machine.Answer] with the work of a short read.
func (r *Reader) AnswerShort(q fsm.Query) ([]reply.Value, error) {
	return r.machine.Answer(q, shortWork)
}

// AnswerLong answers the first call of a query that AnswerShort has failed with [command.ErrLong].
// It waits its turn and runs until ctx ends.
func (r *Reader) AnswerLong(ctx context.Context, q fsm.Query) ([]reply.Value, error) {
	if r.mayBeUnsettled(q) {
		return nil, command.ErrUnsettled // now, rather than after the wait and the work
	}
	replies, err := r.answerIn(ctx, r.medium, q)
	if errors.Is(err, command.ErrLong) {
		return r.answerIn(ctx, r.long, q)
	}
	return replies, err
}

func (r *Reader) mayBeUnsettled(q fsm.Query) bool {
	state := r.machine.Progress()
	return !q.Stale && state.Era == q.At.Era && state.Time < q.At.Time && state.Overdue(q.At.Time)
}

func (r *Reader) answerIn(ctx context.Context, l lane, q fsm.Query) ([]reply.Value, error) {
	select {
	case l.places <- struct{}{}:
		defer func() { <-l.places }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	q.Calls = q.Calls[:1] // the rest may be short, or have to wait a turn of their own
	q.Cancelled = ctx.Err
	return r.machine.Fork().Answer(q, l.work)
}
