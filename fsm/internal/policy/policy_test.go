package policy

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed of the property tests, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestTheLongestPrefixApplies(t *testing.T) {
	word := rapid.StringMatching("[abc]{0,4}")
	rapid.Check(t, func(t *rapid.T) {
		key, want := word.Draw(t, "key"), none
		var list []Policy
		for _, prefix := range slices.Sorted(slices.Values(rapid.SliceOfDistinct(word, rapid.ID).Draw(t, "prefixes"))) {
			if list = append(list, Policy{Prefix: prefix, MaxTTL: 1}); strings.HasPrefix(key, prefix) {
				want = new(list[len(list)-1])
			}
		}
		if book := newSet(list); *book.Of(key) != *want {
			t.Fatalf("got %+v, want %+v", book.Of(key), want)
		}
	})
}
