package keyspace

import (
	"math/bits"
	"slices"
)

// A table holds the entries of a database or of a large hash, in order. It is a copy-on-write trie
// over their positions. Positions are hashes, so the trie stays balanced by itself, and a lookup goes
// straight to its leaf. That takes about half the cache misses of a B-tree, and cache misses are most
// of what a lookup costs.
type table struct {
	root tableNode
	gen  uint64 // of the parts that it may change in place
}

const (
	digitBits = 4
	fanout    = 1 << digitBits
	maxDepth  = 64 / digitBits
	// A leaf splits above maxLeaf entries, and a branch merges again at half that.
	maxLeaf = 32
)

// A tableNode is a leaf, or else a branch by the next digit of the position.
type tableNode struct {
	entries  []entry
	children *[fanout]tableNode
	count    int
	gen      uint64 // the generation that may change entries or children in place
}

func digit(pos uint64, depth int) uint64 { return pos >> (64 - digitBits*(depth+1)) % fanout }

// Len counts the entries.
func (t *table) Len() int { return t.root.count }

// Get returns the entry of a name at its position. If there is none, only its position is set.
func (t *table) Get(pos uint64, name string) entry {
	sub, depth := &t.root, 0
	for ; sub.children != nil; depth++ {
		sub = &sub.children[digit(pos, depth)]
	}
	if i, found := sub.search(pos, name, depth); found {
		return sub.entries[i]
	}
	return entry{pos: pos}
}

// guess says about where in a leaf a position belongs. Positions are evenly spread.
func (sub *tableNode) guess(pos uint64, depth int) int {
	i, _ := bits.Mul64(pos<<(digitBits*depth), uint64(len(sub.entries)))
	return int(i)
}

// seek counts the entries of a leaf that come before a position.
func (sub *tableNode) seek(pos uint64, depth int) int {
	i := sub.guess(pos, depth)
	for i > 0 && sub.entries[i-1].pos >= pos {
		i--
	}
	for i < len(sub.entries) && sub.entries[i].pos < pos {
		i++
	}
	return i
}

// search finds a name in a leaf, or where it belongs.
func (sub *tableNode) search(pos uint64, name string, depth int) (i int, found bool) {
	for i = sub.seek(pos, depth); i < len(sub.entries) && sub.entries[i].pos == pos; i++ {
		if held := sub.entries[i].name(); held == name || held > name {
			return i, held == name
		}
	}
	return i, false
}

// Find returns the first entry at a position that matches. There must be one.
func (t *table) Find(pos uint64, matches func(entry) bool) entry {
	sub, depth := &t.root, 0
	for ; sub.children != nil; depth++ {
		sub = &sub.children[digit(pos, depth)]
	}
	i := sub.seek(pos, depth)
	for !matches(sub.entries[i]) {
		i++
	}
	return sub.entries[i]
}

// insertCompact is slices.Insert for the leaves, which are most of the memory. A full leaf grows by a
// quarter, whereas slices.Insert would double it.
func insertCompact[T any](items []T, i int, item T) []T {
	if len(items) == cap(items) {
		items = append(slices.Grow([]T(nil), len(items)+len(items)/4+1), items...)
	}
	items = append(items, item)
	copy(items[i+1:], items[i:])
	items[i] = item
	return items
}

// Set adds or replaces an entry.
func (t *table) Set(ent entry) { t.root.set(ent, 0, t.gen) }

// Delete removes an entry, which must be there.
func (t *table) Delete(ent entry) { t.root.delete(ent, 0, t.gen) }

func (sub *tableNode) own(gen uint64) {
	if sub.gen == gen {
		return
	}
	sub.gen, sub.entries = gen, slices.Clone(sub.entries)
	if sub.children != nil {
		sub.children = new(*sub.children)
	}
}

func (sub *tableNode) set(ent entry, depth int, gen uint64) (added bool) {
	sub.own(gen)
	if sub.children != nil {
		added = sub.children[digit(ent.pos, depth)].set(ent, depth+1, gen)
	} else if i, found := sub.search(ent.pos, ent.name(), depth); found {
		sub.entries[i] = ent
	} else {
		sub.entries, added = insertCompact(sub.entries, i, ent), true
	}
	if added {
		sub.count++
	}
	if len(sub.entries) > maxLeaf && depth < maxDepth {
		sub.split(depth)
	}
	return added
}

// split makes a branch of an owned leaf.
func (sub *tableNode) split(depth int) {
	sub.children = new([fanout]tableNode)
	for rest := sub.entries; len(rest) > 0; {
		n, d := 1, digit(rest[0].pos, depth)
		for n < len(rest) && digit(rest[n].pos, depth) == d {
			n++
		}
		sub.children[d], rest = tableNode{entries: slices.Clone(rest[:n]), count: n, gen: sub.gen}, rest[n:]
	}
	sub.entries = nil
}

func (sub *tableNode) delete(ent entry, depth int, gen uint64) {
	sub.own(gen)
	sub.count--
	if sub.children == nil {
		i, _ := sub.search(ent.pos, ent.name(), depth)
		sub.entries = slices.Delete(sub.entries, i, i+1)
		return
	}
	sub.children[digit(ent.pos, depth)].delete(ent, depth+1, gen)
	if sub.count <= maxLeaf/2 {
		merged := make([]entry, 0, sub.count)
		sub.ascend(0, depth, func(ent entry) bool {
			merged = append(merged, ent)
			return true
		})
		sub.entries, sub.children = merged, nil
	}
}

// Scan visits the entries in order, until visit returns false.
func (t *table) Scan(visit func(entry) bool) { t.root.ascend(0, 0, visit) }

// Ascend is Scan from the position of pivot on.
func (t *table) Ascend(pivot entry, visit func(entry) bool) { t.root.ascend(pivot.pos, 0, visit) }

// Page serves a SCAN cursor; see scanTree.
func (t *table) Page(cursor uint64, count int, visit func(entry)) (next uint64) {
	return scanTree(t, entry{pos: cursor}, count, func(ent entry) uint64 { return ent.pos }, visit)
}

func (sub *tableNode) ascend(from uint64, depth int, visit func(entry) bool) bool {
	for _, ent := range sub.entries {
		if ent.pos >= from && !visit(ent) {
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

// At returns the entry of a rank below Len.
func (t *table) At(rank int) entry {
	sub := &t.root
	for sub.children != nil {
		i := 0
		for ; rank >= sub.children[i].count; i++ {
			rank -= sub.children[i].count
		}
		sub = &sub.children[i]
	}
	return sub.entries[rank]
}
