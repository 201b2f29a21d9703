package keyspace

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestByRankSorts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranks := rapid.SliceOf(rapid.Int64Range(-20, 20)).Draw(t, "ranks")
		var candidates []Candidate
		for _, rank := range ranks {
			candidates = append(candidates, Candidate{Rank: rank})
		}
		var got []int64
		for c := range ByRank(candidates) {
			got = append(got, c.Rank)
		}
		if slices.Sort(ranks); !slices.Equal(got, ranks) {
			t.Fatalf("got %v", got)
		}
	})
}
