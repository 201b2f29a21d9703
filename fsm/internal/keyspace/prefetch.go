package keyspace

// PrefetchWidth is the most keys that Prefetch takes.
const PrefetchWidth = 16

// Prefetch brings what commands on some keys will read into the processor's cache. It
// changes nothing. One command waits for memory many times in a row; here the keys take
// each step together, so their waits overlap. It leaves their routes for the lookups to follow.
//
// Go has no instruction for this, so the functions below read the memory. They sum what they read, or the
// compiler would drop the reads.
func (tx *Tx) Prefetch(keys []string) {
	var room [PrefetchWidth]descent
	var reads readList
	descents := room[:len(keys)]
	table := &tx.ks.dbs[tx.db].keys
	if table.Len() == 0 || len(keys) == 0 {
		return
	}
	for i, key := range keys {
		descents[i] = table.descend(position(key))
	}
	for descents[0].node.children != nil { // all leaves are equally deep
		for i := range descents {
			descents[i].planBranch(&reads)
		}
		reads.run()
		for i := range descents {
			descents[i].stepDown()
		}
	}
	for i := range descents {
		descents[i].planSlots(&reads, tx.writable)
	}
	reads.run()
	outsides := make([]*outside, 0, PrefetchWidth)
	for i := range descents {
		if o := descents[i].planEntry(&reads, tx.writable); o != nil {
			outsides = append(outsides, o)
		}
	}
	reads.run()
	tx.prefetched.sum += reads.sum + prefetchOutsides(outsides)
	for i := range descents {
		tx.prefetched.spots[i] = descents[i].spot
	}
	tx.prefetched.next, tx.prefetched.count = 0, len(descents)
}

// prefetched is what is left of a transaction's latest Prefetch.
type prefetched struct {
	spots       [PrefetchWidth]spot
	next, count int    // of spots; those before next have been used
	sum         uint64 // of what was read
}

// locate is [table.Locate] in the selected database. It takes no search if the key was prefetched.
func (tx *Tx) locate(key string) spot {
	pos, p := position(key), &tx.prefetched
	for i := p.next; i < p.count; i++ {
		if p.spots[i].pos == pos {
			p.next = i
			return p.spots[i]
		}
	}
	return tx.partWith(key).keys.Locate(pos)
}

// A readList has addresses that are to be read. The loop that reads them does nothing else, so the
// processor can have many of the reads under way at once.
type readList struct {
	words          [6 * PrefetchWidth]*uint64
	bytes          [2 * PrefetchWidth]*byte
	nWords, nBytes int
	sum            uint64
}

func (l *readList) addWord(w *uint64) { l.words[l.nWords], l.nWords = w, l.nWords+1 }
func (l *readList) addByte(b *byte)   { l.bytes[l.nBytes] = b; l.nBytes++ }

func (l *readList) run() {
	var sum uint64
	for _, w := range l.words[:l.nWords] {
		sum += *w
	}
	for _, b := range l.bytes[:l.nBytes] {
		sum += uint64(*b)
	}
	l.sum, l.nWords, l.nBytes = l.sum+sum, 0, 0
}

func (d *descent) planBranch(reads *readList) {
	children := d.node.children
	d.guessAmong(len(children))
	reads.addWord(&children[max(d.guess-1, 0)].first)
	reads.addWord(&children[d.guess].first)
	reads.addWord(&children[d.guess].gen)
	reads.addWord(&children[min(d.guess+1, len(children)-1)].first)
}

func (d *descent) planSlots(reads *readList, writing bool) {
	slots := d.node.page.slots
	d.guessAmong(len(slots))
	reads.addWord(&slots[max(d.guess-3, 0)].pos)
	reads.addWord(&slots[d.guess].pos)
	reads.addWord(&slots[min(d.guess+3, len(slots)-1)].pos)
	if writing { // a new entry moves the later slots
		reads.addWord(&d.node.gen)
		reads.addWord(&slots[len(slots)-1].pos)
	}
}

// planEntry returns the entry if it is outside the packed text.
func (d *descent) planEntry(reads *readList, writing bool) *outside {
	p := &d.node.page
	i := d.stepToSlot()
	var text []byte
	switch {
	case i == len(p.slots) || p.slots[i].pos != d.pos:
		if writing { // a new entry goes after the others
			text = p.text[len(p.text):min(len(p.text)+cacheLine, cap(p.text))]
		}
	case p.slots[i].isOutside():
		return &p.outside[p.slots[i].offset()]
	default:
		text = p.packed(&p.slots[i])
	}
	if len(text) > 0 {
		reads.addByte(&text[0])
		reads.addByte(&text[len(text)-1])
	}
	return nil
}

const cacheLine = 64

// prefetch reads all of a page, and the beginnings of what it points to.
func (p *page) prefetch() (sum uint64) {
	for i := 0; i < len(p.text); i += cacheLine {
		sum += uint64(p.text[i])
	}
	outsides := make([]*outside, 0, maxPageSlots)
	for i := range p.outside {
		outsides = append(outsides, &p.outside[i])
	}
	return sum + prefetchOutsides(outsides)
}

func prefetchOutsides(outsides []*outside) (sum uint64) {
	for _, o := range outsides {
		sum += uint64(o.deadline)
	}
	for _, o := range outsides {
		sum += uint64(o.data[0])
		if o.box != nil {
			sum += o.box.gen
		}
	}
	hashes := make([]packedHash, 0, PrefetchWidth)
	for _, o := range outsides {
		if o.box == nil || len(hashes) == cap(hashes) {
			continue
		}
		if h, ok := o.box.coll.(*packedHash); ok {
			hashes = append(hashes, *h)
		}
	}
	for i := range hashes {
		sum += hashes[i].prefetch()
	}
	return sum
}
