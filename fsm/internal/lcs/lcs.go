// Package lcs finds a longest common subsequence of two strings, and of several the one that Redis finds.
//
// The textbook method fills a table with L(i, j), the length for the first i bytes of one string and the first
// j of the other. Neighbouring cells differ by 0 or 1, so a bit for each cell is enough, and an addition
// of machine words computes 64 of them. That takes a thirty-second of the table's memory.
package lcs

import "math/bits"

// A Match is a stretch of the subsequence that is unbroken in both strings.
type Match struct {
	A, B   int // where it begins in each
	Length int
}

// Matches returns the stretches of a longest common subsequence, from the last to the first.
// It takes time and memory in proportion to [Words].
func Matches(a, b string) (matches []Match) {
	if a == "" || b == "" {
		return nil
	}
	needsLastOfB := fill(a, b)
	for i, j := len(a)-1, len(b)-1; i >= 0 && j >= 0; {
		length := 0
		for ; i >= 0 && j >= 0 && a[i] == b[j]; i, j = i-1, j-1 {
			length++
		}
		switch {
		case length > 0:
			matches = append(matches, Match{i + 1, j + 1, length})
		case needsLastOfB(i, j):
			i--
		default:
			j--
		}
	}
	return matches
}

// Words returns the size of the table for strings of those lengths, in words of 64 bits.
// [Matches] allocates up to three times that, besides its result.
func Words(a, b int) int { return min(a, b) * wordsIn(max(a, b)) }

func wordsIn(cells int) int { return (cells + 63) / 64 }

// fill computes the table. The function that it returns reports whether a[:i+1] has a longer subsequence
// in common with b[:j+1] than with b[:j].
//
// A row runs along the longer string, so that little of its last word is wasted.
func fill(a, b string) func(i, j int) bool {
	alongA := len(a) > len(b)
	long, short := b, a
	if alongA {
		long, short = a, b
	}
	width, places := wordsIn(len(long)), placesOf(short, long)
	table := make([]uint64, len(short)*width)

	// A bit of level is 1 where the current row is no higher than in the cell before. The carries of the
	// addition are 1 where it is higher than the row above.
	level := make([]uint64, width)
	for w := range level {
		level[w] = ^uint64(0)
	}
	for r := range len(short) {
		row, equal := table[r*width:][:width], places[short[r]]
		var sum, carry uint64
		for w, above := range level {
			matched := above & equal[w]
			sum, carry = bits.Add64(above, matched, carry)
			level[w] = sum | above&^matched
			if alongA {
				row[w] = matched | above&^sum
			} else {
				row[w] = ^level[w]
			}
		}
	}
	return func(i, j int) bool {
		if alongA {
			i, j = j, i
		}
		return table[i*width+j/64]>>(j%64)&1 != 0
	}
}

// placesOf returns, for each byte that occurs in short, the set of its positions in long.
func placesOf(short, long string) *[256][]uint64 {
	var places [256][]uint64
	for i := range len(short) {
		if places[short[i]] == nil {
			places[short[i]] = make([]uint64, wordsIn(len(long)))
		}
	}
	for i := range len(long) {
		if set := places[long[i]]; set != nil {
			set[i/64] |= 1 << (i % 64)
		}
	}
	return &places
}
