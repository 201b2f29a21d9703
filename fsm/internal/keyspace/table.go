package keyspace

import (
	"math/bits"
	"slices"
)

// A table holds the slots of a database or a large hash in order. It is a copy-on-write trie over their
// positions. As those are hashes, it stays balanced by itself, and a lookup goes straight
// to its leaf: about half the cache misses of a B-tree, which is what a lookup costs.
type table struct {
	root subtable
	gen  uint64 // of the parts that it may change in place
}

const (
	digitBits = 4
	fanout    = 1 << digitBits
	maxDepth  = 64 / digitBits
	// A leaf splits above maxLeaf slots, and a branch merges again at half that.
	maxLeaf = 32
)

// A subtable is a leaf, or else a branch by the next digit of the position.
type subtable struct {
	slots    []slot
	children *[fanout]subtable
	count    int
	gen      uint64 // the generation that may change slots or children in place
}

func digit(pos uint64, depth int) uint64 { return pos >> (64 - digitBits*(depth+1)) % fanout }

// Len counts the slots.
func (t *table) Len() int { return t.root.count }

// Get returns the slot of a name at its position. If there is none, only its position is set.
func (t *table) Get(pos uint64, name string) slot {
	sub, depth := &t.root, 0
	for ; sub.children != nil; depth++ {
		sub = &sub.children[digit(pos, depth)]
	}
	if i, found := sub.search(pos, name, depth); found {
		return sub.slots[i]
	}
	return slot{pos: pos}
}

// guess says about where in a leaf a position belongs. They are evenly spread.
func (sub *subtable) guess(pos uint64, depth int) int {
	i, _ := bits.Mul64(pos<<(digitBits*depth), uint64(len(sub.slots)))
	return int(i)
}

// seek counts the slots of a leaf that come before a position.
func (sub *subtable) seek(pos uint64, depth int) int {
	i := sub.guess(pos, depth)
	for i > 0 && sub.slots[i-1].pos >= pos {
		i--
	}
	for i < len(sub.slots) && sub.slots[i].pos < pos {
		i++
	}
	return i
}

// search finds a name in a leaf, or where it belongs.
func (sub *subtable) search(pos uint64, name string, depth int) (i int, found bool) {
	for i = sub.seek(pos, depth); i < len(sub.slots) && sub.slots[i].pos == pos; i++ {
		if held := sub.slots[i].name(); held == name || held > name {
			return i, held == name
		}
	}
	return i, false
}

// Find returns the first slot at a position that matches. There must be one.
func (t *table) Find(pos uint64, matches func(slot) bool) slot {
	sub, depth := &t.root, 0
	for ; sub.children != nil; depth++ {
		sub = &sub.children[digit(pos, depth)]
	}
	i := sub.seek(pos, depth)
	for !matches(sub.slots[i]) {
		i++
	}
	return sub.slots[i]
}

// insertSnug is slices.Insert for the leaves, which are most of the memory. A full one
// grows by a quarter, where that would double it.
func insertSnug[T any](items []T, i int, item T) []T {
	if len(items) == cap(items) {
		items = append(slices.Grow([]T(nil), len(items)+len(items)/4+1), items...)
	}
	items = append(items, item)
	copy(items[i+1:], items[i:])
	items[i] = item
	return items
}

// Set adds or replaces a slot.
func (t *table) Set(s slot) { t.root.set(s, 0, t.gen) }

// Delete removes a slot, which must be there.
func (t *table) Delete(s slot) { t.root.delete(s, 0, t.gen) }

func (sub *subtable) own(gen uint64) {
	if sub.gen == gen {
		return
	}
	sub.gen, sub.slots = gen, slices.Clone(sub.slots)
	if sub.children != nil {
		sub.children = new(*sub.children)
	}
}

func (sub *subtable) set(s slot, depth int, gen uint64) (added bool) {
	sub.own(gen)
	if sub.children != nil {
		added = sub.children[digit(s.pos, depth)].set(s, depth+1, gen)
	} else if i, found := sub.search(s.pos, s.name(), depth); found {
		sub.slots[i] = s
	} else {
		sub.slots, added = insertSnug(sub.slots, i, s), true
	}
	if added {
		sub.count++
	}
	if len(sub.slots) > maxLeaf && depth < maxDepth {
		sub.split(depth)
	}
	return added
}

// split makes a branch of an owned leaf.
func (sub *subtable) split(depth int) {
	sub.children = new([fanout]subtable)
	for rest := sub.slots; len(rest) > 0; {
		n, d := 1, digit(rest[0].pos, depth)
		for n < len(rest) && digit(rest[n].pos, depth) == d {
			n++
		}
		sub.children[d], rest = subtable{slots: slices.Clone(rest[:n]), count: n, gen: sub.gen}, rest[n:]
	}
	sub.slots = nil
}

func (sub *subtable) delete(s slot, depth int, gen uint64) {
	sub.own(gen)
	sub.count--
	if sub.children == nil {
		i, _ := sub.search(s.pos, s.name(), depth)
		sub.slots = slices.Delete(sub.slots, i, i+1)
		return
	}
	sub.children[digit(s.pos, depth)].delete(s, depth+1, gen)
	if sub.count <= maxLeaf/2 {
		merged := make([]slot, 0, sub.count)
		sub.ascend(0, depth, func(s slot) bool {
			merged = append(merged, s)
			return true
		})
		sub.slots, sub.children = merged, nil
	}
}

// Scan visits the slots in order, until visit returns false.
func (t *table) Scan(visit func(slot) bool) { t.root.ascend(0, 0, visit) }

// Ascend is Scan from the position of pivot on.
func (t *table) Ascend(pivot slot, visit func(slot) bool) { t.root.ascend(pivot.pos, 0, visit) }

// Page serves a SCAN cursor; see scanTree.
func (t *table) Page(cursor uint64, count int, visit func(slot)) (next uint64) {
	return scanTree(t, slot{pos: cursor}, count, func(s slot) uint64 { return s.pos }, visit)
}

func (sub *subtable) ascend(from uint64, depth int, visit func(slot) bool) bool {
	for _, s := range sub.slots {
		if s.pos >= from && !visit(s) {
			return false
		}
	}
	if sub.children != nil {
		for i := digit(from, depth); i < fanout; i, from = i+1, 0 {
			if !sub.children[i].ascend(from, depth+1, visit) {
				return false
			}
		}
	}
	return true
}

// At returns the slot of a rank below Len.
func (t *table) At(rank int) slot {
	sub := &t.root
	for sub.children != nil {
		i := 0
		for ; rank >= sub.children[i].count; i++ {
			rank -= sub.children[i].count
		}
		sub = &sub.children[i]
	}
	return sub.slots[rank]
}
