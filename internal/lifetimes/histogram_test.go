package lifetimes

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func drawn(t *testing.T, s *Histogram) string {
	t.Helper()
	var b strings.Builder
	if err := s.Draw(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestDrawing(t *testing.T) {
	var s Histogram
	if s.Add("gone", -2); drawn(t, &s) != "No keys.\n" {
		t.Errorf("with no keys it draws %q", drawn(t, &s))
	}
	for pttl, keys := range map[int64]int{0: 1, second: 1, second + 1: 1, hour: 1500, math.MaxInt64: 1} {
		for range keys {
			s.Add("k", pttl)
		}
	}
	for key, keys := range map[string]int{"cart:7": 400, "é\x1b[2J:": 95, "plain": 1} {
		for range keys {
			s.Add(key, -1)
		}
	}
	want := `Keys by the time that they have left, of 2,000:
  up to 1 s          2    0.1%  █
  up to 10 s         1    0.1%  █
  up to 1 min        0    0.0%
  up to 10 min       0    0.0%
  up to 1 h      1,500   75.0%  ██████████████████████████████
  up to 6 h          0    0.0%
  up to 1 day        0    0.0%
  up to 7 days       0    0.0%
  up to 30 days      0    0.0%
  longer             1    0.1%  █
  no deadline      496   24.8%  ██████████

Keys with no deadline, by prefix:
  "cart:"      400   80.6%  ██████████████████████████████
  "é\x1b[2J:"   95   19.2%  ████████
  all others     1    0.2%  █
`
	if diff := cmp.Diff(want, drawn(t, &s)); diff != "" {
		t.Error(diff)
	}
}

func TestPrefixesStopAtIDs(t *testing.T) {
	var tree Prefixes
	for i := range 26 {
		for _, format := range []string{"app:session:%[1]d", "app:session:%[2]c", "app:cache:%[1]d:page", "user:%[2]c:cart", "v2:a:b:c:%[1]d"} {
			tree.Add(fmt.Sprintf(format, i, 'a'+i), Tally{Keys: 1})
		}
	}
	tree.Add("app:version", Tally{Keys: 1})
	const want = `[{"app:session:" 52} {"app:cache:" 26} {"user:" 26} {"v2:a:b:" 26} {"app:" 1}]`
	if got := fmt.Sprint(prefixRows(&tree)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestManyPrefixesAreBoundedAndStillCounted(t *testing.T) {
	var tree Prefixes
	for i := range 5000 {
		tree.Add(fmt.Sprint(i, ":x"), Tally{Keys: 1})
	}
	rows := prefixRows(&tree)
	if len(tree.root.parts) != maxFirstParts || len(rows) != shownPrefixes+1 || rows[shownPrefixes].keys != 5000-shownPrefixes {
		t.Errorf("it keeps %d prefixes, and shows %v", len(tree.root.parts), rows)
	}
}

func TestALimitOnPrefixesLosesNoKey(t *testing.T) {
	tree := Prefixes{Limit: 20}
	for i := range 26 {
		tree.Add(fmt.Sprintf("user:%c:cart", 'a'+i), Tally{Keys: 1, Bytes: 10}) // these turn out to be IDs, which frees their room
	}
	for i := range 100 {
		tree.Add(fmt.Sprint(i, ":x"), Tally{Keys: 1, Bytes: 1})
	}
	largest, others := tree.Largest(100, func(t Tally) int64 { return t.Bytes })
	if len(largest) != 20 || largest[0] != (Prefix{"user:", Tally{Keys: 26, Bytes: 260}}) || others != (Tally{Keys: 81, Bytes: 81}) {
		t.Errorf("it shows %v, and the others have %v", largest, others)
	}
}
