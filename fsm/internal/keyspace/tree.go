package keyspace

import (
	"iter"

	"github.com/tidwall/btree"
	"github.com/zeebo/xxh3"
)

func position(name string) uint64 { return xxh3.HashString(name) }

func newTree[T any](less func(a, b T) bool) *btree.BTreeG[T] {
	return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
}

// cloneFrozen copies a tree that nobody will change again. Copy alone would write
// to its receiver, racing with a snapshot that is reading it.
func cloneFrozen[T any](tree *btree.BTreeG[T]) *btree.BTreeG[T] {
	header := *tree
	return header.Copy()
}

// CursorShift is how many low bits are zero in the position at which a page of a scan ends.
// That lets a client's cursor be short.
const CursorShift = 32

// scanTree is scanFrom for a B-tree, from the position of pivot on.
func scanTree[T any](tree *btree.BTreeG[T], pivot T, count int, pos func(T) uint64, visit func(T)) (next uint64) {
	return scanFrom(pos(pivot), count, func(yield func(T) bool) { tree.Ascend(pivot, yield) }, pos, visit)
}

// scanFrom visits about count of the items, which begin at a cursor, and returns the position
// to resume from, or 0 at the end. Items whose positions differ only below CursorShift are
// visited together, as no cursor could point between them.
func scanFrom[T any](cursor uint64, count int, items iter.Seq[T], pos func(T) uint64, visit func(T)) (next uint64) {
	last := cursor >> CursorShift
	for item := range items {
		group := pos(item) >> CursorShift
		if count <= 0 && group != last {
			return group << CursorShift
		}
		count--
		last = group
		visit(item)
	}
	return 0
}
