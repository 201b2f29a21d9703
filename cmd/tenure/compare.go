package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/internal/compare"
)

// maxKeyLines is how many lines about single keys a comparison or a dry run prints.
const maxKeyLines = 1000

type compareCmd struct {
	Source sourceFlags `embed:""`
	Remote remoteFlags `embed:""`

	Recheck   time.Duration `default:"2s" help:"How long to keep looking at what differed, in case it was only changing."`
	Tolerance time.Duration `default:"1s" help:"How far apart two deadlines may be if the source is Redis 6, which has no exact ones."`
}

func (c *compareCmd) Run(ctx context.Context) error {
	if c.Source.From == "" {
		return errors.New("missing flags: --from=URL")
	}
	if c.Source.isFile() {
		return errors.New("--from must be a running server. To compare with an RDB file, start a Redis on it")
	}
	if err := errors.Join(checkRange("recheck", c.Recheck, 0, time.Hour), checkRange("tolerance", c.Tolerance, 0, time.Hour)); err != nil {
		return err
	}
	plan, err := c.Source.examine(ctx, c.Remote)
	if err != nil {
		return orInterrupted(ctx, err)
	}
	printer := newKeyPrinter("comparing", plan.Source.Keys())
	for _, warning := range plan.Warnings {
		printer.Warn(warning)
	}
	result, err := compare.Run(ctx, plan, compare.Options{Recheck: c.Recheck, Tolerance: c.Tolerance}, comparePrinter{printer})
	printer.finish()
	if err != nil {
		return fmt.Errorf("%w\nThe comparison is incomplete", orInterrupted(ctx, err))
	}
	printComparison(result)
	return verdict(result)
}

func printComparison(r compare.Result) {
	for _, expected := range []struct {
		keys int64
		what string
	}{
		{r.Expected.Protected, "leases and ONCE records"},
		{r.Expected.Feeds, "expiry feeds"},
		{r.Expected.MemberDeadlines, "keys with deadlines on members, which were compared without those"},
	} {
		if expected.keys > 0 {
			fmt.Printf("only on the target, as expected: %s: %d\n", expected.what, expected.keys)
		}
	}
	if r.Stopped {
		return
	}
	fmt.Printf("%d keys compared: %d equal, %d different, %d kept changing", r.Compared, max(0, r.Compared-r.Different-r.Changing), r.Different, r.Changing)
	if r.Unchecked > 0 {
		fmt.Printf("; %d more not checked", r.Unchecked)
	}
	fmt.Println()
}

// verdict returns an error unless the comparison has shown the two sides to be equal. Keys that kept changing
// are no reason for one while one side replicates the other, as a busy key need never be equal on both at once.
func verdict(r compare.Result) error {
	var reasons []error
	note := func(applies bool, format string, args ...any) {
		if applies {
			reasons = append(reasons, fmt.Errorf(format, args...))
		}
	}
	note(r.Stopped, "more than %d keys differ, so the comparison was stopped", r.Different)
	note(r.Different > 0 && !r.Stopped, "%d of the keys differ", r.Different)
	note(r.DifferentLibraries > 0, "%d of the libraries differ", r.DifferentLibraries)
	note(r.Unchecked > 0, "could not check %d of the keys", r.Unchecked)
	note(r.LibrariesUnchecked, "could not check the libraries")
	note(r.Changing > 0 && !r.InStep, "could not check the %d keys that kept changing, and neither side is keeping up with the other's writes", r.Changing)
	return errors.Join(reasons...)
}

// A keyPrinter draws a progress bar, and prints up to maxKeyLines lines about keys.
type keyPrinter struct {
	importProgress
	lines int
}

func newKeyPrinter(what string, keys int64) *keyPrinter {
	return &keyPrinter{importProgress: importProgress{newProgress(what, max(1, keys), progressbar.OptionSetItsString("keys"))}}
}

func (p *keyPrinter) print(label string, db int, key, text string) {
	p.lines++
	if p.lines <= maxKeyLines {
		_ = p.bar.Clear()
		fmt.Printf("%s: db %d, key %s: %s\n", label, db, quoteKey(key), text)
	}
}

func (p *keyPrinter) Warn(text string) {
	_ = p.bar.Clear()
	fmt.Fprintln(os.Stderr, "warning:", text)
}

func (p *keyPrinter) finish() {
	_ = p.bar.Clear()
	if p.lines > maxKeyLines {
		fmt.Printf("... and %d more lines about keys\n", p.lines-maxKeyLines)
	}
}

// comparePrinter is a compare.Observer.
type comparePrinter struct{ *keyPrinter }

func (p comparePrinter) Differs(db int, key, how string) { p.print("differs", db, key, how) }
func (p comparePrinter) Unchecked(db int, key, reason string) {
	p.print("not checked", db, key, reason)
}

func (p comparePrinter) Unreplicated(db int, key, how string) {
	p.print("as on any replica of Redis", db, key, how)
}

func (p comparePrinter) Changing(db int, key string) {
	p.print("kept changing", db, key, "it never held still long enough to be compared whole")
}

func (p comparePrinter) LibraryDiffers(name, how string) {
	_ = p.bar.Clear()
	fmt.Printf("differs: library %s: %s\n", name, how)
}
