package dryrun

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	follower "github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/importer"
)

// Options say which import is meant.
type Options struct {
	From          string // the source, as IMPORT STATUS would name it
	Follow, Prune bool
}

// A serverRun is one call of OfServer.
type serverRun struct {
	Options
	plan   *importer.Plan
	target *importer.Dataset
	tally  *tally
}

// OfServer reports what an import from a running source would do. It reads every key but the strings, of
// which it asks only the lengths.
func OfServer(ctx context.Context, plan *importer.Plan, o Options, observer Observer) (*Report, error) {
	target, err := plan.ExamineForReading(ctx)
	if err != nil {
		return nil, err
	}
	c, err := examineCluster(ctx, plan)
	if err != nil {
		return nil, err
	}
	var loads []writeLoad
	if o.Follow {
		loads, err = measureWrites(ctx, plan.Source)
		if err != nil {
			return nil, err
		}
	}
	run := &serverRun{o, plan, target, newTally(plan, observer)}
	for _, db := range plan.Source.Databases() {
		if err := run.measureDatabase(ctx, db); err != nil {
			return nil, fmt.Errorf("db %d: %w", db, err)
		}
	}
	r := run.tally.finish()
	if err := errors.Join(plan.Source.Confirm(ctx), run.checkLibraries(ctx, r), run.measureSurplus(ctx, !o.Follow && len(c.tightShards(r)) > 0, r)); err != nil {
		return nil, err
	}
	c.checkMemory(r)
	if err := plan.CheckNotCircular(); err != nil {
		r.fail("%v", err)
	}
	if o.Follow {
		err = run.checkFollowable(ctx, c.status, r)
	} else {
		run.checkScannable(c, r)
	}
	r.Warnings = append(r.Warnings, plan.Warnings...)
	if err != nil {
		return nil, err
	}
	return r, plan.Source.AskEach(ctx, func(master int, client *redis.Client) error {
		if err := addLackingCommands(ctx, client, r); err != nil || !o.Follow {
			return err
		}
		return errors.Join(checkPSYNC(ctx, client, r), checkBuffers(ctx, client, loads[master], r))
	})
}

func (run *serverRun) checkScannable(c cluster, r *Report) {
	c.checkWritable(r)
	if err := run.plan.CheckPolicies(); err != nil {
		r.fail("%v", err)
	}
	if err := run.plan.Source.CheckPrunable(); err != nil && run.Prune {
		r.fail("%v", err)
	}
}

func (run *serverRun) checkFollowable(ctx context.Context, status follower.Status, r *Report) error {
	libraries, err := run.plan.SurplusLibraries(ctx, nil)
	held := fmt.Sprintf("%d keys and %d libraries", run.target.Keys(), len(libraries))
	following := status.Mode == follower.Following
	if err := importer.CheckDatabases(run.plan.Source.Databases(), run.plan.IsSharded()); err != nil {
		r.fail("%v", err)
	}
	if run.plan.IsSharded() && !run.plan.Source.IsCluster() {
		r.warn("the target is sharded, and the source is not. A write across slots ends the run, unless it is DEL, UNLINK or MSET, and so does one outside database 0")
	}
	switch {
	case status.Mode == importer.ModeUnknown:
		r.fail("the target cannot follow: that needs cluster version 8, and a user with +import")
	case following && status.From == run.From:
		r.find("the target already follows this source, and --follow takes that run over")
	case following && !run.Prune:
		r.fail("the target follows %s. With --prune, --follow replaces that copy", status.From)
	case run.target.Keys() == 0 && len(libraries) == 0:
		r.find("the target is empty")
	case status.WasCutOverFrom(run.From):
		r.fail("the target has been cut over from this source, and has %s. To follow it again, first run FLUSHALL and FUNCTION FLUSH on the target, or on each of its shards", held)
	case run.Prune:
		r.warn("the target has %s, all of which --follow --prune deletes before it copies", held)
	default:
		r.fail("the target is not empty: it has %s. With --prune, --follow deletes them", held)
	}
	return err
}

func (run *serverRun) checkLibraries(ctx context.Context, r *Report) error {
	libraries, err := run.plan.Source.Libraries(ctx)
	switch {
	case errors.Is(err, importer.ErrLibrariesUnlisted) && run.Follow: // they come with the snapshot
		r.warn("%v", err)
		return nil
	case errors.Is(err, importer.ErrLibrariesUnlisted):
		r.fail("%v", err)
		return nil
	case err != nil:
		return err
	}
	r.Libraries = len(libraries)
	for _, name := range libraries.Names() {
		if err := run.plan.CheckStringLimits(name, len(libraries[name])); err != nil {
			r.fail("the library %s would not be copied: %v", name, err)
		}
	}
	if !run.Prune {
		return nil
	}
	surplus, err := run.plan.SurplusLibraries(ctx, libraries)
	r.PrunedLibraries = len(surplus)
	return err
}

// measureSurplus counts the keys that only the target has, if they are to be pruned. If sized is set, it also
// measures them. They take memory even with --prune, which removes them last.
func (run *serverRun) measureSurplus(ctx context.Context, sized bool, r *Report) error {
	if !run.Prune && !sized {
		return nil
	}
	var keys atomic.Int64
	unknown, err := run.plan.Surplus(ctx, func(ctx context.Context, _ int, target *importer.Database, names []string) error {
		keys.Add(int64(len(names)))
		if !sized {
			return nil
		}
		found, err := run.measure(ctx, target, names)
		for _, k := range found {
			run.tally.keep(k.measuredKey)
		}
		return err
	})
	if !run.Prune {
		return err
	}
	r.PrunedKeys = keys.Load()
	if unknown > 0 && !run.Follow {
		r.fail("--prune could not judge %d of the target's keys, as the user of one side may not access them", unknown)
	}
	return err
}
