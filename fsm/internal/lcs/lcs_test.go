package lcs

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// textbook fills the whole table. On its way back it drops a byte of a only if that is strictly better.
func textbook(a, b string) (matches []Match) {
	table := make([][]int, len(a)+1)
	for i := range table {
		table[i] = make([]int, len(b)+1)
		for j := 1; i > 0 && j <= len(b); j++ {
			table[i][j] = max(table[i-1][j], table[i][j-1])
			if a[i-1] == b[j-1] {
				table[i][j] = table[i-1][j-1] + 1
			}
		}
	}
	for i, j := len(a), len(b); i > 0 && j > 0; {
		switch last := len(matches) - 1; {
		case a[i-1] == b[j-1] && last >= 0 && matches[last].A == i && matches[last].B == j:
			i, j = i-1, j-1
			matches[last] = Match{i, j, matches[last].Length + 1}
		case a[i-1] == b[j-1]:
			i, j = i-1, j-1
			matches = append(matches, Match{i, j, 1})
		case table[i-1][j] > table[i][j-1]:
			i--
		default:
			j--
		}
	}
	return matches
}

func TestMatchesAreThoseOfTheTextbook(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 1500 {
		letters := 1 + rng.IntN(1<<rng.IntN(9))
		text := func() string {
			bytes := make([]byte, rng.IntN([]int{5, 70, 260}[rng.IntN(3)]))
			for i := range bytes {
				bytes[i] = byte(rng.IntN(letters))
			}
			return string(bytes)
		}
		a, b := text(), text()
		if got, want := Matches(a, b), textbook(a, b); !slices.Equal(got, want) {
			t.Fatalf("%q and %q: got %v, want %v", a, b, got, want)
		}
	}
}
