package command

import (
	"fmt"
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// A blend may name one large key a million times.

// Beyond freeMentions of each key, a blend may go through maxReread members again, as
// memberCost counts them. They decide whether a write applies, so old logs depend on them.
const (
	freeMentions = 4
	maxReread    = 1_000_000
)

var errReread = fmt.Errorf("ERR keys that are named more than %d times may add at most %d members to the input", freeMentions, maxReread)

// limitMentions is for a blend that aggregates scores. It cannot skip or merge the mentions
// of a key, as a sum of floats depends on every step.
func (b *blend) limitMentions(keys Args) error {
	if len(keys) <= freeMentions {
		return nil
	}
	mentions, lists, reread := map[string]int{}, map[string][]keyspace.Scored{}, 0
	for i, key := range keys {
		if b.sources[i].size == 0 {
			continue
		}
		mentions[key]++
		if mentions[key] <= freeMentions {
			continue
		}
		if b.sources[i].size > maxReread {
			return errReread
		}
		if lists[key] == nil {
			lists[key] = slices.Collect(b.sources[i].All())
		}
		b.sources[i].scoreSource = listedSource{b.sources[i].scoreSource, lists[key]}
		for m := range b.sources[i].All() {
			reread += memberCost(m.Member)
			if reread > maxReread {
				return errReread
			}
		}
	}
	return nil
}

// A listedSource has been read once and for all. To read the key again would also be to pass
// its overdue members again, which the limit does not count.
type listedSource struct {
	scoreSource
	members []keyspace.Scored
}

func (s listedSource) All() iter.Seq[keyspace.Scored] { return slices.Values(s.members) }

// dropMentions is for the other blends, in which a key that is repeated after the first
// source changes nothing.
func (b *blend) dropMentions(keys Args) {
	seen, kept := map[string]bool{}, b.sources[:1]
	for i := 1; i < len(keys); i++ {
		if !seen[keys[i]] {
			seen[keys[i]], kept = true, append(kept, b.sources[i])
		}
	}
	b.sources = kept
}
