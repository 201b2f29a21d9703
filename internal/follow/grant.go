package follow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/source"
)

const (
	// linkPatience is how long a request waits for links that are being opened.
	linkPatience = time.Second
	// applyPatience is how long the watcher waits for the last writes, before it looks whether the request still stands.
	applyPatience = 5 * time.Second
	// aftermathPatience bounds the search for writes that came too late.
	aftermathPatience = 2 * time.Second
)

var (
	errDetached      = errors.New("the follower has no link to the source, and so may lack its latest writes")
	errStillApplying = errors.New("the source's writes are still being applied")
)

// ErrLateWrite means that the cluster has been cut over, but that a client wrote to the source after that.
var ErrLateWrite = errors.New("the cluster has been cut over, but it may lack the source's last writes")

// A cut is, for each feed of an attachment, the offset before which all writes of its clients lie.
type cut struct {
	*attachment
	offsets []int64
}

// awaitCut waits until the source's clients have stopped writing, and all their writes have been applied.
// If they have not stopped, or it cannot tell, the error says why.
func (f *Follower) awaitCut(ctx context.Context) (cut, error) {
	linking, cancel := context.WithTimeout(ctx, linkPatience)
	defer cancel()
	at, _ := f.attached.Await(linking, func(at *attachment) bool { return at != nil })
	if at == nil {
		return cut{}, errDetached
	}
	ctx, stop := notify.Either(ctx, at.ctx)
	defer stop()
	c := cut{at, make([]int64, len(at.feeds))}
	err := c.settle(ctx)
	if at.ctx.Err() != nil {
		return c, errDetached
	}
	return c, err
}

func (c cut) settle(ctx context.Context) error {
	if err := c.each(ctx, c.catchUp); err != nil {
		return err
	}
	if err := c.checkLayout(ctx); err != nil {
		return err
	}
	return c.each(ctx, c.checkAgain)
}

// each runs a step for all feeds at once, and returns the first error.
func (c cut) each(ctx context.Context, step func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i := range c.feeds {
		group.Go(func() error { return step(ctx, i) })
	}
	return group.Wait()
}

// catchUp checks that a master takes no writes from clients, and waits until all that it has sent has been applied.
// Deletes of expired keys may follow for ever, but the cluster will make those itself.
func (c cut) catchUp(ctx context.Context, i int) error {
	f := c.feeds[i]
	if !f.streaming.Load() {
		return ErrNotWhole
	}
	mark, err := f.awaitQuiet(ctx)
	switch {
	case err != nil:
		return sourceError(err)
	case mark.ID != f.link.Start().ID:
		return sourceError(fmt.Errorf("%s does not report the stream of writes that the follower is reading", f.master.Options.Addr))
	}
	c.offsets[i] = mark.Offset
	applying, cancel := context.WithTimeout(ctx, applyPatience)
	defer cancel()
	if f.writer.AwaitApplied(applying, f.master.Name, mark.Offset) != nil {
		return errStillApplying
	}
	return nil
}

// checkAgain repeats catchUp, unless the master's stream has stood still since.
func (c cut) checkAgain(ctx context.Context, i int) error {
	f := c.feeds[i]
	mark, err := f.findEnd(ctx)
	if err == nil && mark == (source.Mark{ID: f.link.Start().ID, Offset: c.offsets[i]}) {
		return nil
	}
	before := c.offsets[i]
	if err := c.catchUp(ctx, i); err != nil {
		return err
	}
	if err := f.checkNoWriteAfter(before); err != nil {
		return sourceError(err)
	}
	return nil
}

// checkNothingLost is for after a cut-over. It returns errCutOver, unless a master is seen to have taken a write beyond the cut.
func (c cut) checkNothingLost(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, aftermathPatience)
	defer cancel()
	if err := c.each(ctx, c.findLateWrite); err != nil {
		return fmt.Errorf("%w: %w", ErrLateWrite, err)
	}
	return errCutOver
}

func (c cut) findLateWrite(ctx context.Context, i int) error {
	f := c.feeds[i]
	mark, err := f.awaitQuiet(ctx)
	_, writing := errors.AsType[*source.WritesError](err)
	if err != nil {
		mark, _ = f.findEnd(ctx) // the source may be gone by now
	}
	linked, stop := notify.Either(ctx, c.ctx)
	defer stop()
	read, _ := f.read.Await(linked, func(r reading) bool { return r.offset >= mark.Offset || mark.ID != f.link.Start().ID })
	switch {
	case read.lastWrite > c.offsets[i]:
		return fmt.Errorf("a client has just sent %s to %s", read.describeWrite(), f.master.Options.Addr)
	case writing && read.lastDelete > c.offsets[i]: // only the master's statistics tell a client's DEL from an expiry
		return err
	case writing && read.offset < mark.Offset: // the link has broken before those writes came
		return err
	}
	return nil
}
