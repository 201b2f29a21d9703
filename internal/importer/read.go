package importer

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"
)

// read fetches the next page of each key whose err is nil. If a key cannot be read, read sets its err.
func (s source) read(ctx context.Context, keys []*keyCopy) error {
	waiting := slices.Clone(keys)
	for step := 0; ; step++ {
		waiting = slices.DeleteFunc(waiting, func(k *keyCopy) bool { return !k.needs(step) })
		if len(waiting) == 0 {
			break
		}
		if err := s.runStep(ctx, waiting, step); err != nil {
			return s.blame(err)
		}
	}
	for _, k := range keys {
		k.pages++
		if len(k.page) > 0 {
			k.count = pageCount(len(k.page), sizeOf(k.page), min(2*k.count, pageElements))
		}
	}
	return nil
}

// needs reports whether k takes part in a step, counting from 0: whether its page is still incomplete.
func (k *keyCopy) needs(step int) bool {
	return k.err == nil && (step == 0 || k.more || step < len(k.dataType.steps) && len(k.page) > 0)
}

// A queuedRead is one key's share of a transaction.
type queuedRead struct {
	// The step's commands are at [first, stepEnd), and those for the deadline at [stepEnd, end).
	first, stepEnd, end int
	collect             func() error
	deadline            func() deadline
}

func (s source) queueRead(ctx context.Context, tx redis.Pipeliner, k *keyCopy, step int) (q queuedRead) {
	steps := k.dataType.steps
	q.first = tx.Len()
	q.collect = steps[min(step, len(steps)-1)](ctx, tx, k)
	q.stepEnd = tx.Len()
	q.deadline = s.queueDeadline(ctx, tx, k.name)
	q.end = tx.Len()
	return q
}

// runStep runs one step for all the keys. It uses a transaction, so that a key's elements and its
// deadline are from the same moment.
func (s source) runStep(ctx context.Context, keys []*keyCopy, step int) error {
	tx := s.client.TxPipeline()
	reads := make([]queuedRead, len(keys))
	for i, k := range keys {
		reads[i] = s.queueRead(ctx, tx, k, step)
	}
	cmds := tx.Cmds()
	if s.clustered {
		byKey := make([][]redis.Cmder, len(reads))
		for i, q := range reads {
			byKey[i] = cmds[q.first:q.end]
		}
		runKeyByKey(ctx, s.client, byKey)
	} else {
		_, _ = tx.Exec(ctx) // each command has its own error
	}

	// A key that the user may write but not read passes the probe, and is refused only here. That
	// discards the whole transaction, so it is run again without such keys.
	var readable []*keyCopy
	for i, k := range keys {
		err := firstError(cmds[reads[i].first:reads[i].end], keyChanged)
		if isForbiddenKey(err) {
			k.err = errForbidden
		} else {
			readable = append(readable, k)
		}
	}
	if len(readable) < len(keys) {
		return s.runStep(ctx, readable, step)
	}
	if err := firstError(cmds, keyChanged); err != nil {
		return err
	}

	for i, k := range keys {
		q := reads[i]
		k.deadline = q.deadline()
		switch {
		case k.deadline == gone:
			k.err = errVanished
		case firstError(cmds[q.first:q.stepEnd], nil) != nil:
			k.err = errChanged
		default:
			k.err = q.collect()
		}
	}
	return nil
}
