package target

import (
	"context"
	"errors"
	"math"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// A Writer applies units to a cluster, in order and once each. Any goroutine may use it, but the units
// of one source must come from one at a time.
type Writer struct {
	cluster *Cluster
	run     string
	shards  []*shardWriter
}

// NewWriter returns the writer of a run. It must be given nothing until the run has begun.
func (c *Cluster) NewWriter(run string) *Writer {
	w := &Writer{cluster: c, run: run}
	for _, s := range c.shards {
		w.shards = append(w.shards, &shardWriter{shard: s, run: run, queue: newQueue(s.limits)})
	}
	return w
}

// Run sends what the writer is given, until ctx ends or the cluster refuses something. It waits out outages.
// A refusal is a [RefusedError] or the cluster's reply.
func (w *Writer) Run(ctx context.Context) error {
	group, sending := errgroup.WithContext(ctx)
	for _, s := range w.shards {
		group.Go(func() error { return s.shard.blame(s.keepSending(sending)) })
	}
	err := group.Wait()
	if ctx.Err() != nil {
		return err
	}
	for _, s := range w.shards {
		s.queue.end(err)
	}
	if len(w.shards) > 1 && rediserr.KindOf(err) == rediserr.NotFollowing {
		return w.explainNotFollowing(ctx, err)
	}
	return err
}

// explainNotFollowing keeps a NOTFOLLOWING reply only if it holds for the cluster, and not for one shard alone.
func (w *Writer) explainNotFollowing(ctx context.Context, refusal error) error {
	control := w.cluster.NewControl()
	defer control.Close()
	if control.checkInCharge(ctx, w.run) == nil {
		return errors.New(refusal.Error()) // only the text, as the kind would have the caller wait for the mode to end
	}
	return refusal
}

// Outage returns the latest failure to write, or nil if a write has succeeded since. A cluster may answer reads
// and yet take no writes, as when its disks are full.
func (w *Writer) Outage() error {
	for _, s := range w.shards {
		if err := s.outage.Load(); err != nil {
			return err
		}
	}
	return nil
}

// Add queues a unit, and waits only while a queue is full. It does not keep the unit's slices.
// It returns a [RefusedError] for a unit that is over a limit, or that shards cannot run.
func (w *Writer) Add(ctx context.Context, u Unit) error {
	if !w.cluster.IsSharded() {
		return w.shards[0].queue.add(ctx, u, nil)
	}
	shares, err := divide(u, w.cluster.shards)
	if err != nil {
		return err
	}
	for i, s := range w.shards {
		switch {
		case len(shares[i]) > 0 || len(u.Commands) == 0:
			err = s.queue.add(ctx, Unit{Source: u.Source, Commands: shares[i], After: u.After}, nil)
		case u.After.ID != "":
			s.queue.pass(u.Source, u.After)
		}
		if err != nil {
			return s.shard.blame(err)
		}
	}
	return nil
}

// Restart queues the beginning of a new copy of those sources, which deletes all keys and libraries.
func (w *Writer) Restart(ctx context.Context, sources []string) error {
	for _, s := range w.shards {
		s.queue.forgetPositions() // so that StorePositions adds nothing
	}
	if err := w.Flush(ctx); err != nil {
		return err
	}
	for _, s := range w.shards {
		s.queue.forgetPositions()
		if err := s.queue.add(ctx, Unit{Commands: [][]string{{"FLUSHALL"}, {"FUNCTION", "FLUSH"}}}, sources); err != nil {
			return err
		}
	}
	return nil
}

// Inherit tells the writer how far each shard has come in earlier runs. It takes the status that [Control.Begin] returned.
func (w *Writer) Inherit(begun Status) {
	for i, s := range w.shards {
		s.queue.inherit(begun.shards[i].Sources)
	}
}

// Resume notes that a source has agreed to continue from the position asked, and is now at start. It reports false if a
// shard has writes that the source may lack, as after the source's failover. A new copy is then needed.
func (w *Writer) Resume(source string, asked, start Position) bool {
	for _, s := range w.shards {
		if !s.queue.resume(source, asked, start) {
			return false
		}
	}
	return true
}

// Pass notes that a source's stream has no further write up to a position. It sends nothing.
func (w *Writer) Pass(source string, position Position) {
	for _, s := range w.shards {
		s.queue.pass(source, position)
	}
}

// StorePositions queues the positions that were given to Pass, unless a unit has come since. It does not wait.
func (w *Writer) StorePositions() {
	for _, s := range w.shards {
		s.queue.addBare()
	}
}

// ShowLife makes the first shard's serial rise, even if there is nothing to write. It does not wait.
func (w *Writer) ShowLife() { w.shards[0].queue.addEmpty() }

// Applied returns the offset up to which a source's writes have been applied. There is none until its copy is whole.
func (w *Writer) Applied(source string) (offset int64, whole bool) {
	offset = math.MaxInt64
	for _, s := range w.shards {
		own, whole := s.queue.appliedOffset(source)
		if !whole {
			return 0, false
		}
		offset = min(offset, own)
	}
	return offset, true
}

// AwaitApplied waits until a source's writes have been applied up to an offset.
func (w *Writer) AwaitApplied(ctx context.Context, source string, offset int64) error {
	return w.awaitEach(ctx, func(q *queue) bool {
		applied, whole := q.applied[source]
		return whole && applied >= offset
	})
}

// Flush waits until the queues are empty.
func (w *Writer) Flush(ctx context.Context) error {
	return w.awaitEach(ctx, func(q *queue) bool { return len(q.batches) == 0 })
}

// awaitEach waits for a condition on one queue after another.
func (w *Writer) awaitEach(ctx context.Context, ready func(*queue) bool) error {
	for _, s := range w.shards {
		if err := s.queue.waitUntil(ctx, func() bool { return ready(s.queue) }); err != nil {
			return err
		}
	}
	return nil
}

// Finish grants a request to cut over, between two transactions. If it succeeds, the writer drops all further units,
// and [Control.FinishShards] must follow.
func (w *Writer) Finish(ctx context.Context, control *Control, token string) error {
	w.hold(true)
	if err := w.finishFirst(ctx, control, token); err != nil {
		w.hold(false)
		return err
	}
	for _, s := range w.shards {
		s.queue.close()
	}
	return nil
}

func (w *Writer) hold(held bool) {
	for _, s := range w.shards {
		s.queue.hold(held)
	}
}

func (w *Writer) finishFirst(ctx context.Context, control *Control, token string) error {
	for _, s := range w.shards {
		if err := s.queue.awaitAnswers(ctx); err != nil {
			return err
		}
	}
	return control.shards[0].finish(ctx, w.run, w.shards[0].queue.firstSerial()-1, token)
}
