// Package waitlist lets the nodes whose clients wait for a lease take turns.
//
// Blocked clients are local to their node, which tries again when it sees the lease end. The leader sees
// that first, so its clients would win every time. Each lease that clients wait for therefore has a
// replicated list of their nodes, and a free lease is kept for the first of those.
//
// It is kept only briefly, because that node may have died or its client may have left. A node that misses its
// turn is passed over until it tries again. If that is for the same client, the node was only slow, and
// gets a longer turn. So a dead node delays the others once, and a slow node does not starve.
package waitlist

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/btree"
	"github.com/zeebo/xxh3"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// These decide what apply does, so they are part of the format. The times are in milliseconds.
const (
	// A node's turn is at first the shortest, and doubles each time that the node comes too late.
	shortestTurn, longestTurn = 20, 640
	// forgetAfter is how long a node keeps its place after its wait has ended. Another of its clients may
	// still be waiting, and has that long to say so.
	forgetAfter = 1000
	// maxLists bounds the lists. The waiters for any further lease race for it.
	maxLists = 100_000
	// maxDropped bounds the lists that one log entry drops.
	maxDropped = 1000
)

// An ID stands for the key of a lease. Two keys that share an ID only delay each other by a turn.
type ID uint64

// IDOf returns the ID of a key in a database.
func IDOf(db int, key string) ID { return ID(xxh3.HashStringSeed(key, uint64(db))) }

// A place is a node in a list.
type place struct {
	node  string
	owner uint64 // the hash of the owner for whom it first tried, or last came back
	until int64  // the end of its clients' wait, unless it tries again
	// turn is the length of its turn, or 0 if it has never been passed over.
	turn     int64
	turnEnds int64 // 0 unless its turn has begun
	missed   bool  // it has been passed over, and has not tried since
}

// A list is the nodes that wait for one lease, in the order of their turns. A stored list is never changed.
type list []place

// end returns when the list can be dropped.
func (l list) end() int64 {
	return slices.MaxFunc(l, func(a, b place) int { return cmp.Compare(a.until, b.until) }).until + forgetAfter
}

type ending struct {
	at int64
	id ID
}

// Lists are all the waiting lists.
type Lists struct {
	byID  *btree.Map[ID, list]
	byEnd *btree.BTreeG[ending]
}

// New returns Lists in which nobody waits.
func New() Lists {
	earlier := func(a, b ending) bool { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.id, b.id)) < 0 }
	return Lists{new(btree.Map[ID, list]), btree.NewBTreeGOptions(earlier, btree.Options{NoLocks: true})}
}

// Fork returns an independent copy, in constant time.
func (ls Lists) Fork() Lists { return Lists{ls.byID.Copy(), ls.byEnd.Copy()} }

// Len counts the lists.
func (ls Lists) Len() int { return ls.byID.Len() }

// Join notes that a node has a client that waits for a lease until some time, as that owner. A node that is in
// the list keeps its place.
func (ls Lists) Join(id ID, node, owner string, now, until int64) {
	l, client := ls.current(id, now), xxh3.HashString(owner)
	i := slices.IndexFunc(l, func(p place) bool { return p.node == node })
	if i < 0 {
		i, l = len(l), append(l, place{node: node, owner: client})
	}
	p := &l[i]
	p.until = max(p.until, until)
	if p.missed {
		turn := int64(shortestTurn)
		if p.owner == client {
			turn = min(2*max(p.turn, shortestTurn), longestTurn)
		}
		*p = place{node: node, owner: client, until: p.until, turn: turn}
	}
	ls.put(id, l)
}

// Take asks for a free lease, for a client of a node that would wait for it. It returns 0 if the client may
// have the lease, and otherwise how long it is still kept for another node.
func (ls Lists) Take(id ID, node string, now int64) (wait int64) {
	return ls.take(id, node, now, shortestTurn)
}

// TakeAtOnce is Take for a client that would not wait. Nil is a final answer for such a client, so it gives
// way only to nodes that have been passed over before, and have shown since that they still wait.
func (ls Lists) TakeAtOnce(id ID, now int64) (wait int64) { return ls.take(id, "", now, 0) }

// take lets each node ahead of the asking one have its turn, which lasts at least leastTurn. With the name "",
// which no node has, that is every node in the list.
func (ls Lists) take(id ID, node string, now, leastTurn int64) (wait int64) {
	if ls.Len() == 0 {
		return 0
	}
	l := ls.current(id, now)
	for i := 0; i < len(l) && l[i].node != node; i++ {
		p := &l[i]
		if p.missed || p.until < now {
			continue
		}
		turn := max(p.turn, leastTurn)
		p.turnEnds = cmp.Or(p.turnEnds, now+turn)
		if turn > 0 && now < p.turnEnds {
			ls.put(id, l)
			return p.turnEnds - now
		}
		p.missed = true
	}
	for i := range l {
		l[i].turnEnds = 0
	}
	ls.put(id, slices.DeleteFunc(l, func(p place) bool { return p.node == node }))
	return 0
}

// current returns a copy of a list, without the nodes whose wait is long over.
func (ls Lists) current(id ID, now int64) list {
	l, _ := ls.byID.Get(id)
	return slices.DeleteFunc(slices.Clone(l), func(p place) bool { return p.until+forgetAfter < now })
}

func (ls Lists) put(id ID, l list) {
	if old, found := ls.byID.Delete(id); found {
		ls.byEnd.Delete(ending{old.end(), id})
	}
	if len(l) > 0 && ls.Len() < maxLists {
		ls.byID.Set(id, l)
		ls.byEnd.Set(ending{l.end(), id})
	}
}

// DropEnded frees some of the lists in which nobody waits any longer.
func (ls Lists) DropEnded(now int64) {
	for range maxDropped {
		first, found := ls.byEnd.Min()
		if !found || first.at >= now {
			return
		}
		ls.put(first.id, nil)
	}
}

// Encode writes the lists as the records of a snapshot.
func (ls Lists) Encode(w *wire.ChunkWriter) {
	w.Record(wire.AppendSize(nil, ls.Len()))
	ls.byID.Scan(func(id ID, l list) bool {
		b := wire.AppendSize(wire.AppendUint(nil, uint64(id)), len(l))
		for _, p := range l {
			b = wire.AppendInt(wire.AppendUint(wire.AppendString(b, p.node), p.owner), p.until)
			b = wire.AppendBool(wire.AppendInt(wire.AppendInt(b, p.turn), p.turnEnds), p.missed)
		}
		return w.Record(b)
	})
}

// Decode reads what Encode wrote.
func Decode(stream *wire.ChunkReader) (Lists, error) {
	ls := New()
	for r := range stream.Records(stream.Expect().Size(math.MaxInt)) {
		id, l := ID(r.Uint()), make(list, r.Count())
		for i := range l {
			l[i] = place{node: strings.Clone(r.Text()), owner: r.Uint(), until: r.Int(), turn: r.Int(), turnEnds: r.Int(), missed: r.Bool()}
		}
		ls.put(id, l)
	}
	return ls, stream.Err()
}
