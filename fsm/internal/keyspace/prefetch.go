package keyspace

// PrefetchWidth is the most keys that Prefetch takes.
const PrefetchWidth = 16

// Prefetch brings what commands on some keys will read into the processor's cache. It
// changes nothing. One command waits for memory many times in a row; here the keys take
// each step together, so their waits overlap.
//
// The functions below return a sum of what they read, so that the compiler keeps the reads.
func (tx *Tx) Prefetch(keys []string) {
	places, sum := tx.database().keys.prefetch(keys, make([]place, 0, PrefetchWidth))
	boxes := make([]*box, 0, PrefetchWidth)
	for _, p := range places {
		sum += p.prefetch()
	}
	for _, p := range places {
		if s := &p.page.slots[p.i]; s.isOutside {
			o := &p.page.outside[s.offset]
			sum += uint64(o.data[0])
			if o.box != nil {
				boxes = append(boxes, o.box)
			}
		}
	}
	tx.fetched += sum + prefetchBoxes(boxes)
}

// prefetch appends to found the places of the entries at the positions of keys.
func (t *table) prefetch(keys []string, found []place) (_ []place, sum uint64) {
	var lookups [PrefetchWidth]struct {
		pos, limit uint64
		reached    *tableNode
		guess      int
	}
	steps := lookups[:len(keys)]
	for i, key := range keys {
		steps[i].pos, steps[i].limit, steps[i].reached = position(key), noLimit, &t.root
	}
	for len(steps) > 0 && steps[0].reached.children != nil { // all leaves are equally deep
		for i := range steps {
			l := &steps[i]
			children := l.reached.children
			guess := l.reached.guess(l.pos, l.limit, len(children))
			sum += children[max(guess-1, 0)].first + children[guess].first + children[min(guess+1, len(children)-1)].first
		}
		for i := range steps {
			l := &steps[i]
			child := l.reached.lastChildFrom(l.pos, l.limit)
			l.reached, l.limit = &l.reached.children[child], l.reached.limitOf(child, l.limit)
		}
	}
	for i := range steps {
		l := &steps[i]
		slots := l.reached.page.slots
		l.guess = l.reached.guess(l.pos, l.limit, len(slots))
		for j := max(l.guess-3, 0); j < min(l.guess+4, len(slots)); j += 2 {
			sum += slots[j].pos
		}
	}
	for _, l := range steps {
		p := &l.reached.page
		if i := p.seek(l.pos, l.guess); i < len(p.slots) && p.slots[i].pos == l.pos {
			found = append(found, place{p, i})
		}
	}
	return found, sum
}

func (p place) prefetch() (sum uint64) {
	s := &p.page.slots[p.i]
	if s.isOutside {
		return uint64(p.page.outside[s.offset].deadline)
	}
	if text := p.page.packed(s); len(text) > 0 {
		sum = uint64(text[0]) + uint64(text[len(text)-1])
	}
	return sum
}

// prefetch reads all of a page, and the beginnings of what it points to.
func (p *page) prefetch() (sum uint64) {
	const cacheLine = 64
	for i := 0; i < len(p.text); i += cacheLine {
		sum += uint64(p.text[i])
	}
	boxes := make([]*box, 0, maxPageSlots)
	for i := range p.outside {
		o := &p.outside[i]
		sum += uint64(o.data[0])
		if o.box != nil {
			boxes = append(boxes, o.box)
		}
	}
	return sum + prefetchBoxes(boxes)
}

func prefetchBoxes(boxes []*box) (sum uint64) {
	for _, b := range boxes {
		sum += b.gen
	}
	for _, b := range boxes {
		if h, ok := b.coll.(*packedHash); ok {
			sum += h.prefetch()
		}
	}
	return sum
}
