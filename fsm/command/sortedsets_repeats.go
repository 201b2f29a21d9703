package command

import (
	"fmt"
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// A union or an intersection may name one large key a million times.

// An operation may name each key freeRepeats times. Beyond that it may read maxReread members again in
// all, as memberCost counts them. These numbers decide whether a write applies, so old logs depend on
// them.
const (
	freeRepeats = 4
	maxReread   = 1_000_000
)

var errReread = fmt.Errorf("ERR keys that are named more than %d times may add at most %d members to the input", freeRepeats, maxReread)

// limitRepeats enforces those limits on an operation that aggregates scores. Such an operation cannot
// skip or merge the repeats of a key, as a sum of floats depends on every step.
func (op *zsetOp) limitRepeats(keys Args) error {
	if len(keys) <= freeRepeats {
		return nil
	}
	seen, lists, reread := map[string]int{}, map[string][]keyspace.Scored{}, 0
	for i, key := range keys {
		if op.sources[i].size == 0 {
			continue
		}
		seen[key]++
		if seen[key] <= freeRepeats {
			continue
		}
		if op.sources[i].size > maxReread {
			return errReread
		}
		if lists[key] == nil {
			lists[key] = slices.Collect(op.sources[i].All())
		}
		op.sources[i].scoreSource = listedSource{op.sources[i].scoreSource, lists[key]}
		for m := range op.sources[i].All() {
			reread += memberCost(m.Member)
			if reread > maxReread {
				return errReread
			}
		}
	}
	return nil
}

// A listedSource is a source whose members have been read into a list. Reading the key again would
// also pass its overdue members again, which the limit does not count.
type listedSource struct {
	scoreSource
	members []keyspace.Scored
}

func (s listedSource) All() iter.Seq[keyspace.Scored] { return slices.Values(s.members) }

// dropRepeats is for the operations that aggregate no scores. There, a key that is repeated after the
// first source changes nothing.
func (op *zsetOp) dropRepeats(keys Args) {
	seen, kept := map[string]bool{}, op.sources[:1]
	for i := 1; i < len(keys); i++ {
		if !seen[keys[i]] {
			seen[keys[i]], kept = true, append(kept, op.sources[i])
		}
	}
	op.sources = kept
}
