package command

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// fieldParts says which parts of a field a reply shows.
type fieldParts uint8

const (
	fieldName fieldParts = 1 << iota
	fieldValue
)

// room returns space for the parts of n fields.
func (p fieldParts) room(n int) []reply.Value {
	return make([]reply.Value, 0, n*bits.OnesCount8(uint8(p)))
}

func (p fieldParts) append(items []reply.Value, f keyspace.Field) []reply.Value {
	if p&fieldName != 0 {
		items = append(items, reply.Bulk(f.Name))
	}
	if p&fieldValue != 0 {
		items = append(items, reply.Bulk(f.Value))
	}
	return items
}

// hashList serves HKEYS, HVALS and HGETALL.
func hashList(parts fieldParts, aggregate func(...reply.Value) reply.Value) hashHandler {
	return func(_ *Tx, h keyspace.Hash, _ Args) reply.Value {
		var items []reply.Value
		for f := range h.All() {
			items = parts.append(items, f)
		}
		return aggregate(items...)
	}
}

func hscan(tx *Tx, args Args) reply.Value {
	h, cursor, options, err := beginScan(tx, args, tx.Hash, keyspace.TypeHash)
	if err != nil {
		return reply.Err(err)
	}
	parts := fieldName | fieldValue
	if options.noValues {
		parts = fieldName
	}
	var items []reply.Value
	next := h.Scan(cursor, options.count, func(f keyspace.Field) {
		if options.matches(f.Name) {
			items = parts.append(items, f)
		}
	})
	return tx.scanReply(next, items)
}

func hrandfield(tx *Tx, args Args) reply.Value {
	count, parts, err := parseSample(args[1:], "WITHVALUES")
	if err != nil {
		return reply.Err(err)
	}
	h, err := tx.Hash(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	n, at := h.Indexed()
	switch {
	case len(args) == 1 && n == 0:
		return reply.Null()
	case len(args) == 1:
		return reply.Bulk(at(tx.newRand().IntN(n)).Name)
	}
	if err := tx.limitRepeats(n, count, "fields"); err != nil {
		return reply.Err(err)
	}
	picks := sampleIndexes(tx.newRand(), n, count)
	items := parts.room(len(picks))
	for _, i := range picks {
		items = parts.append(items, at(i))
	}
	if parts&fieldValue != 0 {
		return reply.Pairs(items...)
	}
	return reply.Array(items...)
}

const errSamplePairRange replyError = "ERR value is out of range"

// parseSample reads "[count [option]]", where the option asks for values as well.
func parseSample(args Args, option string) (count int64, parts fieldParts, err error) {
	if len(args) == 0 {
		return 1, fieldName, nil
	}
	switch count, err = parseNegatable(args[0]); {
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

// limitRepeats refuses a negative count that is too large. Repeats are not bounded by the
// n elements to pick from: allow as many as HMGET could ask for.
func (tx *Tx) limitRepeats(n int, count int64, elements string) error {
	if n > 0 && -count > int64(tx.Limits.Args) {
		return fmt.Errorf("ERR value is out of range, a negative count may ask for at most %d %s", tx.Limits.Args, elements)
	}
	return nil
}

// sampleIndexes picks numbers below n: up to count different ones, or, if count is
// negative, -count that may repeat. Its work is in proportion to what it returns.
func sampleIndexes(rng *rand.Rand, n int, count int64) []int {
	if n == 0 {
		return nil
	}
	picks := make([]int, max(-count, min(count, int64(n))))
	// The first steps of a shuffle of 0 to n-1, which records only how far from its
	// own index the number in a place is.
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
