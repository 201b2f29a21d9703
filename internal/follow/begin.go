package follow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/source/psync"
)

// A new copy from a source that has kept less than one in so many of the keys looks like an accident.
const alarmingShrinkage = 10

var errNotEmpty = errors.New("the target is not empty, and following would delete all its keys and libraries. To allow that, add --prune")

func errOtherSource(from string) error {
	return fmt.Errorf("the target follows %s. To replace that copy, or if this is another address of the same source, add --prune", from)
}

func errCutOverFrom(from string) error {
	return fmt.Errorf("the target has been cut over from %s, and following that again would delete what clients have written since. "+
		"If you mean to, first run FLUSHALL and FUNCTION FLUSH on the target, or on each of its shards", from)
}

// checkTarget finds out where to go on, and whether the target would be refused, before the source is troubled.
func (a *attacher) checkTarget(ctx context.Context) error {
	if err := a.cluster.CheckStill(); err != nil {
		return targetError(err)
	}
	status, err := a.control.Status(ctx)
	if err != nil {
		return targetError(err)
	}
	// A supervisor that restarts the tool after a cut-over gives it the same flags, so --prune then means nothing.
	wasCutOver := status.WasCutOverFrom(a.finder.String())
	a.begin = target.BeginOptions{Force: a.Prune && !wasCutOver, Takeover: status.Mode == target.Following}
	if a.begin.Takeover {
		if status.From != a.finder.String() && !a.Prune {
			return errOtherSource(status.From)
		}
		if status.Failure != "" {
			a.Observer.Warn("everything will be copied again, because in an earlier run " + status.Failure)
		}
		a.phase.Store(inherited)
		a.positions = status.Sources
		return nil
	}
	a.earlier = status
	if a.begin.Force {
		return nil
	}
	contents, err := a.control.Contents(ctx)
	switch {
	case err != nil:
		return targetError(err)
	case contents == target.Contents{}:
		return nil
	case wasCutOver:
		return errCutOverFrom(a.finder.String())
	}
	return errNotEmpty
}

// takeCharge enters following mode, or takes it over, unless this run has done so. It reports whether the
// cluster's positions are still those that checkTarget read.
func (a *attacher) takeCharge(ctx context.Context) (samePositions bool, _ error) {
	if a.begun {
		return true, nil
	}
	status, err := a.control.Begin(ctx, a.run, a.finder.String(), a.begin)
	if err != nil && status.Mode == target.Following { // only some shards have begun
		a.phase.Store(inherited)
	}
	if errors.Is(err, target.ErrOvertaken) {
		a.phase.Store(untouched)
		return false, err
	}
	switch rediserr.KindOf(err) {
	case rediserr.None:
	case rediserr.NotEmpty:
		if a.Prune && !a.begin.Force {
			return false, errCutOverFrom(a.finder.String())
		}
		return false, errNotEmpty
	case rediserr.NotFollowing:
		a.phase.Store(untouched)
		return false, fmt.Errorf("%w any more, as it was cut over or aborted while this run was starting", ErrNotFollowing)
	case rediserr.OtherSource:
		return false, errOtherSource("another address")
	default:
		return false, targetError(err)
	}
	a.begun = true
	a.writer.Inherit(status)
	a.phase.Store(inCharge)
	samePositions = maps.Equal(a.positions, status.Sources)
	a.positions = status.Sources
	return samePositions, nil
}

// resume prepares for links that continue from their positions.
func (a *attacher) resume(ctx context.Context, at *attachment) error {
	samePositions, err := a.takeCharge(ctx)
	switch {
	case err != nil:
		return err
	case !samePositions:
		return errMovedOn
	}
	for _, f := range at.feeds {
		f.position = target.Position(f.link.Start())
		if !a.writer.Resume(f.master.Name, a.positions[f.master.Name], f.position) {
			return sourceError(fmt.Errorf("%w: %s has a new replication ID, and may lack writes that only some shards have", psync.ErrNeedsCopy, f.master.Options.Addr))
		}
		f.streaming.Store(true)
	}
	a.failedCopies = 0
	a.Observer.Say(fmt.Sprintf("Resuming from %s where the copy left off.", a.finder))
	return nil
}

// beginCopy empties the target, once a snapshot has begun to arrive.
func (a *attacher) beginCopy(ctx context.Context, at *attachment) error {
	a.failedCopies++ // until it has caught up
	if err := at.awaitSnapshot(); err != nil {
		return err
	}
	if slices.ContainsFunc(at.feeds, a.wasCutOverFrom) { // under another address
		a.begin.Force = false
	}
	keys, counted := at.countKeys()
	at.sourceKeys = keys
	if len(a.positions) > 0 {
		a.Observer.Warn("the source cannot continue where the copy left off, so the target is emptied and everything is copied again")
	}
	if counted && (a.begun || a.begin.Takeover) {
		if err := a.warnOfShrinkage(ctx, keys); err != nil {
			return err
		}
	}
	if _, err := a.takeCharge(ctx); err != nil {
		return err
	}
	a.positions = nil
	a.Observer.Say(fmt.Sprintf("Copying about %d keys from %s.", keys, a.finder))
	return a.writer.Restart(ctx, at.layout.Names())
}

// wasCutOverFrom reports whether the target was cut over from the very stream that a feed reads.
func (a *attacher) wasCutOverFrom(f *feed) bool {
	isSame := func(p target.Position) bool { return p.ID == f.link.Start().ID }
	return a.earlier.Mode == target.CutOver && slices.ContainsFunc(slices.Collect(maps.Values(a.earlier.Sources)), isSame)
}

// warnOfShrinkage gives the operator a moment to save a copy of which the source has lost nearly all.
func (a *attacher) warnOfShrinkage(ctx context.Context, sourceKeys int64) error {
	contents, err := a.control.Contents(ctx)
	if err != nil {
		return targetError(err)
	}
	if contents.Keys <= sourceKeys*alarmingShrinkage {
		return nil
	}
	a.Observer.Warn(fmt.Sprintf("THE SOURCE MAY HAVE LOST ITS DATA: it has %d keys, and the target has %d. "+
		"Like any replica, the target will now DELETE its keys, in %v. To keep them, press Ctrl-C, and run tenure import --abort",
		sourceKeys, contents.Keys, a.Grace))
	notify.Sleep(ctx, a.Grace)
	return ctx.Err()
}
