package command

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

const errSamplePairRange replyError = "ERR value is out of range"

// parseSample reads "[count [option]]", where the option asks for values as well.
func parseSample(args Args, option string) (count int64, parts fieldParts, err error) {
	if len(args) == 0 {
		return 1, fieldName, nil
	}
	count, err = parseNegatable(args[0])
	switch {
	case err != nil:
		return 0, 0, err
	case len(args) == 1:
		return count, fieldName, nil
	case len(args) > 2 || Keyword(args[1]) != option:
		return 0, 0, ErrSyntax
	case max(count, -count) > math.MaxInt64/2:
		return 0, 0, errSamplePairRange
	}
	return count, fieldName | fieldValue, nil
}

// sample picks elements for a read, as sampleIndexes does. With a negative count the size of the
// collection is no bound, so it allows as many picks as a command may have arguments.
func sample[M any](tx *Tx, open func(*rand.Rand, int) (int, keyspace.Sampler[M]), count int64, elements string) ([]M, error) {
	rng := tx.newRand()
	n, at := open(rng, int(max(count, -count)))
	if n > 0 && -count > int64(tx.Limits.Args) {
		return nil, fmt.Errorf("ERR value is out of range, a negative count may ask for at most %d %s", tx.Limits.Args, elements)
	}
	return sampleMembers(tx, rng, n, at, count), nil
}

// sampleMembers returns the members whose numbers sampleIndexes picks.
func sampleMembers[M any](tx *Tx, rng *rand.Rand, n int, at func(int) M, count int64) []M {
	if n > 0 {
		tx.Spend(keyspace.SeekWork.Times(int(max(-count, min(count, int64(n))))))
	}
	indexes := sampleIndexes(rng, n, count)
	picks := make([]M, len(indexes))
	for i, index := range indexes {
		picks[i] = at(index)
	}
	return picks
}

// sampleIndexes picks numbers below n: up to count different ones, or, if count is
// negative, -count that may repeat. Its work is in proportion to what it returns.
func sampleIndexes(rng *rand.Rand, n int, count int64) []int {
	if n == 0 {
		return nil
	}
	picks := make([]int, max(-count, min(count, int64(n))))
	// These are the first steps of a Fisher-Yates shuffle of 0 to n-1. Only the places that it has
	// changed are stored, each as the difference between its number and its index.
	offset := map[int]int{}
	for i := range picks {
		switch {
		case count < 0:
			picks[i] = rng.IntN(n)
		case len(picks) == n:
			picks[i] = i
		default:
			j := i + rng.IntN(n-i)
			picks[i], offset[j] = j+offset[j], i+offset[i]-j
		}
	}
	return picks
}
