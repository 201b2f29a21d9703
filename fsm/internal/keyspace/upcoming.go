package keyspace

import (
	"iter"
	"slices"
	"sort"
)

// Upcoming returns the next expiries of the selected database, at most count and without
// their values, as they will happen unless something is written. So it has no element that
// its key will take with it, and no key that will go with its last element.
func (tx *Tx) Upcoming(count int) []Expiry {
	soonest := &earliest{limit: count}
	for db := range tx.ks.parts(tx.db) {
		tx.addUpcoming(soonest, &db.keys)
	}
	return soonest.items
}

func (tx *Tx) addUpcoming(soonest *earliest, keys *table) {
	// A collection is indexed under its first deadline. If that has passed, it says nothing about the
	// next one, so all such collections are visited.
	tx.Spend(SkipWork.Times(tx.countGone(&keys.counts[byFirstElement])))
	for first, ent := range keys.DueFrom(byFirstElement, 0) {
		if !first.Passed(tx.expiryTime) && !soonest.admits(first) {
			break
		}
		tx.Spend(2*SeekWork + SkipWork.Times(ent.coll().(expiring).countGone(tx)))
		tx.Spend(StepWork.Times(min(ent.coll().len(), smallHashFields))) // a small hash has to be sorted
		for e := range ent.coll().(expiring).dueFrom(tx.expiryTime) {
			tx.Spend(SeekWork + SkipWork.Times(soonest.limit))
			if e.Deadline > ent.deadline || !soonest.admits(e.Deadline) {
				break
			}
			soonest.add(Expiry{DB: tx.db, Key: ent.name(), Type: ent.kind(), Deadline: e.Deadline, Element: &e})
		}
	}
	tx.Spend(SkipWork.Times(tx.countGone(&keys.counts[byEnd])))
	for end, ent := range keys.DueFrom(byEnd, At(tx.expiryTime)) {
		if !soonest.admits(end) {
			break
		}
		tx.Spend(2 * SeekWork)
		if !ent.endsByElement() {
			soonest.add(Expiry{DB: tx.db, Key: ent.name(), Type: ent.kind(), Deadline: ent.deadline})
		}
	}
}

func (ent *entry) endsByElement() bool {
	elements, ok := ent.coll().(expiring)
	if !ok {
		return false
	}
	_, last := elements.deadlines()
	return last <= ent.deadline
}

// earliest keeps the earliest of the expiries that it is given. Ties stay in their order.
type earliest struct {
	items []Expiry
	limit int
}

func (l *earliest) admits(d Deadline) bool {
	return d != Never && (len(l.items) < l.limit || d < l.items[l.limit-1].Deadline)
}

func (l *earliest) add(e Expiry) {
	at := sort.Search(len(l.items), func(i int) bool { return l.items[i].Deadline > e.Deadline })
	l.items = slices.Insert(l.items[:min(len(l.items), l.limit-1)], at, e)
}

func (c *timedMembers) dueFrom(now int64) iter.Seq[Element] {
	return asElements(c.expiries.byDeadline.walk(c.expiries.overdue(now), Tail), func(item memberItem) Element { return c.element(item.name) })
}
