package keyspace

import (
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A memberStore is the storage of a set or a sorted set. It knows nothing of deadlines.
type memberStore interface {
	collection
	// lookup finds a member. The name that it returns may be kept.
	lookup(name string) (Element, bool)
	// drop takes a name that is a member.
	drop(name string)
}

// timedMembers is a set or a sorted set in which members have deadlines. Any other is stored as a bare
// memberStore, and so pays nothing for the feature.
//
// Its index may run empty. It then counts, encodes and digests just as its memberStore does.
type timedMembers struct {
	memberStore
	expiries memberIndex
}

var _ expiring = (*timedMembers)(nil)

// withDeadline gives a member of c, which must exist, a deadline or none. It returns the
// storage to use from then on.
func withDeadline(c memberStore, name string, d Deadline) memberStore {
	timed, ok := c.(*timedMembers)
	if !ok {
		if d == Never {
			return c
		}
		timed = &timedMembers{c, newMemberIndex()}
	}
	e, _ := timed.lookup(name)
	timed.expiries.set(timed.sortKeyOf(e), d)
	if timed.expiries.len() == 0 {
		return timed.memberStore
	}
	return timed
}

// countTimed counts the members of a set or a sorted set that have a deadline.
func countTimed(c collection) int {
	if timed, ok := c.(*timedMembers); ok {
		return timed.expiries.len()
	}
	return 0
}

func (c *timedMembers) sortKeyOf(e Element) sortKey {
	if c.kind() == TypeSet {
		return setSortKey(e.Name)
	}
	return scoredSortKey(Scored{e.Name, e.Score})
}

func (c *timedMembers) clone() collection {
	return &timedMembers{c.memberStore.clone().(memberStore), c.expiries.fork()}
}

func (c *timedMembers) deadlines() (first, last Deadline) {
	return c.expiries.due(0), c.expiries.due(c.len() - 1)
}

func (c *timedMembers) nextDeadline(now int64) Deadline {
	return c.expiries.due(c.expiries.overdue(now))
}

func (c *timedMembers) countGone(tx *Tx) int { return c.expiries.countGone(tx) }

func (c *timedMembers) firstDue() (string, int) {
	name := c.expiries.byDeadline.at(0).name
	return name, len(name)
}

func (c *timedMembers) element(name string) Element {
	e, _ := c.lookup(name)
	e.Deadline = c.expiries.deadline(c.sortKeyOf(e))
	return e
}

func (c *timedMembers) drop(name string) {
	e, _ := c.lookup(name)
	c.expiries.set(c.sortKeyOf(e), Never)
	c.memberStore.drop(name)
}

func (c *timedMembers) elements() iter.Seq[Element] {
	return func(yield func(Element) bool) {
		sorted, cursor := c.large() || c.kind() == TypeSortedSet, c.expiries.cursorFrom(sortKey{}, false)
		c.memberStore.elements()(func(e Element) bool {
			if sorted {
				e.Deadline = cursor.deadline(e.Name)
			} else {
				e.Deadline = c.expiries.deadline(c.sortKeyOf(e))
			}
			return yield(e)
		})
	}
}

// encode follows every member with its deadline, if any member has one.
func (c *timedMembers) encode(buf []byte, visit func([]byte) bool) {
	if c.expiries.len() == 0 {
		c.memberStore.encode(buf, visit)
		return
	}
	kind := c.kind()
	for e := range c.elements() {
		buf = appendMember(buf[:0], kind, formTimed, e)
		if !visit(buf) {
			return
		}
	}
}

// appendMember encodes one member of a set or a sorted set of that form.
func appendMember(b []byte, kind Type, f form, e Element) []byte {
	b = wire.AppendString(b, e.Name)
	if kind == TypeSortedSet {
		b = appendScore(b, e.Score)
	}
	if f&formTimed != 0 {
		b = appendDeadline(b, e.Deadline)
	}
	return b
}

// load adds a member that has no deadline; see loadTimed.
func (c *timedMembers) load(r *wire.Reader) collection {
	c.memberStore = c.memberStore.load(r).(memberStore)
	return c
}

// loadTimed is load for a member that is followed by its deadline.
func loadTimed(c memberStore, r *wire.Reader) collection {
	ahead, before := *r, c.len()
	c = c.load(r).(memberStore)
	d := readDeadline(r)
	if d != Never && r.Err() == nil && c.len() > before {
		return withDeadline(c, ahead.Text(), d)
	}
	return c
}

// A memberKey is the key of a set or a sorted set, as its transaction sees it. Set and SortedSet embed
// it, for the methods on deadlines.
//
// A change to a member first deletes the member if it is overdue. A read only hides it, so one
// collection may be asked about members while another is being walked.
type memberKey struct {
	tx  *Tx
	key string
}

// openMembers returns the storage at a key, or none if the key is missing. It also returns the index
// of the members' deadlines, or nil.
func openMembers[R memberStore](k memberKey, none R) (R, *memberIndex) {
	switch c := k.tx.recallLive(k.key).coll().(type) {
	case *timedMembers:
		return c.memberStore.(R), &c.expiries
	case R:
		return c, nil
	}
	return none, nil
}

// editMembers is edit for a set or a sorted set. change is given the index of the members' deadlines,
// or nil, and must keep it up to date.
func editMembers[R memberStore](k memberKey, t Type, change func(R, *memberIndex) R) {
	edit(k.tx, k.key, t, func(c collection) collection {
		if timed, ok := c.(*timedMembers); ok {
			timed.memberStore = change(timed.memberStore.(R), &timed.expiries)
			return timed
		}
		return change(c.(R), nil)
	})
}

// access finds a live member. A writing transaction deletes the member if it is overdue.
func (k memberKey) access(name string) (Element, bool) {
	ent := k.tx.live(k.key)
	if !ent.exists() {
		return Element{Deadline: Never}, false
	}
	k.tx.spendOnSeek(name)
	e, ok := ent.coll().(memberStore).lookup(name)
	if timed, isTimed := ent.coll().(*timedMembers); ok && isTimed {
		e.Deadline = timed.expiries.deadline(timed.sortKeyOf(e))
	}
	if ok && !k.tx.gone(e.Deadline) {
		return e, true
	}
	if ok && k.tx.writing {
		k.tx.expireElement(ent, e.Name)
	}
	return Element{Deadline: Never}, false
}

// Deadline returns the deadline of a member, and whether the member exists. A writing transaction asks
// in order to change the member, so it deletes the member if that is overdue.
func (k memberKey) Deadline(member string) (Deadline, bool) {
	e, ok := k.access(member)
	return e.Deadline, ok
}

// SetDeadline changes the deadline of a member, if it exists. A deadline that has
// [Tx.Elapsed] deletes the member.
func (k memberKey) SetDeadline(member string, d Deadline) {
	if k.tx.Elapsed(d) {
		k.Remove(member)
	} else if _, ok := k.access(member); ok {
		k.edit(func(c memberStore) memberStore { return withDeadline(c, member, d) })
	}
}

// Remove takes a member out, and reports whether it was there.
func (k memberKey) Remove(member string) bool {
	_, ok := k.access(member)
	if ok {
		k.edit(func(c memberStore) memberStore {
			c.drop(member)
			k.tx.emitDrop(k.key, c.kind(), member)
			return c
		})
	}
	return ok
}

// edit changes a key that exists.
func (k memberKey) edit(change func(memberStore) memberStore) {
	edit(k.tx, k.key, k.tx.recallLive(k.key).kind(), change)
}

// The most overdue members, and about the most bytes of them, that a write deletes before it
// counts ranks. They decide where in the log a member expires, so they are part of the format.
const maxBacklogMembers, maxBacklogBytes = 4096, 1 << 20

// expireBacklog lets a writing transaction delete the members that are longest overdue. That is
// usually all of them. If not, the next write that has to skip the rest finds fewer.
func (k memberKey) expireBacklog() {
	for members, bytes := 0, 0; k.tx.writing && members < maxBacklogMembers && bytes < maxBacklogBytes; members++ {
		ent := k.tx.live(k.key)
		timed, ok := ent.coll().(*timedMembers)
		if !ok || !timed.expiries.hasOverdue(k.tx) {
			return
		}
		name, size := timed.firstDue()
		k.tx.Spend(ReadWork(size))
		k.tx.expireElement(ent, name)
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
