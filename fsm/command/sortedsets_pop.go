package command

import (
	"cmp"
	"slices"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A scoreEnd is one end of a sorted set.
type scoreEnd bool

const lowest, highest scoreEnd = false, true

func parseScoreEnd(text string) (scoreEnd, error) {
	switch Keyword(text) {
	case "MIN":
		return lowest, nil
	case "MAX":
		return highest, nil
	default:
		return lowest, ErrSyntax
	}
}

// pop takes up to count members from the first of the keys that has any.
func (end scoreEnd) pop(tx *Tx, keys Args, count int) (key string, popped []keyspace.Scored, err error) {
	for _, key := range keys {
		z, err := tx.SortedSet(key)
		if err != nil {
			return "", nil, err
		}
		n := min(count, z.Len())
		if n == 0 {
			continue
		}
		ranks, span, event := z.Ranks(), keyspace.Span{To: n}, "zpopmin"
		if end == highest {
			span, event = keyspace.Span{From: ranks.Len() - n, To: ranks.Len()}, "zpopmax"
		}
		popped = ranks.Take(span, end == highest)
		tx.NotifyRemoval(events.SortedSet, event, key)
		return key, popped, nil
	}
	return "", nil, nil
}

// zpop serves ZPOPMIN and ZPOPMAX.
func (end scoreEnd) zpop(tx *Tx, args Args) reply.Value {
	count, err := parsePopCount(args[1:], ErrSyntax)
	if err != nil {
		return reply.Err(err)
	}
	_, popped, err := end.pop(tx, args[:1], count)
	if err != nil {
		return reply.Err(err)
	}
	pairs := scoredReply(slices.Values(popped), true)
	if len(args) == 1 {
		return reply.Array(pairs.Items...)
	}
	return pairs
}

// bzpop serves BZPOPMIN and BZPOPMAX.
func (end scoreEnd) bzpop(tx *Tx, args Args) reply.Value {
	keys, timeout := timeoutLast(args)
	if err := tx.checkTimeout(timeout); err != nil {
		return reply.Err(err)
	}
	key, popped, err := end.pop(tx, keys, 1)
	if err != nil || len(popped) == 0 {
		return errorOrNullArray(err)
	}
	return reply.Array(reply.Bulk(key), reply.Bulk(popped[0].Member), scoreReply(popped[0].Score))
}

func zmpop(tx *Tx, args Args) reply.Value  { return scoredMultiPop(tx, args, nil) }
func bzmpop(tx *Tx, args Args) reply.Value { return scoredMultiPop(tx, args[1:], args[:1]) }

func scoredMultiPop(tx *Tx, args, timeout Args) reply.Value {
	keys, end, count, err := parseMultiPop(args, parseScoreEnd)
	err = cmp.Or(err, tx.checkTimeout(timeout...))
	if err != nil {
		return reply.Err(err)
	}
	key, popped, err := end.pop(tx, keys, count)
	if err != nil || len(popped) == 0 {
		return errorOrNullArray(err)
	}
	// These pairs are nested in RESP2 as well.
	pairs := make([]reply.Value, len(popped))
	for i, m := range popped {
		pairs[i] = reply.Array(reply.Bulk(m.Member), scoreReply(m.Score))
	}
	return reply.Array(reply.Bulk(key), reply.Array(pairs...))
}

func errorOrNullArray(err error) reply.Value {
	if err != nil {
		return reply.Err(err)
	}
	return reply.NullArray()
}
