package keyspace

import (
	"testing"

	"github.com/tenuredb/tenure/fsm/internal/colliding"
)

func countingCalls[T any](calls *int, less func(a, b T) bool) func(a, b T) bool {
	return func(a, b T) bool {
		*calls++
		return less(a, b)
	}
}

// The meter counts a search as one step, however many names it compares.
func TestMembersWithOneHashTakeFewComparisons(t *testing.T) {
	const names, mostForEach = 4096, 3 * 2 * 12 // three searches, each of at most twice the logarithm
	var inSet, inRanking int
	set := &largeSet{tree: newTree(countingCalls(&inSet, placedMember.before))}
	ranking := newLargeRanking()
	ranking.byPosition = newTree(countingCalls(&inRanking, placedScored.before))
	for i := range names {
		set.add(colliding.Name(i))
		ranking.put(Scored{colliding.Name(i), 1})
	}
	for i := range names {
		name := colliding.Name(i * 7919 % names)
		if _, ranked := ranking.get(name); !ranked || !set.has(name) {
			t.Fatalf("%q is missing", name)
		}
		set.drop(name)
		ranking.drop(name)
	}
	if max(inSet, inRanking) > names*mostForEach {
		t.Errorf("%d names took %d comparisons in a set, and %d in a sorted set", names, inSet, inRanking)
	}
}
