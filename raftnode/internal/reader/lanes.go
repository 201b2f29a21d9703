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
	// mediumWork is the most that a read does in the medium lane. That lane exists so that such a read
	// never waits behind one of the whole keyspace.
	mediumWork command.Work = 20_000_000
	// maxMediumReads bounds the medium lane, which otherwise runs one read for every two processors.
	maxMediumReads = 8
)

// lanes run queries so that a long one neither holds up writes nor exhausts memory.
//
// A query first runs on the state machine itself, where writes wait for it, but only for a moment. If it
// is not done by then, it starts over on a fork. Only a few do that at a time, because each takes a
// processor, builds a large reply, and keeps old versions of the data in memory.
type lanes struct {
	machine      *fsm.Machine
	medium, long lane
}

// A lane runs queries on forks, a few at a time and in the order of their arrival.
type lane struct {
	work    command.Work
	running chan struct{} // has an item for each
}

func newLanes(m *fsm.Machine) *lanes {
	medium := min(max(runtime.GOMAXPROCS(0)/2, 1), maxMediumReads)
	return &lanes{
		machine: m,
		medium:  lane{mediumWork, make(chan struct{}, medium)},
		long:    lane{command.Unlimited, make(chan struct{}, 1)},
	}
}

// answerShort is [fsm.Machine.Answer] with the work of a short read.
func (l *lanes) answerShort(q fsm.Query) ([]reply.Value, error) {
	return l.machine.Answer(q, shortWork)
}

// answerLong answers the first call of a query that answerShort has failed with [fsm.ErrLong].
// It waits its turn, and runs until ctx ends.
func (l *lanes) answerLong(ctx context.Context, q fsm.Query) ([]reply.Value, error) {
	if l.mayBeUnsettled(q) {
		return nil, fsm.ErrUnsettled // now, rather than after the wait and the work
	}
	replies, err := l.answerIn(ctx, l.medium, q)
	if errors.Is(err, fsm.ErrLong) {
		return l.answerIn(ctx, l.long, q)
	}
	return replies, err
}

func (l *lanes) mayBeUnsettled(q fsm.Query) bool {
	progress := l.machine.Progress()
	return !q.Stale && progress.Era == q.At.Era && progress.Time < q.At.Time && progress.Overdue(q.At.Time)
}

func (l *lanes) answerIn(ctx context.Context, in lane, q fsm.Query) ([]reply.Value, error) {
	select {
	case in.running <- struct{}{}:
		defer func() { <-in.running }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	q.Calls = q.Calls[:1] // the rest may be short, or have to wait a turn of their own
	q.Cancelled = ctx.Err
	return l.machine.Fork().Answer(q, in.work)
}
