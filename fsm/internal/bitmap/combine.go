package bitmap

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/chunked"
)

// An Operation combines strings bit by bit. Each is named for the operation of BITOP.
type Operation uint8

// A bit of the result is 1 if it is 1 in:
const (
	And   Operation = iota // all sources
	Or                     // any source
	Xor                    // an odd number of sources
	Not                    // no source
	One                    // exactly one source
	Diff                   // the first source, and no other
	Diff1                  // another source, and not the first
	AndOr                  // the first source, and another
)

// A tally says, for 64 positions, in how many of the sources after the first the bit is 1.
type tally struct{ all, some, odd, several uint64 }

func (t *tally) add(bits uint64) {
	*t = tally{all: t.all & bits, some: t.some | bits, odd: t.odd ^ bits, several: t.several | t.some&bits}
}

func (op Operation) apply(first uint64, others *tally) uint64 {
	switch op {
	case And:
		return first & others.all
	case Or:
		return first | others.some
	case Xor:
		return first ^ others.odd
	case Not:
		return ^(first | others.some)
	case One:
		return (first ^ others.some) &^ others.several
	case Diff:
		return first &^ others.some
	case Diff1:
		return others.some &^ first
	default:
		return first & others.some
	}
}

// EnoughRepeats returns how often a source must be given to have the effect of n times. It is at most 3.
func EnoughRepeats(n int) int { return min(n, 2+n%2) }

// Combine applies op. The result is as long as the longest source, and the others count as
// padded with zeros. The work is in proportion to the sum of their lengths. meter also hears
// of the result's bytes, before any memory is taken for them.
func Combine(op Operation, first chunked.String, others []chunked.String, meter Meter) string {
	length := first.Len()
	for _, other := range others {
		length = max(length, other.Len())
	}
	meter(length)
	var result strings.Builder
	result.Grow(length)

	words := wordsIn(min(length, blockSize))
	buf, tallies, unfinished := make([]byte, 8*words), make([]tally, words), slices.Clone(others)
	for start := 0; start < length; start += blockSize {
		unfinished = slices.DeleteFunc(unfinished, func(s chunked.String) bool { return s.Len() <= start })
		covered := tallyBlock(tallies, buf, unfinished, start, meter)
		if len(unfinished) < len(others) {
			covered = 0
		}
		for i := covered; i < words; i++ {
			tallies[i].all = 0
		}
		meter(len(buf))
		read(buf, first, start)
		for i := range tallies {
			binary.LittleEndian.PutUint64(buf[8*i:], op.apply(binary.LittleEndian.Uint64(buf[8*i:]), &tallies[i]))
		}
		result.Write(buf[:min(len(buf), length-start)])
	}
	return result.String()
}

// tallyBlock fills tallies from the block at start, which each source must reach. It skips the words past
// the end of a source, and returns the number of words that all the sources have.
func tallyBlock(tallies []tally, buf []byte, sources []chunked.String, start int, meter Meter) (covered int) {
	for i := range tallies {
		tallies[i] = tally{all: ^uint64(0)}
	}
	covered = len(tallies)
	for _, source := range sources {
		words := min(len(tallies), wordsIn(source.Len()-start))
		covered = min(covered, words)
		meter(8 * words)
		read(buf[:8*words], source, start)
		for i := range tallies[:words] {
			tallies[i].add(binary.LittleEndian.Uint64(buf[8*i:]))
		}
	}
	return covered
}

func wordsIn(bytes int) int { return (bytes + 7) / 8 }
