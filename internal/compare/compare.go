package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/internal/importer"
)

// Options say how to compare.
type Options struct {
	// Recheck is how long a suspect is looked at again, at the least.
	Recheck time.Duration
	// Tolerance is how far apart two deadlines may be if the source is Redis 6. Otherwise they must be equal.
	Tolerance time.Duration
}

// A comparison is one call of Run.
type comparison struct {
	plan     *importer.Plan
	rules    *rules
	sides    map[int]sides // by database
	suspects *rechecker
	report   *report

	sourceHasFeeds bool // as it is, or was, a replica of the target
}

// sides are one database on the source and on the target.
type sides struct{ source, target *importer.Database }

// Run compares the two sides of a plan. The result is valid as far as it got, even if it returns an error.
func Run(ctx context.Context, plan *importer.Plan, o Options, observer Observer) (Result, error) {
	target, err := plan.ExamineForReading(ctx)
	if err != nil {
		return Result{}, err
	}
	following := plan.NewFollowingReader(ctx)
	defer following.Close()
	c := &comparison{plan: plan, sides: map[int]sides{}, report: newReport(observer)}
	link, err := findLink(ctx, plan, following, c.report.warn)
	if err != nil {
		return Result{}, err
	}
	c.rules, c.sourceHasFeeds = &rules{source: plan.Source, target: target}, link.reversed
	if !plan.Source.IsTenure() {
		c.rules.withoutMemberDeadlines, c.rules.followed = link.reversed, link.followed
	}
	if plan.Source.HasRedis6() {
		c.rules.tolerance = o.Tolerance.Milliseconds()
		observer.Warn(fmt.Sprintf("the source is Redis 6, which has no exact deadlines: those within %v of each other count as equal", o.Tolerance))
	}
	c.suspects = &rechecker{rules: c.rules, sides: c.sides, link: link, report: c.report, patience: o.Recheck}
	err = c.run(ctx, target)
	result := c.report.finish()
	result.InStep = link.inStep
	if errors.Is(err, errTooMany) {
		result.Stopped, err = true, nil
	}
	return result, err
}

func (c *comparison) run(ctx context.Context, target *importer.Dataset) error {
	numbers := slices.Concat(c.plan.Source.Databases(), target.Databases())
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	for _, db := range numbers {
		from, err := c.plan.Source.Open(ctx, db)
		if err != nil {
			return err
		}
		defer from.Close()
		to, err := target.Open(ctx, db)
		if err != nil {
			return err
		}
		defer to.Close()
		c.sides[db] = sides{from, to}
	}
	if err := c.compareLibraries(ctx); err != nil {
		return err
	}
	for _, db := range numbers {
		if err := c.compareDatabase(ctx, db); err != nil {
			return fmt.Errorf("db %d: %w", db, err)
		}
	}
	if err := c.suspects.decideAll(ctx); err != nil {
		return err
	}
	return errors.Join(c.plan.Source.Confirm(ctx), target.Confirm(ctx))
}

func (c *comparison) compareDatabase(ctx context.Context, db int) error {
	both := c.sides[db]
	err := both.source.Scan(ctx, func(ctx context.Context, names []string) error { return c.compareKeys(ctx, db, names) })
	if err != nil {
		return err
	}
	return both.target.Scan(ctx, func(ctx context.Context, names []string) error {
		keys, err := both.source.Classify(ctx, names)
		if err != nil {
			return err
		}
		var surplus []string
		for _, k := range keys {
			if k.State() == importer.Absent || k.Type() == "" {
				surplus = append(surplus, k.Name())
			}
		}
		return c.compareKeys(ctx, db, surplus)
	})
}

// compareKeys takes the first look at some keys, and leaves what disagrees with the rechecker.
func (c *comparison) compareKeys(ctx context.Context, db int, names []string) error {
	var source, target []summary
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		source, err = c.rules.summarize(reading, c.sides[db].source, names, nil)
		return err
	})
	group.Go(func() (err error) {
		target, err = c.rules.summarize(reading, c.sides[db].target, names, nil)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	var suspects []*suspect
	var collections []string
	compared := 0
	for i, name := range names {
		key, s, t := keyID{db, name}, &source[i], &target[i]
		if c.setAside(key, s, t) {
			continue
		}
		compared++
		for _, a := range c.rules.disagreements(s, t) {
			if a == contents && s.HasNamedElements() {
				collections = append(collections, name)
			} else {
				suspects = append(suspects, &suspect{key: key, aspect: a})
			}
		}
	}
	c.report.compared(compared)
	if err := c.suspects.add(ctx, suspects); err != nil {
		return err
	}
	return c.compareElements(ctx, db, collections)
}

// setAside reports a key that cannot be compared, or that only Tenure can have, and returns whether it is one.
func (c *comparison) setAside(key keyID, s, t *summary) bool {
	onlyTarget := s.State() == importer.Absent
	switch {
	case onlyTarget && t.State() == importer.Absent:
	case s.Type() == "":
		c.report.unchecked(key, "the source's user may not read it")
	case t.Type() == "":
		c.report.unchecked(key, "the target's user may not read it")
	case t.IsProtected() && onlyTarget:
		c.report.expect(func(e *Expected) { e.Protected++ })
	case onlyTarget && !c.sourceHasFeeds && c.plan.IsFeed(key.db, key.name):
		c.report.expect(func(e *Expected) { e.Feeds++ })
	case s.kind() != t.kind():
		return false
	case s.State() == importer.Unreadable:
		c.report.unchecked(key, s.Reason())
	case t.State() == importer.Unreadable:
		c.report.unchecked(key, "on the target: "+t.Reason())
	default:
		if t.droppedDeadlines {
			c.report.expect(func(e *Expected) { e.MemberDeadlines++ })
		}
		return false
	}
	return true
}
