package keyspace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A loader builds a database from the keys of a snapshot, which Tenure writes in the table's order. It
// cuts them into batches, and each batch is packed into its final pages by a goroutine of its own. The
// result does not depend on how the goroutines are scheduled.
type loader struct {
	batches []*loadBatch
	next    loadBatch // has not started
	from    int64     // the offset in the input at which next began
	last    entry     // the latest that came in order
	// strays are the keys that came out of order, which the format allows. They are inserted at the end.
	strays database
}

const (
	// A batch ends at this many entries, or bytes of input. Its entries keep that input in memory.
	batchEntries, batchBytes = 8192, 1 << 20
	// maxLoading is the most batches that are packed at once. It bounds the input that is held in memory.
	maxLoading = 16
	// loadedFill is how full, in percent, the nodes of a loaded table are. The rest is room for new entries.
	loadedFill = 85
)

// A loadBatch is a run of entries in order.
type loadBatch struct {
	entries  []entry
	elements []*encodedElements // of those entries whose boxes are still empty

	// These are set once done is closed.
	done   chan struct{}
	err    error
	leaves []tableNode
	counts [dueKinds][]deadlineCount
	totals totals
}

// add takes the next key, which ends at an offset in the input. If the key's elements are yet to be loaded, they come with it.
func (l *loader) add(ent entry, elements *encodedElements, offset int64) error {
	if l.last.exists() && compareEntries(ent, l.last) <= 0 {
		return l.addStray(ent, elements)
	}
	l.last, l.next.entries = ent, append(l.next.entries, ent)
	if elements != nil {
		l.next.elements = append(l.next.elements, elements)
	}
	if len(l.next.entries) == batchEntries || offset-l.from >= batchBytes {
		l.startBatch()
		l.from = offset
	}
	return nil
}

func (l *loader) addStray(ent entry, elements *encodedElements) error {
	if elements != nil {
		if err := elements.load(); err != nil {
			return err
		}
	}
	return l.strays.insertNew(ent)
}

func (l *loader) startBatch() {
	b := &loadBatch{entries: l.next.entries, elements: l.next.elements, done: make(chan struct{})}
	go b.run()
	l.batches, l.next = append(l.batches, b), loadBatch{}
	if len(l.batches) > maxLoading {
		oldest := l.batches[len(l.batches)-1-maxLoading]
		<-oldest.done
		l.next.entries, oldest.entries = oldest.entries[:0], nil
	}
}

// finish waits for the batches. If several have failed, it returns the error of the first.
func (l *loader) finish() (*database, error) {
	if len(l.next.entries) > 0 {
		l.startBatch()
	}
	for _, b := range l.batches {
		<-b.done
		if b.err != nil {
			return nil, b.err
		}
	}
	db := assemble(l.batches)
	l.batches = nil
	for ent := range l.strays.keys.Scan {
		if err := db.insertNew(ent); err != nil {
			return nil, err
		}
	}
	return db, nil
}

// assemble joins packed batches into one database.
func assemble(batches []*loadBatch) *database {
	db := new(database)
	var leaves []tableNode
	var counts [dueKinds][][]deadlineCount
	for _, b := range batches {
		leaves = append(leaves, b.leaves...)
		db.add(b.totals)
		for kind := range dueKinds {
			counts[kind] = append(counts[kind], b.counts[kind])
		}
	}
	db.keys.root = rootOver(leaves, maxChildren, branch)
	for kind := range dueKinds {
		db.keys.counts[kind] = loadCounts(mergeCounts(counts[kind]))
	}
	return db
}

// tableOf makes a table of a few entries with distinct names. It takes less work than to set each.
func tableOf(entries []entry) table {
	slices.SortFunc(entries, compareEntries)
	b := &loadBatch{entries: entries}
	b.pack()
	return assemble([]*loadBatch{b}).keys
}

func compareEntries(a, b entry) int {
	if a.pos != b.pos {
		return cmp.Compare(a.pos, b.pos)
	}
	return strings.Compare(a.key, b.key)
}

func (db *database) insertNew(ent entry) error {
	old := db.keys.Get(ent.key)
	if old.exists() {
		return fmt.Errorf("key %.64q occurs twice", ent.key)
	}
	ent.spot = old.spot
	db.insert(&ent)
	return nil
}

func (b *loadBatch) run() {
	defer close(b.done)
	for _, elements := range b.elements {
		b.err = elements.load()
		if b.err != nil {
			return
		}
	}
	b.pack()
	// They share the input's memory.
	clear(b.entries)
	b.elements = nil
}

func (b *loadBatch) pack() {
	var next page // its arrays are used again for every leaf
	var deadlines [dueKinds][]Deadline
	deadlines[byEnd] = make([]Deadline, 0, len(b.entries))
	for i := range b.entries {
		ent := &b.entries[i]
		is := ent.indexed()
		b.totals.add(is.totals)
		for kind, d := range is.dues {
			if d != Never {
				deadlines[kind] = append(deadlines[kind], d)
			}
		}
		next.insert(len(next.slots), ent, is.dues)
		if next.fill() >= loadedFill || i == len(b.entries)-1 {
			b.leaves = append(b.leaves, leaf(joinRuns(next.whole()), 0))
			next = page{next.slots[:0], next.text[:0], next.outside[:0]}
		}
	}
	for kind := range dueKinds {
		b.counts[kind] = countDeadlines(deadlines[kind])
	}
}

// rootOver builds the branches of a tree, level by level from its leaves, and returns its root.
func rootOver[N any](level []N, maxWidth int, newBranch func(children []N, gen uint64) N) (root N) {
	for len(level) > 1 {
		var above []N
		for children := range slices.Chunk(level, maxWidth*loadedFill/100) {
			above = append(above, newBranch(slices.Clone(children), 0))
		}
		level = above
	}
	if len(level) == 1 {
		root = level[0]
	}
	return root
}
