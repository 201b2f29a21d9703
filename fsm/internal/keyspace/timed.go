package keyspace

import (
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A roster is the storage of a set or a sorted set. It knows nothing of deadlines.
type roster interface {
	collection
	// lookup finds a member. The name that it returns is the stored one.
	lookup(name string) (Element, bool)
	// drop takes a name that is a member.
	drop(name string)
}

// A timedRoster is a set or a sorted set in which members have deadlines. The others are
// stored as a bare roster, and so pay nothing for the feature.
//
// Its timetable may run empty. It then counts, encodes and digests as its roster does.
type timedRoster struct {
	roster
	times timetable
}

var _ expiring = (*timedRoster)(nil)

// withDeadline gives a member of c, which must exist, a deadline or none. It returns the
// storage to use from then on.
func withDeadline(c roster, name string, d Deadline) roster {
	timed, ok := c.(*timedRoster)
	if !ok {
		if d == Never {
			return c
		}
		timed = &timedRoster{c, newTimetable()}
	}
	e, _ := timed.lookup(name)
	timed.times.book(timed.seat(e), d)
	if timed.times.len() == 0 {
		return timed.roster
	}
	return timed
}

// timedMembers counts the members of a set or a sorted set that have a deadline.
func timedMembers(c collection) int {
	if timed, ok := c.(*timedRoster); ok {
		return timed.times.len()
	}
	return 0
}

func (c *timedRoster) seat(e Element) seat {
	if c.kind() == TypeSet {
		return setSeat(e.Name)
	}
	return scoredSeat(Scored{e.Name, e.Score})
}

func (c *timedRoster) clone() collection {
	return &timedRoster{c.roster.clone().(roster), c.times.fork()}
}

func (c *timedRoster) deadlines() (first, last Deadline) {
	return c.times.due(0), c.times.due(c.len() - 1)
}

func (c *timedRoster) nextDeadline(now int64) Deadline { return c.times.due(c.times.overdue(now)) }

func (c *timedRoster) countGone(tx *Tx) int { return c.times.countGone(tx) }

func (c *timedRoster) firstDue() (string, int) {
	name := c.times.byDeadline.at(0).name
	return name, len(name)
}

func (c *timedRoster) element(name string) Element {
	e, _ := c.lookup(name)
	e.Deadline = c.times.deadline(c.seat(e))
	return e
}

func (c *timedRoster) drop(name string) {
	e, _ := c.lookup(name)
	c.times.book(c.seat(e), Never)
	c.roster.drop(name)
}

func (c *timedRoster) elements() iter.Seq[Element] {
	return func(yield func(Element) bool) {
		inSeatOrder, u := c.large() || c.kind() == TypeSortedSet, c.times.usherFrom(seat{}, false)
		c.roster.elements()(func(e Element) bool {
			if inSeatOrder {
				e.Deadline = u.deadline(e.Name)
			} else {
				e.Deadline = c.times.deadline(c.seat(e))
			}
			return yield(e)
		})
	}
}

// each follows every member with its deadline, if any of them has one.
func (c *timedRoster) each(buf []byte, visit func([]byte) bool) {
	if c.times.len() == 0 {
		c.roster.each(buf, visit)
		return
	}
	scored := c.kind() == TypeSortedSet
	for e := range c.elements() {
		buf = wire.AppendString(buf[:0], e.Name)
		if scored {
			buf = appendScore(buf, e.Score)
		}
		buf = appendDeadline(buf, e.Deadline)
		if !visit(buf) {
			return
		}
	}
}

// load adds a member that has no deadline; see loadTimed.
func (c *timedRoster) load(r *wire.Reader) collection {
	c.roster = c.roster.load(r).(roster)
	return c
}

// loadTimed is load for a member that is followed by its deadline.
func loadTimed(c roster, r *wire.Reader) collection {
	ahead, before := *r, c.len()
	c = c.load(r).(roster)
	d := readDeadline(r)
	if d != Never && r.Err() == nil && c.len() > before {
		return withDeadline(c, ahead.Text(), d)
	}
	return c
}

// A memberKey is the key of a set or a sorted set, as its transaction sees it. It gives
// both their deadlines.
//
// A change to a member deletes it first, if it is overdue. A question only hides it, so
// one collection may be asked about members while another is being walked.
type memberKey struct {
	tx  *Tx
	key string
}

// openRoster returns the storage at a key, or else none, and its timetable, if it has one.
func openRoster[R roster](k memberKey, none R) (R, *timetable) {
	switch c := k.tx.live(k.key).coll().(type) {
	case *timedRoster:
		return c.roster.(R), &c.times
	case R:
		return c, nil
	}
	return none, nil
}

// editRoster is edit for a change that may be given a timetable, which it must keep true.
func editRoster[R roster](k memberKey, t Type, change func(R, *timetable) R) {
	edit(k.tx, k.key, t, func(c collection) collection {
		if timed, ok := c.(*timedRoster); ok {
			timed.roster = change(timed.roster.(R), &timed.times)
			return timed
		}
		return change(c.(R), nil)
	})
}

// meet finds a live member. A writing transaction deletes one that is overdue.
func (k memberKey) meet(name string) (Element, bool) {
	s := k.tx.live(k.key)
	if !s.exists() {
		return Element{Deadline: Never}, false
	}
	k.tx.spendOnSeek(name)
	e, ok := s.coll().(roster).lookup(name)
	if timed, isTimed := s.coll().(*timedRoster); ok && isTimed {
		e.Deadline = timed.times.deadline(timed.seat(e))
	}
	if ok && !k.tx.gone(e.Deadline) {
		return e, true
	}
	if ok && k.tx.writing {
		k.tx.expireElement(s, e.Name)
	}
	return Element{Deadline: Never}, false
}

// Deadline returns that of a member, and whether there is one of that name. It counts as a
// change in a writing transaction, which asks in order to make one.
func (k memberKey) Deadline(member string) (Deadline, bool) {
	e, ok := k.meet(member)
	return e.Deadline, ok
}

// SetDeadline changes the deadline of a member, if it exists. A deadline that has
// [Tx.Elapsed] deletes the member.
func (k memberKey) SetDeadline(member string, d Deadline) {
	if k.tx.Elapsed(d) {
		k.Remove(member)
	} else if _, ok := k.meet(member); ok {
		k.edit(func(c roster) roster { return withDeadline(c, member, d) })
	}
}

// Remove takes a member out, and reports whether it was there.
func (k memberKey) Remove(member string) bool {
	_, ok := k.meet(member)
	if ok {
		k.edit(func(c roster) roster {
			c.drop(member)
			return c
		})
	}
	return ok
}

// edit changes a key that exists.
func (k memberKey) edit(change func(roster) roster) {
	edit(k.tx, k.key, k.tx.live(k.key).kind(), change)
}

// The most overdue members, and about the most bytes of them, that a write deletes before it
// counts ranks. They decide where in the log a member expires, so they are part of the format.
const thinMembers, thinBytes = 4096, 1 << 20

// thin lets a writing transaction delete the members that are longest overdue. That is mostly
// all of them. If not, the next write that has to count past the rest finds fewer.
func (k memberKey) thin() {
	for members, bytes := 0, 0; k.tx.writing && members < thinMembers && bytes < thinBytes; members++ {
		s := k.tx.live(k.key)
		timed, ok := s.coll().(*timedRoster)
		if !ok || !timed.times.hasOverdue(k.tx) {
			return
		}
		name, size := timed.firstDue()
		k.tx.Spend(ReadWork(size))
		k.tx.expireElement(s, name)
		bytes += size
	}
}

// pickCost is about how many members can be listed in the time that it takes to find one
// by its rank among gaps.
const pickCost = 1024

// picker numbers the live members of a storage of some length. It finds them one by one,
// until it would have been quicker to list them all.
func picker[M any](length int, find func(rank int) M, all iter.Seq[M]) func(rank int) M {
	var listed []M
	left := length / pickCost
	return func(rank int) M {
		left--
		if left >= 0 {
			return find(rank)
		}
		if listed == nil {
			listed = slices.Collect(all)
		}
		return listed[rank]
	}
}
