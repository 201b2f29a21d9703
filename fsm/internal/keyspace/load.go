package keyspace

import (
	"fmt"
	"slices"
	"sync"
)

// A loader builds a database from the keys of a snapshot, which Tenure writes in the table's order. It
// cuts them into batches, and each batch is packed into its final pages by a goroutine of its own. The
// result does not depend on how the goroutines are scheduled.
type loader struct {
	batches []*loadBatch
	waiting []entry // for the next batch
	from    int64   // the offset in the input at which they began
	last    entry   // the latest that came in order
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

// A loadBatch is a run of entries. Its other fields are set once done is closed.
type loadBatch struct {
	entries []entry
	done    chan struct{}

	leaves []tableNode
	counts [dueKinds][]deadlineCount
	totals totals
}

// add takes the next key, which ends at an offset in the input.
func (l *loader) add(ent entry, offset int64) error {
	if l.last.exists() && (ent.pos < l.last.pos || ent.pos == l.last.pos && ent.key <= l.last.key) {
		return l.strays.insertNew(ent)
	}
	l.last = ent
	l.waiting = append(l.waiting, ent)
	if len(l.waiting) == batchEntries || offset-l.from >= batchBytes {
		l.startBatch()
		l.from = offset
	}
	return nil
}

func (l *loader) startBatch() {
	b := &loadBatch{entries: l.waiting, done: make(chan struct{})}
	go b.pack()
	l.batches, l.waiting = append(l.batches, b), nil
	if len(l.batches) > maxLoading {
		oldest := l.batches[len(l.batches)-1-maxLoading]
		<-oldest.done
		l.waiting, oldest.entries = oldest.entries[:0], nil
	}
}

func (l *loader) finish() (*database, error) {
	if len(l.waiting) > 0 {
		l.startBatch()
	}
	db := new(database)
	var leaves []tableNode
	var counts [dueKinds][][]deadlineCount
	for _, b := range l.batches {
		<-b.done
		leaves = append(leaves, b.leaves...)
		db.add(b.totals)
		for kind := range dueKinds {
			counts[kind] = append(counts[kind], b.counts[kind])
		}
	}
	l.batches = nil
	db.keys.root = rootOver(leaves, maxChildren, branch)
	for kind := range dueKinds {
		db.keys.counts[kind] = loadCounts(mergeCounts(counts[kind]))
	}
	for ent := range l.strays.keys.Scan {
		if err := db.insertNew(ent); err != nil {
			return nil, err
		}
	}
	return db, nil
}

func (db *database) insertNew(ent entry) error {
	if db.keys.Get(ent.pos, ent.key).exists() {
		return fmt.Errorf("key %.64q occurs twice", ent.key)
	}
	db.insert(ent)
	return nil
}

func (b *loadBatch) pack() {
	defer close(b.done)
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
	clear(b.entries) // they share the input's memory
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

// A deadlineCount is how many entries have one deadline. A list of them is in order, without repeats.
type deadlineCount struct {
	at    Deadline
	count uint32
}

func appendCount(list []deadlineCount, c deadlineCount) []deadlineCount {
	if last := len(list) - 1; last >= 0 && list[last].at == c.at {
		list[last].count += c.count
		return list
	}
	return append(list, c)
}

func countDeadlines(deadlines []Deadline) (list []deadlineCount) {
	slices.Sort(deadlines)
	for _, d := range deadlines {
		list = appendCount(list, deadlineCount{d, 1})
	}
	return list
}

// mergeCounts adds lists together, and lets go of them. It is a merge sort whose halves run at once.
func mergeCounts(lists [][]deadlineCount) (merged []deadlineCount) {
	switch len(lists) {
	case 0:
		return nil
	case 1:
		merged, lists[0] = lists[0], nil
		return merged
	}
	var a, b []deadlineCount
	var halves sync.WaitGroup
	halves.Go(func() { a = mergeCounts(lists[:len(lists)/2]) })
	b = mergeCounts(lists[len(lists)/2:])
	halves.Wait()
	merged = make([]deadlineCount, 0, len(a)+len(b))
	for len(a) > 0 || len(b) > 0 {
		if len(b) == 0 || len(a) > 0 && a[0].at <= b[0].at {
			merged, a = appendCount(merged, a[0]), a[1:]
		} else {
			merged, b = appendCount(merged, b[0]), b[1:]
		}
	}
	return merged
}

func loadCounts(list []deadlineCount) deadlineCounts {
	var leaves []countsNode
	for part := range slices.Chunk(list, maxCountsWidth*loadedFill/100) {
		deadlines, counts := make([]Deadline, len(part)), make([]uint32, len(part))
		for i, c := range part {
			deadlines[i], counts[i] = c.at, c.count
		}
		leaves = append(leaves, countsLeaf(deadlines, counts, 0))
	}
	return deadlineCounts{rootOver(leaves, maxCountsWidth, countsBranch)}
}
