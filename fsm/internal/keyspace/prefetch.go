package keyspace

// PrefetchWidth is the most keys that Prefetch takes.
const PrefetchWidth = 16

// Prefetch brings what commands on some keys will read into the processor's cache. It
// changes nothing. One command waits for memory many times in a row; here the keys take
// each step together, so their waits overlap.
//
// The functions below return a sum of what they read, so that the compiler keeps the reads.
func (tx *Tx) Prefetch(keys []string) {
	db := tx.database()
	found, sum := db.keys.prefetch(keys, make([]entry, 0, PrefetchWidth))
	tx.fetched += sum + prefetchValues(found)
	if !tx.writable {
		return
	}
	ends, firstElements := make([]deadlineItem, 0, PrefetchWidth), make([]deadlineItem, 0, PrefetchWidth)
	for _, ent := range found {
		at := ent.indexed()
		if at.end != Never {
			ends = append(ends, deadlineItem{at.end, ent.pos})
		}
		if at.firstElement != Never {
			firstElements = append(firstElements, deadlineItem{at.firstElement, ent.pos})
		}
	}
	tx.fetched += db.keyEnds.prefetch(ends) + db.elementDeadlines.prefetch(firstElements)
}

// prefetch appends the entries at the positions of keys to found.
func (t *table) prefetch(keys []string, found []entry) (_ []entry, sum uint64) {
	var lookups [PrefetchWidth]struct {
		pos     uint64
		reached *tableNode
		depth   int
	}
	steps := lookups[:len(keys)]
	for i, key := range keys {
		steps[i].pos, steps[i].reached = position(key), &t.root
	}
	for deeper := true; deeper; {
		deeper = false
		for i := range steps {
			if l := &steps[i]; l.reached.children != nil {
				l.reached, deeper = &l.reached.children[digit(l.pos, l.depth)], true
				l.depth++
			}
		}
	}
	for _, l := range steps {
		entries, guess := l.reached.entries, l.reached.guess(l.pos, l.depth)
		for j := max(guess-3, 0); j < min(guess+3, len(entries)); j++ {
			sum += entries[j].pos
		}
	}
	for _, l := range steps {
		if j := l.reached.seek(l.pos, l.depth); j < len(l.reached.entries) && l.reached.entries[j].pos == l.pos {
			found = append(found, l.reached.entries[j])
		}
	}
	return found, sum
}

func prefetchValues(entries []entry) (sum uint64) {
	for _, ent := range entries {
		sum += uint64(ent.data[0]) + uint64(ent.data[len(ent.data)-1])
		if ent.box != nil {
			sum += ent.box.gen
		}
	}
	hashes := make([]packedHash, 0, PrefetchWidth)
	for _, ent := range entries {
		if h, ok := ent.coll().(*packedHash); ok {
			hashes = append(hashes, *h)
		}
	}
	for i := range hashes {
		sum += hashes[i].prefetch()
	}
	return sum
}

func (x *deadlineIndex) prefetch(items []deadlineItem) (sum uint64) {
	const perCacheLine = 4
	var subs [PrefetchWidth]*indexNode
	reached := subs[:len(items)]
	for i := range reached {
		reached[i] = &x.root
	}
	for len(reached) > 0 && reached[0].children != nil { // all leaves are equally deep
		for i, sub := range reached {
			reached[i] = &sub.children[sub.search(items[i])]
		}
		for _, sub := range reached {
			sum += uint64(len(sub.items))
		}
		for _, sub := range reached {
			for j := 0; j < len(sub.items); j += perCacheLine {
				sum += sub.items[j].pos
			}
		}
	}
	return sum
}
