package reader

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/fsm"
)

// Sync returns once this node has applied all that was committed before the call.
func (r *Reader) Sync(ctx context.Context) error {
	deadline := r.deadline()
	index, err := r.AwaitReadIndex(ctx, deadline)
	if err != nil {
		return err
	}
	return r.awaitApplied(ctx, deadline, index)
}

// deadline returns that of a request that begins now.
func (r *Reader) deadline() time.Time { return time.Now().Add(r.RequestTimeout) }

// deletesStalled is how long AwaitDeletes waits for the next deletion.
const deletesStalled = 250 * time.Millisecond

// AwaitDeletes returns once delete entries have removed all that is overdue now, or have stalled.
//
// It asks the leader for the time. State time would not do, because it stands still through an outage,
// which is when overdue items pile up.
func (r *Reader) AwaitDeletes(ctx context.Context) error {
	index, err := r.AwaitReadIndex(ctx, r.deadline())
	if err != nil {
		return err
	}
	overdue := func(p fsm.Progress) bool { return p.Era == index.At.Era && p.Overdue(index.At.Time) }
	var stalled error
	for last := r.Applied.Load(); stalled == nil && overdue(last); {
		brief, cancel := context.WithTimeout(ctx, deletesStalled)
		last, stalled = r.Applied.Await(brief, func(p fsm.Progress) bool { return p.Expired != last.Expired || !overdue(p) })
		cancel()
	}
	return nil
}
