package dryrun

import (
	"fmt"
	"sync"

	"github.com/tenuredb/tenure/internal/importer"
)

// An Observer is told of a dry run's progress. Its methods are called one at a time.
type Observer interface {
	// Advanced reports that this many more keys have been measured.
	Advanced(keys int)
	// Skipped reports a key that would not be copied.
	Skipped(db int, key, reason string)
	// Omitted reports what the copy of a key would lack.
	Omitted(db int, key, what string)
}

// A Report says what an import would do.
type Report struct {
	// Sizes has the keys that would be copied.
	Sizes     map[Group]Size
	Libraries int
	// Unsupported counts the keys of each type that Tenure lacks, as far as the source names those.
	Unsupported map[string]int64
	// Skipped counts the keys that would not be copied, and Partial those whose copies would lack something.
	Skipped, Partial int64

	// Shares has one element for each shard of the target, or just one if that is not sharded.
	Shares []Share

	// Lacking has the number of calls of each command that the source has run, and that Tenure lacks.
	Lacking map[string]int64
	// PrunedKeys and PrunedLibraries count what --prune would remove.
	PrunedKeys      int64
	PrunedLibraries int

	// Findings are other facts that are as they should be, and Warnings those that may not be. Problems would
	// keep the import from being whole.
	Findings, Warnings, Problems []string
}

// A Share is what one shard would get.
type Share struct {
	Shard string // empty if the target is not sharded
	Size
	// MaxMemory is the shard's maxmemory, or 0 if it has none.
	MaxMemory int64
	// Kept is what its other keys count for. It is measured only if that decides whether the import fits.
	Kept int64
	// NodeMemory is the RAM that each of its nodes should have for the copied keys.
	NodeMemory int64
}

// Holder names the shard, or else the target, for use in a sentence.
func (s Share) Holder() string {
	if s.Shard == "" {
		return "the target"
	}
	return "shard " + s.Shard
}

// A Group is the keys of one type in one database.
type Group struct {
	DB   int
	Type string
}

// Total adds up the sizes.
func (r *Report) Total() (total Size) {
	for _, size := range r.Sizes {
		total = total.plus(size)
	}
	return total
}

func (r *Report) find(format string, args ...any) {
	r.Findings = append(r.Findings, fmt.Sprintf(format, args...))
}

func (r *Report) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (r *Report) fail(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

// A tally adds keys to a report, from several goroutines.
type tally struct {
	mu       sync.Mutex
	plan     *importer.Plan
	report   *Report
	observer Observer
}

func newTally(plan *importer.Plan, observer Observer) *tally {
	r := &Report{Sizes: map[Group]Size{}, Unsupported: map[string]int64{}, Lacking: map[string]int64{}}
	for _, name := range plan.ShardNames() {
		r.Shares = append(r.Shares, Share{Shard: name})
	}
	return &tally{plan: plan, report: r, observer: observer}
}

// add records a key that would be copied. omitted says what the copy would lack, if anything.
func (t *tally) add(db int, k measuredKey, omitted string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	group := Group{db, k.kind}
	t.report.Sizes[group] = t.report.Sizes[group].plus(k.size())
	share := &t.report.Shares[t.plan.ShardOf(k.name)]
	share.Size = share.plus(k.size())
	if omitted != "" {
		t.report.Partial++
		t.observer.Omitted(db, k.name, omitted)
	}
	t.observer.Advanced(1)
}

// keep records a key that only the target has.
func (t *tally) keep(k measuredKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.report.Shares[t.plan.ShardOf(k.name)].Kept += k.size().Counted
}

// skip records a key that would not be copied. unsupported is its type, if Tenure lacks that.
func (t *tally) skip(db int, key, reason, unsupported string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.report.Skipped++
	if unsupported != "" {
		t.report.Unsupported[unsupported]++
	}
	t.observer.Skipped(db, key, reason)
	t.observer.Advanced(1)
}

// finish adds the problems that the keys have shown.
func (t *tally) finish() *Report {
	r := t.report
	if r.Skipped > 0 {
		r.fail("%d of the keys would not be copied", r.Skipped)
	}
	if r.Partial > 0 {
		r.fail("%d of the keys would be copied only in part", r.Partial)
	}
	return r
}
