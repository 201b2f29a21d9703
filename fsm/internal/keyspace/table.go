package keyspace

// A table holds the entries of a database or of a large hash, in order of position, and then of name.
// It is a copy-on-write B+tree whose leaves are pages.
//
// The table is also the deadline index. Each node knows the earliest deadlines below it, so one
// descent finds the next entry to expire, and a renewal seldom changes more than its own leaf.
type table struct {
	root   tableNode
	counts [dueKinds]deadlineCounts
	gen    uint64 // of the parts that it may change in place
}

// A dueKind is one of the deadlines by which a table indexes an entry.
type dueKind uint8

const (
	// byEnd is the moment when the entry stops existing: its own deadline, or that of its last
	// element if every element has one.
	byEnd dueKind = iota
	// byFirstElement is the earliest deadline among the entry's elements.
	byFirstElement
	dueKinds
)

// dues has a deadline of each kind.
type dues [dueKinds]Deadline

var neverDue = dues{Never, Never}

// Len counts the entries.
func (t *table) Len() int { return t.root.count }

// Get returns the entry of a name. If there is none, only its spot is set.
func (t *table) Get(name string) (ent entry) {
	t.read(t.Locate(position(name)), name, &ent)
	return ent
}

// read is Get for a caller that has the spot. It fills ent in place, as an entry is slow to return.
// It returns the entry's slot, or nil.
func (t *table) read(at spot, name string, ent *entry) *slot {
	n, r := &t.root, at.route
	for n.children != nil {
		var i int
		i, r = n.childFor(at.pos, name, r)
		n = &n.children[i]
	}
	*ent = entry{spot: at}
	i, found := n.search(at.pos, name, r)
	if !found {
		return nil
	}
	n.page.readNamed(i, name, ent)
	return &n.page.slots[i]
}

// slotOf returns the slot of a name, or nil.
func (t *table) slotOf(name string) *slot {
	var ent entry
	return t.read(t.Locate(position(name)), name, &ent)
}

// Set adds or replaces an entry, whose deadlines are due. It copies the name and the short value.
func (t *table) Set(ent *entry, due dues) {
	if t.Len() == 0 {
		t.root = leaf(page{}, t.gen)
	}
	was, _ := t.root.set(ent, due, ent.route, t.gen)
	t.recount(was, due)
	if t.root.fill() > 100 {
		t.root = branch([]tableNode{t.root}, t.gen)
		t.root.split(0)
	}
}

// Delete removes an entry, which must be there.
func (t *table) Delete(ent *entry) {
	t.recount(t.root.delete(ent, ent.route, t.gen), neverDue)
	for len(t.root.children) == 1 {
		t.root = t.root.children[0]
	}
}

func (t *table) recount(from, to dues) {
	for kind := range t.counts {
		t.counts[kind].move(from[kind], to[kind], t.gen)
	}
}

// At returns the entry of a rank below Len.
func (t *table) At(rank int) entry {
	n := &t.root
	for n.children != nil {
		i := 0
		for ; rank >= n.children[i].count; i++ {
			rank -= n.children[i].count
		}
		n = &n.children[i]
	}
	return n.page.entry(rank)
}

// A place is where an entry is stored, until the table next changes. A walk yields places, so that
// it copies only what its caller needs.
type place struct {
	page *page
	i    int
}

func (p place) slot() *slot   { return &p.page.slots[p.i] }
func (p place) pos() uint64   { return p.page.slots[p.i].pos }
func (p place) end() Deadline { return p.page.slots[p.i].end }
func (p place) name() string  { return p.page.name(p.i) }
func (p place) entry() entry  { return p.page.entry(p.i) }

// Ascend visits the entries from a position on, in order, until visit returns false.
func (t *table) Ascend(from uint64, visit func(place) bool) { t.root.ascend(from, visit) }

// Scan visits copies of all the entries in order, until visit returns false.
func (t *table) Scan(visit func(entry) bool) {
	t.Ascend(0, func(p place) bool { return visit(p.entry()) })
}

// Page serves a SCAN cursor; see scanFrom.
func (t *table) Page(cursor uint64, count int, visit func(place)) (next uint64) {
	return scanFrom(cursor, count, func(yield func(place) bool) { t.Ascend(cursor, yield) }, place.pos, visit)
}

// Drain visits the pages in order, until visit returns false, and leaves the table empty. It lets go of
// each page after its visit. So a fork that is drained keeps ever less of what its original has replaced.
func (t *table) Drain(visit func(*page) bool) bool {
	root, gen := t.root, t.gen
	*t = table{gen: gen}
	return root.drain(gen, visit)
}

// firstSlotFrom returns the first slot that is at or after a position, or nil.
func (t *table) firstSlotFrom(pos uint64) (first *slot) {
	d := t.descend(pos)
	d.toLeaf()
	if i, slots := d.stepToSlot(), d.node.page.slots; i < len(slots) {
		return &slots[i]
	}
	t.Ascend(pos, func(p place) bool {
		first = p.slot()
		return false
	})
	return first
}
