package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/internal/importer"
	"github.com/tenuredb/tenure/internal/rdbload"
)

var (
	errPruneFile  = errors.New("--prune needs a running server as the source. To keep only the file's keys, run FLUSHALL on the target, and then import it")
	errFollowFile = errors.New("--follow needs a running server, as a file has no later writes. Import the file without --follow, or give the server's address")
)

// file copies an RDB file, once it has found all of it sound.
func (c *importCmd) file(ctx context.Context) error {
	in, err := c.openRDB(ctx)
	if err != nil {
		return unchanged(err)
	}
	defer in.Close()
	plan, err := c.examineForFile(ctx)
	if err == nil {
		err = checkNotFollowing(ctx, plan)
	}
	if err != nil {
		return unchanged(orInterrupted(ctx, err))
	}
	again := in
	var first io.Reader = in
	if in.size < 0 {
		again.File, err = rdbload.TempFile()
		if err != nil {
			return unchanged(err)
		}
		defer again.Close()
		first = io.TeeReader(in, again)
	}
	summary, err := checkRDB(ctx, plan, first, in.size)
	if err != nil {
		return unchanged(orInterrupted(ctx, fmt.Errorf("%s: %w", in.name, err)))
	}
	if err := plan.CheckPoliciesFor(summary); err != nil {
		return unchanged(err)
	}
	for _, warning := range plan.Warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	return copyRDB(ctx, plan, io.NewSectionReader(again, again.start, summary.Size), summary.Keys)
}

func (c *importCmd) examineForFile(ctx context.Context) (*importer.Plan, error) {
	to, err := c.Remote.options(ctx)
	if err != nil {
		return nil, err
	}
	if to.DB != 0 {
		return nil, errNumberedDatabase
	}
	if err := ping(ctx, to); err != nil {
		return nil, fmt.Errorf("the target: %w", err)
	}
	return importer.ExamineWithoutSource(ctx, *to)
}

// checkRDB reads a whole file, whose size is -1 if it is not known.
func checkRDB(ctx context.Context, plan *importer.Plan, file io.Reader, size int64) (importer.FileSummary, error) {
	if size == 0 {
		size = -1 // a bar cannot have a length of 0
	}
	bar := newProgress("checking", size, progressbar.OptionShowBytes(true))
	defer bar.Close()
	return untilInterrupted(ctx, func() (importer.FileSummary, error) { return plan.CheckFile(io.TeeReader(file, lenientWriter{bar})) })
}

// A lenientWriter ignores the errors of a progress bar, such as that of a file which has grown.
type lenientWriter struct{ to io.Writer }

func (w lenientWriter) Write(b []byte) (int, error) {
	_, _ = w.to.Write(b)
	return len(b), nil
}

func copyRDB(ctx context.Context, plan *importer.Plan, file io.Reader, keys int64) error {
	bar := newProgress("importing", max(1, keys), progressbar.OptionSetItsString("keys"))
	totals, err := plan.RunFile(ctx, file, importProgress{bar})
	_ = bar.Clear()
	printLibraries(totals.Libraries, totals.Refused)
	fmt.Printf("%d copied, %d expired, %d not copied\n", totals.Copied, totals.Vanished, totals.Skipped)
	if err != nil {
		return incomplete(ctx, err)
	}
	shortfalls := keyShortfalls(totals.Totals)
	if len(totals.Refused) > 0 {
		shortfalls = append(shortfalls, errLibrariesRefused(len(totals.Refused)))
	}
	return errors.Join(shortfalls...)
}
