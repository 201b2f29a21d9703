package command

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

const (
	errSortByDenied  replyError = "ERR BY option of SORT denied due to insufficient ACL permissions."
	errSortGetDenied replyError = "ERR GET option of SORT denied due to insufficient ACL permissions."
)

// A sortQuery is what the options of SORT ask for.
type sortQuery struct {
	by          *sortPattern // nil if an element is its own weight
	unsorted    bool         // a BY had no star
	alpha, down bool

	offset, count int64 // a negative count is no limit
	get           []sortPattern

	stores      bool
	destination string
}

// parseSort reads the options. As in Redis, a pattern is refused unless the user may read every key.
func parseSort(args Args, mayStore bool, mayReadEveryKey func() bool) (q sortQuery, err error) {
	q.count = -1
	for i := 0; i < len(args) && err == nil; i++ {
		word, values := Keyword(args[i]), args[i+1:]
		switch {
		case word == "ASC" || word == "DESC":
			q.down = word == "DESC"
		case word == "ALPHA":
			q.alpha = true
		case len(values) == 0:
			err = ErrSyntax
		case word == "LIMIT" && len(values) >= 2:
			err = q.setLimit(values[0], values[1])
			i += 2
		case word == "STORE" && mayStore:
			q.stores, q.destination = true, values[0]
			i++
		case word == "BY":
			err = q.setWeights(parseSortPattern(values[0]), mayReadEveryKey)
			i++
		case word == "GET" && !mayReadEveryKey():
			err = errSortGetDenied
		case word == "GET":
			q.get = append(q.get, parseSortPattern(values[0]))
			i++
		default:
			err = ErrSyntax
		}
	}
	return q, err
}

func (q *sortQuery) setLimit(offset, count string) (err error) {
	q.offset, err = ParseInt(offset)
	if err == nil {
		q.count, err = ParseInt(count)
	}
	return err
}

func (q *sortQuery) setWeights(by sortPattern, mayReadEveryKey func() bool) error {
	switch {
	case !by.hasStar:
		q.unsorted = true
	case !mayReadEveryKey():
		return errSortByDenied
	default:
		q.by = &by
	}
	return nil
}

// limit returns the part of n elements that LIMIT leaves.
func (q *sortQuery) limit(n int) keyspace.Span {
	from := min(max(q.offset, 0), int64(n))
	count := int64(n) - from
	if q.count >= 0 {
		count = min(count, q.count)
	}
	return keyspace.Span{From: int(from), To: int(from + count)}
}

// mayReadEveryKey reports whether one of the user's selectors allows both the running command, which has
// args, and reading any key.
func (tx *Tx) mayReadEveryKey(args Args) bool {
	wider := *tx.spec
	wider.everyKey = acl.Read
	return Call{Spec: &wider, Args: slices.Concat([]string{wider.Name}, args)}.Denial(tx.Executor.User()) == nil
}
