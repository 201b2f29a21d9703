package keyspace

import (
	"iter"
	"strings"
)

// A streamLog is the storage of a stream: ropes in the order of IDs or of names. A group
// holds its own ropes by value, as does a consumer, so a change to one goes by way of a
// copy, which is then stored back.
//
// All those ropes share the generation of the log, and are given it before each change.
// That is how a clone need not visit them.
type streamLog struct {
	StreamHeader
	begun   bool // it has its header
	gen     uint64
	entries rope[StreamEntry]
	groups  rope[group]
	nested  int // the consumers and pending entries of all groups
	widest  int // no entry has more fields and values
	textBytes
}

type group struct {
	name string
	Cursor
	consumers rope[consumer]
	pending   rope[Pending]
}

type consumer struct {
	name         string
	seen, active int64
	owns         rope[StreamID] // its part of the group's pending entries
}

func newStreamLog() *streamLog {
	return &streamLog{entries: newRope[StreamEntry](), groups: newRope[group]()}
}

func (l *streamLog) kind() Type  { return TypeStream }
func (l *streamLog) large() bool { return false }

// len counts records, so that a stream without entries still exists.
func (l *streamLog) len() int {
	if !l.begun {
		return 0
	}
	return 1 + l.entries.len() + l.groups.len() + l.nested
}

func (l *streamLog) clone() collection {
	c := *l
	c.gen++
	c.entries.gen, c.groups.gen = c.gen, c.gen
	return &c
}

func (l *streamLog) elements() iter.Seq[Element] {
	return asElements(l.entries.walk(0, Tail), func(e StreamEntry) Element {
		return Element{Name: e.ID.String(), Fields: e.Fields(), Deadline: Never}
	})
}

func (e StreamEntry) compareTo(id StreamID) int { return e.ID.Compare(id) }
func (p Pending) compareTo(id StreamID) int     { return p.ID.Compare(id) }
func (id StreamID) compareTo(to StreamID) int   { return id.Compare(to) }
func (g group) compareTo(name string) int       { return strings.Compare(g.name, name) }
func (c consumer) compareTo(name string) int    { return strings.Compare(c.name, name) }

// seek returns the index at which an ordered rope has key, or would have it.
func seek[K any, T interface{ compareTo(K) int }](r *rope[T], key K) (i int, item T, found bool) {
	i = r.search(func(t T) bool { return t.compareTo(key) >= 0 })
	if i < r.len() {
		if at := r.at(i); at.compareTo(key) == 0 {
			return i, at, true
		}
	}
	return i, item, false
}

// add appends an entry whose ID is above all the others.
func (l *streamLog) add(id StreamID, fields []string) {
	e := newStreamEntry(id, fields)
	l.widest = max(l.widest, len(fields))
	l.addBytes(e.Size())
	l.entries.insert(l.entries.len(), e)
}

// drop removes the entries from index from up to, but not including, to.
func (l *streamLog) drop(from, to int) {
	left := to - from
	for e := range l.entries.walk(from, Tail) {
		left--
		if left < 0 {
			break
		}
		l.addBytes(-e.Size())
	}
	l.entries.cut(from, to)
}

func (l *streamLog) dropEntriesAndPending() {
	l.drop(0, l.entries.len())
	for i := range l.groups.len() {
		l.changeGroup(i, func(g *group) {
			for g.pending.len() > 0 {
				g.release(0)
			}
		})
	}
}

func (l *streamLog) addGroup(i int, name string, at Cursor) {
	l.addBytes(len(name))
	l.groups.insert(i, group{strings.Clone(name), at, newRope[consumer](), newRope[Pending]()})
}

func (l *streamLog) dropGroup(i int) {
	g := l.groups.at(i)
	l.addBytes(-len(g.name))
	for c := range g.consumers.walk(0, Tail) {
		l.addBytes(-len(c.name))
	}
	l.nested -= g.consumers.len() + g.pending.len()
	l.groups.cut(i, i+1)
}

// changeGroup lets change alter group i, through the methods below or in its Cursor.
func (l *streamLog) changeGroup(i int, change func(*group)) {
	g := l.groups.at(i)
	g.consumers.gen, g.pending.gen = l.gen, l.gen
	l.nested -= g.consumers.len() + g.pending.len()
	change(&g)
	l.nested += g.consumers.len() + g.pending.len()
	l.groups.set(i, g)
}

func (l *streamLog) addConsumer(g *group, i int, name string, seen, active int64) {
	l.addBytes(len(name))
	g.consumers.insert(i, consumer{strings.Clone(name), seen, active, newRope[StreamID]()})
}

// dropConsumer removes consumer i, and its pending entries.
func (l *streamLog) dropConsumer(g *group, i int) {
	c := g.consumers.at(i)
	for id := range c.owns.walk(0, Tail) {
		at, _, _ := seek(&g.pending, id)
		g.pending.cut(at, at+1)
	}
	l.addBytes(-len(c.name))
	g.consumers.cut(i, i+1)
}

// changeConsumer lets change alter a consumer that exists.
func (g *group) changeConsumer(name string, change func(*consumer)) {
	i, c, _ := seek(&g.consumers, name)
	c.owns.gen = g.consumers.gen
	change(&c)
	g.consumers.set(i, c)
}

// assign records a pending entry, in the place of any with its ID. Its consumer exists.
func (g *group) assign(p Pending) {
	i, old, found := seek(&g.pending, p.ID)
	if found {
		g.disown(old)
	}
	g.changeConsumer(p.Consumer, func(c *consumer) {
		at, _, _ := seek(&c.owns, p.ID)
		c.owns.insert(at, p.ID)
		p.Consumer = c.name // one copy serves them all
	})
	if found {
		g.pending.set(i, p)
	} else {
		g.pending.insert(i, p)
	}
}

// release removes pending entry i.
func (g *group) release(i int) {
	g.disown(g.pending.at(i))
	g.pending.cut(i, i+1)
}

func (g *group) disown(p Pending) {
	g.changeConsumer(p.Consumer, func(c *consumer) {
		at, _, _ := seek(&c.owns, p.ID)
		c.owns.cut(at, at+1)
	})
}
