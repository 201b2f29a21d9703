package follow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/source"
)

const (
	// positionInterval is how often a position is stored that has moved without a write, as by a master's PING.
	positionInterval = 2 * time.Second
	membersInterval  = 10 * time.Second
)

// ErrTakenOver ends a run when another has begun.
var ErrTakenOver = errors.New("another run of tenure import --follow has taken over")

// errCutOver ends the parts of a run that has succeeded.
var errCutOver = errors.New("the cluster has been cut over")

// Options say how to follow.
type Options struct {
	// Prune allows a target that has keys or libraries of its own, or that follows another address.
	Prune bool
	// Grace is the time for which the operator may stop a new copy that would delete nearly all keys.
	Grace    time.Duration
	Observer Observer
}

// A Follower is one run.
type Follower struct {
	Options
	run     string
	finder  *source.Finder
	cluster *target.Cluster
	writer  *target.Writer

	attached notify.Value[*attachment] // nil while no link is sending
	phase    notify.Value[phase]
}

// A phase is what the cluster's mode is to a run.
type phase int

const (
	untouched   phase = iota // the cluster was not following when the run looked
	inherited                // it follows, but not yet by this run
	inCharge                 // it follows by this run
	cuttingOver              // it has been cut over, or may have been
)

// New returns a follower of a source.
func New(finder *source.Finder, cluster *target.Cluster, o Options) *Follower {
	run := rand.Text()
	return &Follower{Options: o, run: run, finder: finder, cluster: cluster, writer: cluster.NewWriter(run)}
}

// LeavesFollowing reports whether the cluster was in following mode when Run last knew.
func (f *Follower) LeavesFollowing() bool {
	phase := f.phase.Load()
	return phase == inherited || phase == inCharge
}

// Run follows the source. It returns nil only after a cut-over that has lost nothing, and [ErrUnknownOutcome] if it
// is stopped in the midst of one.
func (f *Follower) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return (&attacher{Follower: f}).keepAttached(ctx) })
	startAt := func(first phase, part func(context.Context) error) {
		group.Go(func() error {
			if _, err := f.phase.Await(ctx, func(p phase) bool { return p >= first }); err != nil {
				return nil //nolint:nilerr // the attacher tells why the run has ended
			}
			return part(ctx)
		})
	}
	startAt(inherited, f.watch)
	startAt(inherited, f.learnMembers)
	startAt(inCharge, f.write)
	startAt(inCharge, f.storePositions)

	err := cmp.Or(group.Wait(), context.Canceled)
	switch {
	case errors.Is(err, errCutOver):
		return nil
	case f.phase.Load() == cuttingOver && !errors.Is(err, ErrLateWrite) && !errors.Is(err, ErrShardsLeft):
		return fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	}
	return err
}

// write runs the writer, and explains why it has ended.
func (f *Follower) write(ctx context.Context) error {
	err := f.writer.Run(ctx)
	refusal, refused := errors.AsType[*target.RefusedError](err)
	switch kind := rediserr.KindOf(err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case kind == rediserr.NotFollowing: // the watcher finds out why
		<-ctx.Done()
		return nil
	case kind == rediserr.Diverged:
		return fmt.Errorf("the target: %w\nIts keys differ from the source's, so the next run will copy everything again", err)
	case refused && refusal.InStream:
		return stuckError{err}
	}
	return targetError(err)
}

// A stuckError is about a write in a source's stream that cannot be copied. A run that resumes would meet it again.
type stuckError struct{ cause error }

func (e stuckError) Unwrap() error { return e.cause }

func (e stuckError) Error() string {
	return e.cause.Error() + "\nNo later write to its keys has been applied. If you cannot raise a limit to let it pass, " +
		"remove the cause from the source, run tenure import --abort, and follow again with --prune"
}

func (f *Follower) storePositions(ctx context.Context) error {
	for notify.Sleep(ctx, positionInterval) {
		f.writer.StorePositions()
	}
	return nil
}

func (f *Follower) learnMembers(ctx context.Context) error {
	control := f.cluster.NewControl()
	defer control.Close()
	for notify.Sleep(ctx, membersInterval) {
		_ = control.LearnMembers(ctx) // the addresses that are known still serve
	}
	return nil
}
