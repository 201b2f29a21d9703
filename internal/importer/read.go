package importer

import (
	"context"
	"slices"
)

// read fetches the next page of each key that has no error, or gives it one.
func (s source) read(ctx context.Context, keys []*key) error {
	waiting := slices.Clone(keys)
	for stage := 0; ; stage++ {
		waiting = slices.DeleteFunc(waiting, func(k *key) bool { return !k.needs(stage) })
		if len(waiting) == 0 {
			break
		}
		if err := s.runStage(ctx, waiting, stage); err != nil {
			return sourceError(err)
		}
	}
	for _, k := range keys {
		if k.pages++; len(k.page) > 0 {
			k.count = fitting(len(k.page), sizeOf(k.page), min(2*k.count, pageElements))
		}
	}
	return nil
}

// needs reports whether the page of k is incomplete after so many stages.
func (k *key) needs(stage int) bool {
	return k.err == nil && (stage == 0 || k.more || stage < len(k.kind.stages) && len(k.page) > 0)
}

// runStage is one transaction, so that a key's elements and its deadline belong together.
func (s source) runStage(ctx context.Context, keys []*key, stage int) error {
	type question struct {
		first, end, last int // its commands in the transaction: those of the stage, then of the deadline
		collect          func() error
		deadline         func() deadline
	}
	tx := s.client.TxPipeline()
	questions := make([]question, len(keys))
	for i, k := range keys {
		q := &questions[i]
		q.first = tx.Len()
		q.collect = k.kind.stages[min(stage, len(k.kind.stages)-1)](ctx, tx, k)
		q.end = tx.Len()
		q.deadline = s.deadline(ctx, tx, k.name)
		q.last = tx.Len()
	}
	cmds, _ := tx.Exec(ctx) // each command has its own error
	// A key that the user may only write passes the survey. Its refusal discards the whole transaction.
	var readable []*key
	for i, k := range keys {
		if q := questions[i]; isForbiddenKey(failure(cmds[q.first:q.last], showsChange)) {
			k.err = errForbidden
		} else {
			readable = append(readable, k)
		}
	}
	if len(readable) < len(keys) {
		return s.runStage(ctx, readable, stage)
	}
	if err := failure(cmds, showsChange); err != nil {
		return err
	}
	for i, k := range keys {
		q := questions[i]
		switch k.deadline = q.deadline(); {
		case k.deadline == gone:
			k.err = errVanished
		case failure(cmds[q.first:q.end], nil) != nil:
			k.err = errChanged
		default:
			k.err = q.collect()
		}
	}
	return nil
}
