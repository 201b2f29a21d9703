package fsm

import (
	"cmp"

	"github.com/tenuredb/tenure/fsm/command"
)

// Older names, until their last users have switched.
type (
	Mark    = BatchID
	Verdict = BatchStatus
)

// LastMark is LastBatch.
func (m *Machine) LastMark(node string) BatchID { return m.LastBatch(node) }

func fillOldFields(e Entry, results []Result) {
	for i := range results {
		r := &results[i]
		r.Mark, r.Verdict = r.ID, r.Status
		if r.Answers != nil {
			r.Replies = flatten(e.Batches[i], r.Answers)
		}
	}
}

func fillNewFields(r *command.Rehearsal) {
	r.Subscribers = cmp.Or(r.Subscribers, r.Audience)
	if r.Cancelled == nil {
		r.Cancelled = r.Interrupted
	}
}
