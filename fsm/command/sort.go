package command

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

const (
	sortSyntax = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA]"

	errSortWeight replyError = "ERR One or more scores can't be converted into double"
)

var (
	sortCategories = []string{"set", "sortedset", "list", "dangerous"}
	sortStore      = &Destination{From: 2, Keywords: []string{"STORE"}, others: map[string]int{"BY": 1, "GET": 1, "LIMIT": 2}}
)

var sortCommands = []Spec{
	{
		Name: "sort", Arity: -2, Flags: Write | DenyOOM, Keys: Keys{First: 1, Last: 1, Step: 1, Destination: sortStore}, needs: copies,
		Group: GroupGeneric, Categories: sortCategories, outsideGroupCategory: true, Since: versions.Caching, cost: bySorting, onShard: sortOnShard, run: sortCommand,
		Syntax:  sortSyntax + " [STORE destination]",
		Summary: "Sorts a list, a set or a sorted set, by its elements or by other keys, and may store the result as a list.",
	},
	{
		Name: "sort_ro", Arity: -2, Flags: ReadOnly, Keys: Keys{First: 1, Last: 1, Step: 1, Destination: &Destination{}},
		Group: GroupGeneric, Categories: sortCategories, outsideGroupCategory: true, Since: versions.Caching, cost: bySorting, onShard: sortOnShard, run: sortCommand,
		Syntax: sortSyntax, Summary: "Does what SORT does without STORE. It is a read, so only one node does the work.",
	},
}

func sortCommand(tx *Tx, args Args) reply.Value {
	q, err := parseSort(args[1:], tx.spec.Is(Write), sync.OnceValue(func() bool { return tx.mayReadEveryKey(args) }))
	if err != nil {
		return reply.Err(err)
	}
	if q.stores && tx.IsFeed(tx.Selected(), q.destination) {
		return reply.Err(store.ErrFeedType)
	}
	lookups := newSortLookups(tx)
	elements, err := q.elements(tx, lookups, args.Key())
	if err != nil {
		return reply.Err(err)
	}
	if q.stores {
		return q.store(tx, lookups, elements)
	}
	items := tx.newItems(len(elements))
	err = lookups.getAll(q.get, elements, func(value chunked.String, found bool) {
		if found {
			items = append(items, value.Reply())
		} else {
			items = append(items, reply.Null())
		}
	})
	if err != nil {
		return reply.Err(err)
	}
	return reply.Array(items...)
}

// store makes the result a list, in which a missing value is an empty string.
func (q *sortQuery) store(tx *Tx, lookups *sortLookups, elements []string) reply.Value {
	var values []string
	err := lookups.getAll(q.get, elements, func(value chunked.String, _ bool) {
		tx.Spend(keyspace.StepWork + keyspace.CopyWork(value.Len()))
		values = append(values, value.String())
	})
	if err != nil {
		return reply.Err(err)
	}
	return tx.storeResultAs("sortstore", q.destination, keyspace.TypeList, events.List, len(values), func() {
		target, _ := tx.List(q.destination) // no key, so no wrong type
		target.Push(keyspace.Tail, values...)
	})
}

// elements returns those of a key that are within the LIMIT, in their final order.
func (q *sortQuery) elements(tx *Tx, lookups *sortLookups, key string) ([]string, error) {
	source, err := openSortSource(tx, key)
	switch {
	case err != nil:
		return nil, err
	case q.unsorted:
		span := q.limit(source.len)
		tx.Spend(keyspace.StepWork.Times(span.Len()))
		return collectUpTo(source.from(span.From, q.down), span.Len()), nil
	}
	tx.Spend(keyspace.StepWork.Times(source.len))
	ranked := make([]sortItem, 0, source.len)
	for element := range source.from(0, false) {
		item, err := q.weigh(tx, lookups, element)
		if err != nil {
			return nil, err
		}
		item.index = len(ranked)
		ranked = append(ranked, item)
	}
	slices.SortFunc(ranked, func(a, b sortItem) int {
		tx.Spend(comparingWork(a.text, b.text))
		order := cmp.Or(cmp.Compare(a.score, b.score), strings.Compare(a.text, b.text))
		if q.down {
			order = -order
		}
		return cmp.Or(order, a.index-b.index)
	})
	span := q.limit(len(ranked))
	elements := make([]string, span.Len())
	for i := range elements {
		elements[i] = ranked[span.From+i].element
	}
	return elements, nil
}

// A sortItem is an element with what decides its place: first score, then text, and then index.
type sortItem struct {
	element string
	score   float64
	text    string
	index   int // in the source
}

// weigh finds what an element is sorted by. A missing weight is 0, or with ALPHA comes before any text.
func (q *sortQuery) weigh(tx *Tx, lookups *sortLookups, element string) (sortItem, error) {
	weight, found := element, true
	if q.by != nil {
		value, ok, err := lookups.find(*q.by, element)
		if err != nil {
			return sortItem{}, err
		}
		weight, found = value.String(), ok
	}
	switch {
	case q.alpha && found:
		return sortItem{element: element, text: weight}, nil
	case q.alpha:
		return sortItem{element: element, score: -1}, nil
	case !found:
		return sortItem{element: element, text: element}, nil
	}
	tx.Spend(keyspace.StepWork + parseByteWork.Times(len(weight)))
	score, ok := number.ParseDouble(weight)
	if !ok {
		return sortItem{}, errSortWeight
	}
	return sortItem{element: element, score: score, text: element}, nil
}

// A sortSource is a collection in its own order. That of a set is by the bytes of its members, so
// that it does not depend on how the set is stored.
type sortSource struct {
	len int
	// from yields the elements after the first so many, from the last if down.
	from func(skip int, down bool) iter.Seq[string]
}

func openSortSource(tx *Tx, key string) (sortSource, error) {
	if l, err := tx.List(key); err == nil {
		return sortSource{l.Len(), func(skip int, down bool) iter.Seq[string] {
			if down {
				return l.Walk(l.Len()-1-skip, keyspace.Head)
			}
			return l.Walk(skip, keyspace.Tail)
		}}, nil
	}
	if z, err := tx.SortedSet(key); err == nil {
		return rankedSource(z.Ranks()), nil
	}
	s, err := tx.Set(key)
	if err != nil {
		return sortSource{}, err
	}
	members := slices.SortedFunc(s.All(), func(a, b string) int {
		tx.Spend(comparingWork(a, b))
		return strings.Compare(a, b)
	})
	return sortSource{len(members), func(skip int, down bool) iter.Seq[string] {
		if down {
			slices.Reverse(members)
		}
		return slices.Values(members[skip:])
	}}, nil
}

func rankedSource(ranks keyspace.Ranks) sortSource {
	return sortSource{ranks.Len(), func(skip int, down bool) iter.Seq[string] {
		span := keyspace.Span{From: skip, To: ranks.Len()}
		if down {
			span = keyspace.Span{To: ranks.Len() - skip}
		}
		return func(yield func(string) bool) {
			ranks.Range(span, down)(func(m keyspace.Scored) bool { return yield(m.Member) })
		}
	}}
}

// collectUpTo returns the first n items.
func collectUpTo(items iter.Seq[string], n int) []string {
	first := make([]string, 0, n)
	for item := range items {
		if len(first) == n {
			break
		}
		first = append(first, item)
	}
	return first
}
