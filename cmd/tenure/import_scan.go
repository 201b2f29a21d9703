package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/internal/importer"
)

// examine finds and examines the source's masters and the target.
func (f sourceFlags) examine(ctx context.Context, remote remoteFlags) (*importer.Plan, error) {
	finder, layout, to, err := f.findBoth(ctx, remote)
	if err != nil {
		return nil, err
	}
	return importer.Examine(ctx, finder, layout, *to)
}

// scan copies a running server by ordinary commands.
func (c *importCmd) scan(ctx context.Context) error {
	plan, err := c.Source.examine(ctx, c.Remote)
	if err == nil {
		err = c.checkScannable(ctx, plan)
	}
	if err == nil {
		err = printWarnings(ctx, plan)
	}
	if err != nil {
		return orInterrupted(ctx, err)
	}
	var shortfalls []error // these do not stop the import
	refused, err := c.importLibraries(ctx, plan)
	switch {
	case errors.Is(err, importer.ErrLibrariesUnlisted):
		shortfalls = append(shortfalls, fmt.Errorf("could not copy the libraries: %w", err))
	case err != nil:
		return orInterrupted(ctx, err)
	case refused > 0:
		shortfalls = append(shortfalls, errLibrariesRefused(refused))
	}

	bar := newProgress("importing", max(1, plan.Source.Keys()), progressbar.OptionSetItsString("keys"))
	totals, err := plan.Run(ctx, importProgress{bar})
	_ = bar.Clear()
	fmt.Printf("%d copied, %d expired or deleted meanwhile, %d not copied\n", totals.Copied, totals.Vanished, totals.Skipped)
	if err != nil {
		return incomplete(ctx, err)
	}
	shortfalls = append(shortfalls, keyShortfalls(totals)...)
	if c.Prune {
		shortfalls = append(shortfalls, prune(ctx, plan))
	}
	return errors.Join(shortfalls...)
}

// incomplete explains an error that has stopped an import.
func incomplete(ctx context.Context, err error) error {
	return fmt.Errorf("%w\nThe import is incomplete, but no key is half copied. It is safe to run it again", orInterrupted(ctx, err))
}

// keyShortfalls returns an error for each way in which an import that ran to its end left data out.
func keyShortfalls(totals importer.Totals) (shortfalls []error) {
	if totals.Skipped > 0 {
		shortfalls = append(shortfalls, fmt.Errorf("could not copy %d of the keys", totals.Skipped))
	}
	if totals.Partial > 0 {
		shortfalls = append(shortfalls, fmt.Errorf("copied %d of the keys only in part", totals.Partial))
	}
	return shortfalls
}

func errLibrariesRefused(count int) error {
	return fmt.Errorf("could not copy %d of the libraries", count)
}

// checkScannable fails if the import must not begin.
func (c *importCmd) checkScannable(ctx context.Context, plan *importer.Plan) error {
	err := cmp.Or(checkNotFollowing(ctx, plan), plan.CheckNotCircular())
	switch {
	case err != nil:
		return err
	case c.Prune:
		return errors.Join(plan.Source.CheckPrunable(), plan.CheckPolicies())
	}
	return plan.CheckPolicies()
}

func checkNotFollowing(ctx context.Context, plan *importer.Plan) error {
	status, err := plan.ReadFollowing(ctx)
	if err == nil && status.AnyShardFollows() {
		return fmt.Errorf("the cluster is following %s, and takes no other writes. Go on with --follow, or end that with --cut-over or --abort", status.From)
	}
	return err
}

// printWarnings prints those of the plan, and names the source's databases whose keys will be renewed by being read.
func printWarnings(ctx context.Context, plan *importer.Plan) error {
	for _, warning := range plan.Warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	renewals, err := plan.Source.Renewals(ctx)
	for _, warning := range renewals {
		fmt.Fprintln(os.Stderr, "warning: the source's", warning)
	}
	return err
}

// importLibraries copies the libraries of functions, says what became of them, and counts those that were refused.
// It prunes first, because a function that has moved to another library cannot be in both.
func (c *importCmd) importLibraries(ctx context.Context, plan *importer.Plan) (int, error) {
	libraries, err := plan.Source.Libraries(ctx)
	if err != nil {
		return 0, err
	}
	if c.Prune {
		removed, err := plan.PruneLibraries(ctx, libraries)
		if removed > 0 {
			fmt.Printf("libraries of functions: %d pruned\n", removed)
		}
		if err != nil {
			return 0, err
		}
	}
	copied, refused, err := plan.CopyLibraries(ctx, libraries)
	printLibraries(copied, refused)
	return len(refused), err
}

func printLibraries(copied int, refused []importer.RefusedLibrary) {
	for _, library := range refused {
		fmt.Printf("not copied: library %s: %s\n", library.Name, library.Reason)
	}
	if copied+len(refused) > 0 {
		fmt.Printf("libraries of functions: %d copied, %d not copied\n", copied, len(refused))
	}
}

// prune removes the keys that the source does not have. It follows the copy, so that it also finds those
// that expired on the source before their turn came.
func prune(ctx context.Context, plan *importer.Plan) error {
	removed, unknown, err := plan.Prune(ctx)
	fmt.Printf("%d pruned\n", removed)
	switch {
	case err != nil:
		return fmt.Errorf("%w\nThe pruning is incomplete. It is safe to run the import again", orInterrupted(ctx, err))
	case unknown > 0:
		return fmt.Errorf("kept %d of the target's keys unchecked, as the user of one side may not access them", unknown)
	}
	return nil
}

// importProgress is an importer.Observer that draws a progress bar. It ignores failures to draw.
type importProgress struct{ bar *progressbar.ProgressBar }

func (p importProgress) Advanced(keys int) {
	// The source may have grown since it was counted. A bar that reaches its end disappears for good,
	// so the end is kept ahead.
	done := p.bar.State().CurrentNum + int64(keys)
	if done >= p.bar.GetMax64() {
		p.bar.ChangeMax64(done + 1)
	}
	_ = p.bar.Add(keys)
}

func (p importProgress) Skipped(db int, key, reason string) {
	_ = p.bar.Clear()
	fmt.Printf("not copied: db %d, key %s: %s\n", db, quoteKey(key), reason)
}

func (p importProgress) Omitted(db int, key, what string) {
	_ = p.bar.Clear()
	fmt.Printf("left out: db %d, key %s: %s\n", db, quoteKey(key), what)
}

func quoteKey(key string) string {
	const longestName = 1024
	name := fmt.Sprintf("%q", key[:min(len(key), longestName)])
	if len(key) > longestName {
		name += fmt.Sprintf("... (%d bytes)", len(key))
	}
	return name
}
