package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/replid"
	"github.com/tenuredb/tenure/internal/source"
	"github.com/tenuredb/tenure/internal/source/psync"
)

const (
	// The wait before another attempt to attach doubles from the first to the longest.
	firstBackoff   = 25 * time.Millisecond
	longestBackoff = 2 * time.Second
	// maxFailedCopies is how many copies in a row may lose their link before they have caught up.
	maxFailedCopies = 5
)

var (
	errMovedOn = errors.New("the earlier run has applied more meanwhile")
	errCircle  = errors.New("the source is the target, or a replica of it, and following it would empty both. " +
		"If it is a replica, run REPLICAOF NO ONE on it first")
)

// An attacher keeps a follower attached to its source.
type attacher struct {
	*Follower
	control *target.Control
	begin   target.BeginOptions // by what checkTarget has found
	earlier target.Status       // of the latest import, if that had ended
	begun   bool                // the cluster has accepted IMPORT BEGIN
	// positions is how far each master's stream has been given to the writer. It is empty if a copy is needed.
	positions    map[string]target.Position
	failedCopies int
}

// keepAttached attaches again after each failure that may pass.
func (a *attacher) keepAttached(ctx context.Context) error {
	a.control = a.cluster.NewControl()
	defer a.control.Close()
	if err := a.checkTarget(ctx); err != nil {
		return err
	}
	var reported string
	for backoff := firstBackoff; ; backoff = min(2*backoff, longestBackoff) {
		caughtUp, err := a.attach(ctx)
		// After a cut-over, the source may well be shut down or become a replica.
		phase, _ := a.phase.Await(ctx, func(p phase) bool { return p != cuttingOver })
		switch {
		case phase == cuttingOver:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case caughtUp:
			backoff, reported, a.failedCopies = firstBackoff, "", 0
		}
		if err := a.recoverFrom(err); err != nil {
			return err
		}
		if !errors.Is(err, errMovedOn) && err.Error() != reported {
			reported = err.Error()
			a.Observer.Warn(reported + ". Connecting again")
		}
		notify.Sleep(ctx, backoff)
	}
}

// recoverFrom prepares for another attempt, or returns the error that ends the run.
func (a *attacher) recoverFrom(err error) error {
	switch {
	case errors.Is(err, errMovedOn):
	case errors.Is(err, psync.ErrNeedsCopy):
		a.positions, a.failedCopies = nil, 0
	case !source.IsUnavailable(err):
		return err
	case a.failedCopies >= maxFailedCopies:
		return fmt.Errorf("%d copies in a row lost their link before they had caught up. The last time: %w\n"+
			"A source drops a replica that falls too far behind. Raise its client-output-buffer-limit for replicas, its repl-backlog-size "+
			"and its repl-timeout, or copy while it takes fewer writes", a.failedCopies, err)
	}
	return nil
}

// attach opens a link to each master, and follows until one fails.
func (a *attacher) attach(ctx context.Context) (caughtUp bool, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	layout, err := a.finder.Find(ctx)
	if err != nil {
		return false, sourceError(err)
	}
	at := &attachment{ctx: ctx, layout: layout, finder: a.finder}
	for _, master := range layout.Masters {
		at.feeds = append(at.feeds, &feed{master: master, writer: a.writer})
	}
	defer at.close()
	fullCopy, err := a.dial(ctx, at.feeds)
	switch {
	case err != nil:
	case fullCopy:
		err = a.beginCopy(ctx, at)
	default:
		err = a.resume(ctx, at)
	}
	if err != nil {
		return false, err
	}

	a.attached.Store(at)
	defer a.attached.Store(nil)
	err = at.run(a.Observer, a.cluster.UnitLimits())
	a.positions = at.positions()
	return at.caughtUp(), err
}

// dial opens the feeds' links. Either all continue from their positions, or all begin with a snapshot.
func (a *attacher) dial(ctx context.Context, feeds []*feed) (fullCopy bool, _ error) {
	positions := a.positions
	if len(positions) != len(feeds) || slices.ContainsFunc(feeds, func(f *feed) bool { return positions[f.master.Name].ID == "" }) {
		positions = nil
	}
	err := a.dialEach(ctx, feeds, positions)
	if err != nil || !slices.ContainsFunc(feeds, (*feed).isFullCopy) {
		return false, err
	}
	continuing := slices.DeleteFunc(slices.Clone(feeds), (*feed).isFullCopy)
	for _, f := range continuing {
		f.link.Close()
	}
	return true, a.dialEach(ctx, continuing, nil)
}

// dialEach dials all at once, as a master may wait for some seconds before it agrees to a full copy.
func (a *attacher) dialEach(ctx context.Context, feeds []*feed, positions map[string]target.Position) error {
	var group errgroup.Group
	for _, f := range feeds {
		group.Go(func() (err error) {
			f.link, err = psync.Dial(ctx, f.master, a.cluster.UnitLimits(), psync.Position(positions[f.master.Name]))
			switch {
			case err != nil:
				return sourceError(err)
			case a.cluster.HasID(func(id string) bool { return replid.IsOf(f.link.Start().ID, id) }):
				return errCircle
			}
			return nil
		})
	}
	return group.Wait()
}

func sourceError(err error) error { return fmt.Errorf("the source: %w", err) }
