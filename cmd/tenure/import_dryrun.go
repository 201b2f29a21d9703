package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/dryrun"
	"github.com/tenuredb/tenure/internal/importer"
)

// dryRun reports what the import that the other flags ask for would do.
func (c *importCmd) dryRun(ctx context.Context) error {
	measure := c.dryRunOfServer
	if c.Source.isFile() {
		measure = c.dryRunOfFile
	}
	report, err := measure(ctx)
	if err != nil {
		return unchanged(orInterrupted(ctx, c.Source.explainUnknownHost(err)))
	}
	printSizes(report)
	printCounts("unsupported types, with their keys", report.Unsupported)
	printCounts("commands that the source has run and Tenure lacks, with their calls", report.Lacking)
	if c.Prune {
		fmt.Printf("--prune would remove %d keys and %d libraries\n", report.PrunedKeys, report.PrunedLibraries)
	}
	for _, finding := range report.Findings {
		fmt.Println(finding)
	}
	for _, warning := range report.Warnings {
		fmt.Println("warning:", warning)
	}
	for _, problem := range report.Problems {
		fmt.Println("problem:", problem)
	}
	if len(report.Problems) > 0 {
		return errors.New("the import would not be whole. Nothing was written")
	}
	fmt.Println("Every key would be copied. Nothing was written.")
	return nil
}

func (c *importCmd) dryRunOfServer(ctx context.Context) (*dryrun.Report, error) {
	finder, layout, to, err := c.Source.findBoth(ctx, c.Remote)
	if err != nil {
		return nil, err
	}
	plan, err := importer.Examine(ctx, finder, layout, *to)
	if err != nil {
		return nil, err
	}
	printer := newKeyPrinter("measuring", plan.Source.Keys())
	defer printer.finish()
	return dryrun.OfServer(ctx, plan, dryrun.Options{From: finder.String(), Follow: c.Follow, Prune: c.Prune}, dryRunPrinter{printer})
}

func (c *importCmd) dryRunOfFile(ctx context.Context) (*dryrun.Report, error) {
	in, err := c.openRDB(ctx)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	plan, err := c.examineForFile(ctx)
	if err != nil {
		return nil, err
	}
	return untilInterrupted(ctx, func() (*dryrun.Report, error) {
		printer := newKeyPrinter("measuring", 0)
		defer printer.finish()
		report, err := dryrun.OfFile(ctx, plan, in, dryRunPrinter{printer})
		if _, ok := errors.AsType[*rdb.Error](err); ok {
			err = fmt.Errorf("%s: %w", in.name, err)
		}
		return report, err
	})
}

func printSizes(r *dryrun.Report) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	row := func(db, kind string, s dryrun.Size) {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%v\t%v\n", db, kind, s.Keys, s.Elements, byteSize(s.Bytes), byteSize(s.Counted))
	}
	fmt.Fprintln(table, "DB\tTYPE\tKEYS\tELEMENTS\tSIZE\tIN TENURE")
	byPlace := func(a, b dryrun.Group) int { return cmp.Or(cmp.Compare(a.DB, b.DB), cmp.Compare(a.Type, b.Type)) }
	for _, group := range slices.SortedFunc(maps.Keys(r.Sizes), byPlace) {
		row(fmt.Sprint(group.DB), group.Type, r.Sizes[group])
	}
	row("all", "", r.Total())
	table.Flush()

	if r.Libraries > 0 {
		fmt.Println("libraries of functions:", r.Libraries)
	}
	for _, share := range r.Shares {
		limit := share.Holder() + " has no maxmemory"
		if share.MaxMemory > 0 {
			limit = fmt.Sprintf("%s's maxmemory is %v", share.Holder(), byteSize(share.MaxMemory))
		}
		fmt.Printf("memory needed: %v (%d bytes) as maxmemory counts it; %s\n", byteSize(share.Counted), share.Counted, limit)
		fmt.Printf("RAM to give each node for that: %v\n", byteSize(share.NodeMemory))
	}
}

// printCounts prints a line of names with their counts, unless there are none.
func printCounts(what string, counts map[string]int64) {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		items = append(items, fmt.Sprintf("%s (%d)", name, counts[name]))
	}
	if len(items) > 0 {
		fmt.Printf("%s: %s\n", what, strings.Join(items, ", "))
	}
}

// dryRunPrinter is a dryrun.Observer.
type dryRunPrinter struct{ *keyPrinter }

func (p dryRunPrinter) Skipped(db int, key, reason string) {
	p.print("would not be copied", db, key, reason)
}

func (p dryRunPrinter) Omitted(db int, key, what string) { p.print("would be left out", db, key, what) }
