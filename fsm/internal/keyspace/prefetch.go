package keyspace

// PrefetchWidth is the most keys that Prefetch takes.
const PrefetchWidth = 16

// prefetchedFields is how much of a small hash is prefetched.
const prefetchedFields = 16

// Prefetch brings what commands on some keys will read into the processor's cache. It
// changes nothing. One command waits for memory many times in a row; here the keys take
// each step together, so their waits overlap.
//
// The functions below return a sum of what they read, so that the compiler keeps the reads.
func (tx *Tx) Prefetch(keys []string) {
	db := tx.database()
	found, sum := db.keys.prefetch(keys, make([]slot, 0, PrefetchWidth))
	tx.fetched += sum + prefetchValues(found)
	if !tx.writable {
		return
	}
	ends, sweeps := make([]due, 0, PrefetchWidth), make([]due, 0, PrefetchWidth)
	for _, s := range found {
		at := s.schedule()
		if at.end != Never {
			ends = append(ends, due{at.end, s.pos})
		}
		if at.sweep != Never {
			sweeps = append(sweeps, due{at.sweep, s.pos})
		}
	}
	tx.fetched += db.ends.prefetch(ends) + db.sweeps.prefetch(sweeps)
}

// prefetch appends the slots at the positions of keys to found.
func (t *table) prefetch(keys []string, found []slot) (_ []slot, sum uint64) {
	var lookups [PrefetchWidth]struct {
		pos     uint64
		reached *subtable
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
		slots, guess := l.reached.slots, l.reached.guess(l.pos, l.depth)
		for j := max(guess-3, 0); j < min(guess+3, len(slots)); j++ {
			sum += slots[j].pos
		}
	}
	for _, l := range steps {
		if j := l.reached.seek(l.pos, l.depth); j < len(l.reached.slots) && l.reached.slots[j].pos == l.pos {
			found = append(found, l.reached.slots[j])
		}
	}
	return found, sum
}

func prefetchValues(slots []slot) (sum uint64) {
	for _, s := range slots {
		sum += uint64(s.data[0]) + uint64(s.data[len(s.data)-1])
		if s.box != nil {
			sum += uint64(len(s.box.text))
		}
	}
	hashes := make([][]packedField, 0, PrefetchWidth)
	for _, s := range slots {
		if h, ok := s.coll().(*smallHash); ok {
			hashes = append(hashes, h.list[:min(len(h.list), prefetchedFields)])
		}
	}
	for _, fields := range hashes {
		for i := 0; i < len(fields); i += 2 {
			sum += uint64(fields[i].deadline)
		}
	}
	for _, fields := range hashes {
		for _, f := range fields {
			sum += uint64(f.data[0])
		}
	}
	return sum
}

func (x *index) prefetch(dues []due) (sum uint64) {
	const perCacheLine = 4
	var subs [PrefetchWidth]*subindex
	reached := subs[:len(dues)]
	for i := range reached {
		reached[i] = &x.root
	}
	for len(reached) > 0 && reached[0].children != nil { // all leaves are equally deep
		for i, sub := range reached {
			reached[i] = &sub.children[sub.search(dues[i])]
		}
		for _, sub := range reached {
			sum += uint64(len(sub.dues))
		}
		for _, sub := range reached {
			for j := 0; j < len(sub.dues); j += perCacheLine {
				sum += sub.dues[j].pos
			}
		}
	}
	return sum
}
