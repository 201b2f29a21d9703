package keyspace

import (
	"math"
	"slices"
	"sort"
)

// A seat is where a member stands in its collection. Members are ranked by their seats:
// those of a set by position, and those of a sorted set by score.
type seat struct {
	order uint64
	name  string
}

func setSeat(name string) seat { return seat{position(name), name} }

// scoredSeat maps the score to an integer that compares as the score does.
func scoredSeat(m Scored) seat {
	order := math.Float64bits(unsignedZero(m.Score))
	if m.Score < 0 {
		return seat{^order, m.Member}
	}
	return seat{order | 1<<63, m.Member}
}

func (a seat) notAfter(b seat) bool {
	return a.order < b.order || a.order == b.order && a.name <= b.name
}

// A booking is a member that has a deadline.
type booking struct {
	seat
	deadline Deadline
}

func (a booking) seatedBy(b booking) bool { return a.notAfter(b.seat) }

func (a booking) dueBy(b booking) bool {
	return a.deadline < b.deadline || a.deadline == b.deadline && a.notAfter(b.seat)
}

// A timetable lists the members of one collection that have a deadline, in two orders.
// It shares the bytes of their names with the collection.
type timetable struct {
	bySeat, byDeadline rope[booking]
}

func newTimetable() timetable { return timetable{newRope[booking](), newRope[booking]()} }

// fork is that of a rope.
func (t *timetable) fork() timetable { return timetable{t.bySeat.fork(), t.byDeadline.fork()} }

func (t *timetable) len() int { return t.bySeat.len() }

// find returns the index in bySeat that a seat has, or would have, and its deadline.
func (t *timetable) find(s seat) (i int, d Deadline) {
	i = t.bySeat.search(booking{seat: s}.seatedBy)
	if i < t.len() {
		if b := t.bySeat.at(i); b.seat == s {
			return i, b.deadline
		}
	}
	return i, Never
}

func (t *timetable) deadline(s seat) Deadline {
	_, d := t.find(s)
	return d
}

// book gives a seat a deadline, or none, and returns the one that it had.
func (t *timetable) book(s seat, d Deadline) (was Deadline) {
	i, was := t.find(s)
	switch b := (booking{s, d}); {
	case was == d:
		return was
	case was == Never:
		t.bySeat.insert(i, b)
	case d == Never:
		t.bySeat.cut(i, i+1)
	default:
		t.bySeat.set(i, b)
	}
	if was != Never {
		j := t.byDeadline.search(booking{s, was}.dueBy)
		t.byDeadline.cut(j, j+1)
	}
	b := (booking{s, d})
	if d != Never {
		t.byDeadline.insert(t.byDeadline.search(b.dueBy), b)
	}
	return was
}

// due returns the deadline of a rank, counted from the earliest. Past the last, it is Never.
func (t *timetable) due(rank int) Deadline {
	if rank >= t.len() {
		return Never
	}
	return t.byDeadline.at(rank).deadline
}

// overdue counts the members that are gone at now, without visiting them.
func (t *timetable) overdue(now int64) int {
	if !t.due(0).Passed(now) {
		return 0
	}
	return t.byDeadline.search(func(b booking) bool { return !b.deadline.Passed(now) })
}

// countGone returns how many members tx must hide. A nil timetable has none.
func (t *timetable) countGone(tx *Tx) int {
	if t == nil {
		return 0
	}
	// If any of them is unsettled, the latest is.
	if n := t.overdue(tx.now); n > 0 && tx.gone(t.due(n-1)) {
		return n
	}
	return 0
}

// hasOverdue reports whether it is worth asking tx about single members.
func (t *timetable) hasOverdue(tx *Tx) bool { return t != nil && t.due(0).Passed(tx.now) }

// An usher tells the deadlines of members that come in the order of their seats, with
// none left out. It keeps step with them, where a search for each would cost far more.
type usher struct {
	bookings   *rope[booking]
	next, step int
	leaf       []booking
	within     int // the index of next in leaf, unless it has left that
}

// usherFrom returns an usher for a walk that begins at a seat.
func (t *timetable) usherFrom(s seat, down bool) usher {
	i, d := t.find(s)
	switch {
	case !down:
		return usher{bookings: &t.bySeat, next: i, step: 1}
	case d == Never:
		i--
	}
	return usher{bookings: &t.bySeat, next: i, step: -1}
}

func (u *usher) deadline(name string) Deadline {
	if u.within < 0 || u.within >= len(u.leaf) {
		if u.next < 0 || u.next >= u.bookings.len() {
			return Never
		}
		u.leaf, u.within = u.bookings.leaf(u.next)
	}
	b := &u.leaf[u.within]
	if b.name != name {
		return Never
	}
	u.next, u.within = u.next+u.step, u.within+u.step
	return b.deadline
}

// Gaps are the overdue members of a collection, until it next changes. They translate
// between the ranks that clients see and those of the storage. The zero gaps are none.
type gaps struct {
	times *timetable
	at    []int // in times.bySeat, ascending
}

// searchCost is about how many bookings can be read in a row in the time of one search.
const searchCost = 128

// gaps finds the members that tx must hide: a few by searching for each, and many in one
// pass over the timetable.
func (t *timetable) gaps(tx *Tx) gaps {
	n := t.countGone(tx)
	if n == 0 {
		return gaps{}
	}
	tx.Spend(SkipWork.Times(min(n*searchCost, t.len())))
	at := make([]int, 0, n)
	if n < t.len()/searchCost {
		for rank := range n {
			i, _ := t.find(t.byDeadline.at(rank).seat)
			at = append(at, i)
		}
		slices.Sort(at)
		return gaps{t, at}
	}
	for i := 0; len(at) < n; {
		leaf, _ := t.bySeat.leaf(i)
		for j := range leaf {
			if leaf[j].deadline.Passed(tx.now) {
				at = append(at, i+j)
			}
		}
		i += len(leaf)
	}
	return gaps{t, at}
}

func (g gaps) len() int { return len(g.at) }

// before counts the gaps that come before a seat.
func (g gaps) before(s seat) int {
	if g.len() == 0 {
		return 0
	}
	i, _ := g.times.find(s)
	return sort.SearchInts(g.at, i)
}

// storedRank turns a rank among the live members into one among all, which seatAt numbers.
func (g gaps) storedRank(rank int, seatAt func(int) seat) int {
	return rank + sort.Search(g.len(), func(skipped int) bool { return g.before(seatAt(rank+skipped+1)) <= skipped })
}
