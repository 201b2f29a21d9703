package keyspace

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// Upcoming returns the next expiries of the selected database, at most count and without
// their values, as they will happen unless something is written. So it has no element that
// its key will take with it, and no key that will go with its last element.
func (tx *Tx) Upcoming(count int) []Expiry {
	db, soonest := tx.database(), shortlist{limit: count}
	// A collection is filed under its first deadline, which says nothing if that has passed.
	for rank, stale := 0, tx.countGone(&db.sweeps); rank < db.sweeps.Len(); rank++ {
		next := db.sweeps.at(rank)
		if rank >= stale && !soonest.admits(next.at) {
			break
		}
		tx.Spend(2 * SeekWork)
		s := db.keys.Find(next.pos, func(s slot) bool { return s.schedule().sweep == next.at })
		tx.Spend(StepWork.Times(min(s.coll().len(), smallHashFields))) // a small hash has to be sorted
		for e := range s.coll().(expiring).dueFrom(tx.now) {
			tx.Spend(SeekWork + SkipWork.Times(count))
			if e.Deadline > s.deadline || !soonest.admits(e.Deadline) {
				break
			}
			soonest.add(Expiry{DB: tx.db, Key: s.name(), Type: s.kind(), Deadline: e.Deadline, Element: &e})
		}
	}
	for rank := tx.countGone(&db.ends); soonest.admits(db.ends.at(rank).at); rank++ {
		tx.Spend(2 * SeekWork)
		next := db.ends.at(rank)
		if s := db.keys.Find(next.pos, func(s slot) bool { return s.end() == next.at }); !s.endsByElement() {
			soonest.add(Expiry{DB: tx.db, Key: s.name(), Type: s.kind(), Deadline: s.deadline})
		}
	}
	return soonest.items
}

func (s slot) endsByElement() bool {
	elements, ok := s.coll().(expiring)
	if !ok {
		return false
	}
	_, last := elements.deadlines()
	return last <= s.deadline
}

// A shortlist keeps the earliest of the expiries that it is given. Ties stay in their order.
type shortlist struct {
	items []Expiry
	limit int
}

func (l *shortlist) admits(d Deadline) bool {
	return d != Never && (len(l.items) < l.limit || d < l.items[l.limit-1].Deadline)
}

func (l *shortlist) add(e Expiry) {
	at := sort.Search(len(l.items), func(i int) bool { return l.items[i].Deadline > e.Deadline })
	l.items = slices.Insert(l.items[:min(len(l.items), l.limit-1)], at, e)
}

func (h *smallHash) dueFrom(now int64) iter.Seq[Element] {
	due := slices.DeleteFunc(slices.Collect(h.elements()), func(e Element) bool { return e.Deadline == Never || e.Deadline.Passed(now) })
	slices.SortStableFunc(due, func(a, b Element) int { return cmp.Compare(a.Deadline, b.Deadline) })
	return slices.Values(due)
}

func (h *largeHash) dueFrom(now int64) iter.Seq[Element] {
	return func(yield func(Element) bool) {
		for rank := h.due.overdue(now); rank < h.due.Len(); rank++ {
			next := h.due.at(rank)
			if !yield(fieldIn(h.table.Find(next.pos, func(s slot) bool { return s.deadline == next.at })).element()) {
				return
			}
		}
	}
}

func (c *timedRoster) dueFrom(now int64) iter.Seq[Element] {
	return asElements(c.times.byDeadline.walk(c.times.overdue(now), Tail), func(b booking) Element { return c.element(b.name) })
}
