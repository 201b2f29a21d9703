package target

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/internal/notify"
)

// A Writer applies units to a cluster, in order and once each. Any goroutine may use it, but the units
// of one source must come from one at a time.
type Writer struct {
	cluster *Cluster
	run     string
	queue   queue
	outage  notify.Value[error]
}

// NewWriter returns the writer of a run. It must be given nothing until the run has begun.
func (c *Cluster) NewWriter(run string) *Writer {
	return &Writer{cluster: c, run: run, queue: queue{limits: c.limits, bare: map[string]Position{}, applied: map[string]int64{}}}
}

// Run sends what the writer is given, until ctx ends or the cluster refuses something. It waits out outages.
// A refusal is a [RefusedError] or the cluster's reply.
func (w *Writer) Run(ctx context.Context) error {
	err := w.keepSending(ctx)
	if ctx.Err() == nil {
		w.queue.end(err)
	}
	return err
}

func (w *Writer) keepSending(ctx context.Context) error {
	for failures := 0; ; failures++ {
		route, o := w.cluster.route()
		conn, err := dial(ctx, o, w.cluster.ID)
		if err == nil {
			s := sender{Writer: w, conn: conn}
			err = s.serve(ctx)
			if _, final := errors.AsType[finalError](err); final || !isOutage(err) {
				return err
			}
			if s.applied {
				failures = 0
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		w.outage.Store(fmt.Errorf("writing to %s: %w", route.addr, err))
		if err := w.cluster.failOver(ctx, route, failures); err != nil {
			return err
		}
	}
}

// Outage returns the latest failure to write, or nil if a write has succeeded since. A cluster may answer reads
// and yet take no writes, as when its disks are full.
func (w *Writer) Outage() error { return w.outage.Load() }

// Add queues a unit, and waits only while the queue is full. It does not keep the unit's slices.
// It returns a [RefusedError] for a unit that is over a limit.
func (w *Writer) Add(ctx context.Context, u Unit) error { return w.queue.add(ctx, u, nil) }

// Restart queues the beginning of a new copy of those sources, which deletes all keys and libraries.
func (w *Writer) Restart(ctx context.Context, sources []string) error {
	w.queue.forgetOffsets() // so that StorePositions adds nothing
	if err := w.Flush(ctx); err != nil {
		return err
	}
	w.queue.forgetOffsets()
	return w.queue.add(ctx, Unit{Commands: [][]string{{"FLUSHALL"}, {"FUNCTION", "FLUSH"}}}, sources)
}

// Pass notes that a source's stream has no further write up to a position. It sends nothing.
func (w *Writer) Pass(source string, position Position) { w.queue.pass(source, position) }

// StorePositions queues the positions that were given to Pass, unless a unit has come since. It does not wait.
func (w *Writer) StorePositions() { w.queue.addBare() }

// ShowLife makes the cluster's serial rise, even if there is nothing to write. It does not wait.
func (w *Writer) ShowLife() { w.queue.addEmpty() }

// Applied returns the offset up to which a source's writes have been applied. There is none until its copy is whole.
func (w *Writer) Applied(source string) (offset int64, whole bool) {
	w.queue.mu.Lock()
	defer w.queue.mu.Unlock()
	offset, whole = w.queue.applied[source]
	return offset, whole
}

// AwaitApplied waits until a source's writes have been applied up to an offset.
func (w *Writer) AwaitApplied(ctx context.Context, source string, offset int64) error {
	return w.queue.waitUntil(ctx, func() bool {
		applied, whole := w.queue.applied[source]
		return whole && applied >= offset
	})
}

// Flush waits until the queue is empty.
func (w *Writer) Flush(ctx context.Context) error {
	return w.queue.waitUntil(ctx, func() bool { return len(w.queue.batches) == 0 })
}

// Finish grants a request to cut over, between two transactions. If it succeeds, the writer drops all further units.
func (w *Writer) Finish(ctx context.Context, control *Control, token string) error {
	w.queue.hold(true)
	err := w.queue.awaitAnswers(ctx)
	if err == nil {
		_, err = control.do(ctx, "IMPORT", "FINISH", w.run, w.queue.firstSerial()-1, token)
	}
	if err != nil {
		w.queue.hold(false)
		return err
	}
	w.queue.close()
	return nil
}
