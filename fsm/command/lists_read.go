package command

import (
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errListRank replyError = "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... " +
		"or use negative to start from the end of the list"
	errListCount  replyError = "ERR COUNT can't be negative"
	errListMaxLen replyError = "ERR MAXLEN can't be negative"
)

func llen(_ *Tx, l keyspace.List, _ Args) reply.Value { return reply.Int(l.Len()) }

// parseListIndex reads an index, which counts from the tail if it is negative.
func parseListIndex(text string, length int) (i int, inRange bool, err error) {
	n, err := ParseInt(text)
	if n < 0 {
		n += int64(length)
	}
	return int(n), 0 <= n && n < int64(length), err
}

func lindex(_ *Tx, l keyspace.List, args Args) reply.Value {
	if l.Len() == 0 {
		return reply.Null()
	}
	i, inRange, err := parseListIndex(args[1], l.Len())
	switch {
	case err != nil:
		return reply.Err(err)
	case inRange:
		return reply.Bulk(l.At(i))
	default:
		return reply.Null()
	}
}

// onListRange reads "key start stop", and passes on the indexes that exist: from, and
// those after it that are below to.
func onListRange(run func(tx *Tx, l keyspace.List, key string, from, to int) reply.Value) handler {
	return func(tx *Tx, args Args) reply.Value {
		start, err := ParseInt(args[1])
		if err != nil {
			return reply.Err(err)
		}
		stop, err := ParseInt(args[2])
		if err != nil {
			return reply.Err(err)
		}
		l, err := tx.List(args.Key())
		if err != nil {
			return reply.Err(err)
		}
		from, to := indexRange(start, stop, l.Len())
		return run(tx, l, args.Key(), from, to)
	}
}

// indexRange clips an inclusive range, whose negative bounds count from the end, to a
// length. It returns a half-open one.
func indexRange(start, stop int64, length int) (from, to int) {
	n := int64(length)
	if start < 0 {
		start = max(start+n, 0)
	}
	if stop < 0 {
		stop += n
	}
	stop = min(stop, n-1)
	if start > stop {
		return 0, 0
	}
	return int(start), int(stop + 1)
}

func lrange(tx *Tx, l keyspace.List, _ string, from, to int) reply.Value {
	items := tx.newItems(to - from)
	for element := range l.Walk(from, keyspace.Tail) {
		if len(items) == to-from {
			break
		}
		items = append(items, reply.Bulk(element))
	}
	return reply.Array(items...)
}

// A listSearch holds the options of LPOS.
type listSearch struct {
	rank    int64 // of the first match to report; negative to search from the tail
	count   int   // matches to report; 0 for all
	maxLen  int   // elements to examine; 0 for all
	counted bool  // COUNT was given
}

func parseListSearch(args Args) (s listSearch, err error) {
	s = listSearch{rank: 1, count: 1}
	for ; len(args) > 0 && err == nil; args = args[2:] {
		if len(args) == 1 {
			return s, ErrSyntax
		}
		switch Keyword(args[0]) {
		case "RANK":
			s.rank, err = parseNegatable(args[1])
			if err == nil && s.rank == 0 {
				err = errListRank
			}
		case "COUNT":
			s.counted = true
			s.count, err = parseAtLeast(args[1], 0, errListCount)
		case "MAXLEN":
			s.maxLen, err = parseAtLeast(args[1], 0, errListMaxLen)
		default:
			err = ErrSyntax
		}
	}
	return s, err
}

// in returns the indexes at which the search finds element.
func (s listSearch) in(l keyspace.List, element string) (found []int) {
	from, rank, examined := keyspace.Head, s.rank, 0
	if rank < 0 {
		from, rank = keyspace.Tail, -rank
	}
	for i, stored := range l.From(from) {
		if l.Equal(stored, element) {
			rank--
			if rank <= 0 {
				found = append(found, i)
			}
		}
		examined++
		if examined == s.maxLen || s.count > 0 && len(found) == s.count {
			break
		}
	}
	return found
}

func lpos(tx *Tx, args Args) reply.Value {
	search, err := parseListSearch(args[2:])
	if err != nil {
		return reply.Err(err)
	}
	l, err := tx.List(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	found := search.in(l, args[1])
	items := tx.newItems(len(found))
	for _, i := range found {
		items = append(items, reply.Int(i))
	}
	switch {
	case search.counted:
		return reply.Array(items...)
	case len(items) == 0:
		return reply.Null()
	default:
		return items[0]
	}
}
