package keyspace

import (
	"math"
	"slices"
	"sort"
)

// A sortKey gives a member its rank in its collection. The members of a set are ordered by position,
// and the members of a sorted set by score.
type sortKey struct {
	order uint64
	name  string
}

func setSortKey(name string) sortKey { return sortKey{position(name), name} }

// scoredSortKey maps the score to an integer that compares as the score does.
func scoredSortKey(m Scored) sortKey {
	order := math.Float64bits(unsignedZero(m.Score))
	if m.Score < 0 {
		return sortKey{^order, m.Member}
	}
	return sortKey{order | 1<<63, m.Member}
}

func (a sortKey) notAfter(b sortKey) bool {
	return a.order < b.order || a.order == b.order && a.name <= b.name
}

// A memberItem is a member that has a deadline.
type memberItem struct {
	sortKey
	deadline Deadline
}

func (a memberItem) sortsBy(b memberItem) bool { return a.notAfter(b.sortKey) }

func (a memberItem) dueBy(b memberItem) bool {
	return a.deadline < b.deadline || a.deadline == b.deadline && a.notAfter(b.sortKey)
}

// A memberIndex lists the members of one collection that have a deadline, in two orders. It shares the
// bytes of their names with the collection, unless that is a small set.
type memberIndex struct {
	bySortKey, byDeadline rope[memberItem]
}

func newMemberIndex() memberIndex { return memberIndex{newRope[memberItem](), newRope[memberItem]()} }

// fork returns a copy to change. The receiver is never changed again.
func (t *memberIndex) fork() memberIndex { return memberIndex{t.bySortKey.fork(), t.byDeadline.fork()} }

func (t *memberIndex) len() int { return t.bySortKey.len() }

// find returns the index in bySortKey that a sort key has, or would have, and its deadline.
func (t *memberIndex) find(key sortKey) (i int, d Deadline) {
	i = t.bySortKey.search(memberItem{sortKey: key}.sortsBy)
	if i < t.len() {
		if item := t.bySortKey.at(i); item.sortKey == key {
			return i, item.deadline
		}
	}
	return i, Never
}

func (t *memberIndex) deadline(key sortKey) Deadline {
	_, d := t.find(key)
	return d
}

// set gives a member a deadline, or none, and returns the deadline that it had.
func (t *memberIndex) set(key sortKey, d Deadline) (was Deadline) {
	i, was := t.find(key)
	item := memberItem{key, d}
	switch {
	case was == d:
		return was
	case was == Never:
		t.bySortKey.insert(i, item)
	case d == Never:
		t.bySortKey.cut(i, i+1)
	default:
		t.bySortKey.set(i, item)
	}
	if was != Never {
		j := t.byDeadline.search(memberItem{key, was}.dueBy)
		t.byDeadline.cut(j, j+1)
	}
	if d != Never {
		t.byDeadline.insert(t.byDeadline.search(item.dueBy), item)
	}
	return was
}

// due returns the deadline of a rank, counted from the earliest. Past the last, it is Never.
func (t *memberIndex) due(rank int) Deadline {
	if rank >= t.len() {
		return Never
	}
	return t.byDeadline.at(rank).deadline
}

// overdue counts the members that are gone at now, without visiting them.
func (t *memberIndex) overdue(now int64) int {
	if !t.due(0).Passed(now) {
		return 0
	}
	return t.byDeadline.search(func(item memberItem) bool { return !item.deadline.Passed(now) })
}

// countGone returns how many members tx must hide. A nil member index has none.
func (t *memberIndex) countGone(tx *Tx) int {
	if t == nil {
		return 0
	}
	// tx.gone notes whether a deadline is unsettled. If any of these is, the latest is.
	if n := t.overdue(tx.expiryTime); n > 0 && tx.gone(t.due(n-1)) {
		return n
	}
	return 0
}

// hasOverdue reports whether it is worth asking tx about single members.
func (t *memberIndex) hasOverdue(tx *Tx) bool { return t != nil && t.due(0).Passed(tx.expiryTime) }

// A deadlineCursor gives the deadlines of members that come in sorted order, with none left out. It
// moves along with them, as a search for each member would cost far more.
type deadlineCursor struct {
	items      *rope[memberItem]
	next, step int
	leaf       []memberItem
	within     int // the index of next in leaf, unless it has left that
}

// cursorFrom returns a cursor for a walk that begins at a sort key.
func (t *memberIndex) cursorFrom(key sortKey, down bool) deadlineCursor {
	i, d := t.find(key)
	switch {
	case !down:
		return deadlineCursor{items: &t.bySortKey, next: i, step: 1}
	case d == Never:
		i--
	}
	return deadlineCursor{items: &t.bySortKey, next: i, step: -1}
}

func (c *deadlineCursor) deadline(name string) Deadline {
	if c.within < 0 || c.within >= len(c.leaf) {
		if c.next < 0 || c.next >= c.items.len() {
			return Never
		}
		c.leaf, c.within = c.items.leaf(c.next)
	}
	item := &c.leaf[c.within]
	if item.name != name {
		return Never
	}
	c.next, c.within = c.next+c.step, c.within+c.step
	return item.deadline
}

// gaps are the overdue members of a collection, until it next changes. They translate between the
// ranks that clients see and the ranks of the storage. The zero value has no gaps.
type gaps struct {
	expiries *memberIndex
	at       []int // in expiries.bySortKey, ascending
}

// searchCost is about how many items can be read in a row in the time of one search.
const searchCost = 128

// gaps finds the members that tx must hide: a few by searching for each, and many in one
// pass over the member index.
func (t *memberIndex) gaps(tx *Tx) gaps {
	n := t.countGone(tx)
	if n == 0 {
		return gaps{}
	}
	tx.Spend(SkipWork.Times(min(n*searchCost, t.len())))
	at := make([]int, 0, n)
	if n < t.len()/searchCost {
		for rank := range n {
			i, _ := t.find(t.byDeadline.at(rank).sortKey)
			at = append(at, i)
		}
		slices.Sort(at)
		return gaps{t, at}
	}
	for i := 0; len(at) < n; {
		leaf, _ := t.bySortKey.leaf(i)
		for j := range leaf {
			if leaf[j].deadline.Passed(tx.expiryTime) {
				at = append(at, i+j)
			}
		}
		i += len(leaf)
	}
	return gaps{t, at}
}

func (g gaps) len() int { return len(g.at) }

// before counts the gaps that come before a sort key.
func (g gaps) before(key sortKey) int {
	if g.len() == 0 {
		return 0
	}
	i, _ := g.expiries.find(key)
	return sort.SearchInts(g.at, i)
}

// storedRank turns a rank among the live members into one among all, which sortKeyAt numbers.
func (g gaps) storedRank(rank int, sortKeyAt func(int) sortKey) int {
	return rank + sort.Search(g.len(), func(skipped int) bool { return g.before(sortKeyAt(rank+skipped+1)) <= skipped })
}
