package main

import (
	"context"
	"fmt"
	"os"

	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/internal/importer"
)

// scan copies a running server by ordinary commands.
func (c *importCmd) scan(ctx context.Context) error {
	from, to, err := c.Source.connectBoth(ctx, c.Remote)
	if err != nil {
		return orInterrupted(ctx, err)
	}
	plan, err := importer.Prepare(ctx, *from, *to)
	if err != nil {
		return orInterrupted(ctx, err)
	}
	for _, warning := range plan.Warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	refused, err := importLibraries(ctx, plan)
	if err != nil {
		return orInterrupted(ctx, err)
	}
	bar := newProgress("importing", max(1, plan.Keys), progressbar.OptionSetItsString("keys"))
	totals, err := plan.Run(ctx, importProgress{bar})
	_ = bar.Clear()
	fmt.Printf("%d copied, %d expired or deleted meanwhile, %d not copied\n", totals.Copied, totals.Vanished, totals.Skipped)
	switch {
	case err != nil:
		return fmt.Errorf("%w\nThe import is incomplete, but no key is half copied. It is safe to run it again", orInterrupted(ctx, err))
	case totals.Skipped > 0:
		return fmt.Errorf("could not copy %d of the keys", totals.Skipped)
	case refused > 0:
		return fmt.Errorf("could not copy %d of the libraries", refused)
	}
	return nil
}

// importLibraries copies the libraries of functions, says what became of them, and counts those that were refused.
func importLibraries(ctx context.Context, plan *importer.Plan) (int, error) {
	copied, refused, err := plan.CopyLibraries(ctx)
	for _, library := range refused {
		fmt.Printf("not copied: library %s: %s\n", library.Name, library.Reason)
	}
	if copied+len(refused) > 0 {
		fmt.Printf("libraries of functions: %d copied, %d not copied\n", copied, len(refused))
	}
	return len(refused), err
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
	fmt.Fprintf(os.Stderr, "warning: db %d, key %s: %s\n", db, quoteKey(key), what)
}

func quoteKey(key string) string {
	const longestName = 1024
	name := fmt.Sprintf("%q", key[:min(len(key), longestName)])
	if len(key) > longestName {
		name += fmt.Sprintf("... (%d bytes)", len(key))
	}
	return name
}
