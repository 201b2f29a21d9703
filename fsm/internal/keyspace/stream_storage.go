package keyspace

import (
	"cmp"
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

	receipts *receipts // nil until the stream has a receipt, or settings for them
	// loadedOptions is set if a record was loaded that needs versions.StreamOptions.
	loadedOptions bool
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
	records := 1 + l.entries.len() + l.groups.len() + l.nested
	if l.receipts != nil {
		records += 1 + l.receipts.byID.len()
	}
	return records
}

func (l *streamLog) text() int { return l.textBytes.text() + cmp.Or(l.receipts, noReceipts).bytes }

func (l *streamLog) clone() collection {
	c := *l
	c.gen++
	c.entries.gen, c.groups.gen = c.gen, c.gen
	if l.receipts != nil {
		c.receipts = l.receipts.clone()
	}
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
func (l *streamLog) add(id StreamID, fields []string) { l.insert(l.entries.len(), id, fields) }

// insert adds an entry whose ID belongs at index i.
func (l *streamLog) insert(i int, id StreamID, fields []string) {
	e := newStreamEntry(id, fields)
	l.widest = max(l.widest, len(fields))
	l.addBytes(e.Size())
	l.entries.insert(i, e)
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

// keepOutline drops the entries, the pending entries and the receipts, to which no record refers.
func (l *streamLog) keepOutline() {
	l.drop(0, l.entries.len())
	if l.receipts != nil {
		l.receipts = newReceipts(l.receipts.Idempotency)
	}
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
	l.groups.insert(i, group{strings.Clone(name), at, newRope[consumer](), newRope[Pending](), newRope[queuePlace]()})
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
	g.consumers.gen, g.pending.gen, g.queue.gen = l.gen, l.gen, l.gen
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
		at, p, _ := seek(&g.pending, id)
		g.dequeue(p)
		g.pending.cut(at, at+1)
	}
	l.addBytes(-len(c.name))
	g.consumers.cut(i, i+1)
}
