package keyspace

import (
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

type ascender[T any] interface {
	Ascend(pivot T, visit func(T) bool)
}

// CursorShift is how many low bits are zero in the position at which a page of a scan ends.
// That lets a client's cursor be short.
const CursorShift = 32

// scanTree visits about count items from the position of pivot on, and returns the position
// to resume from, or 0 at the end. Items whose positions differ only below CursorShift are
// visited together, as no cursor could point between them.
func scanTree[T any](tree ascender[T], pivot T, count int, pos func(T) uint64, visit func(T)) (next uint64) {
	last := pos(pivot) >> CursorShift
	tree.Ascend(pivot, func(item T) bool {
		group := pos(item) >> CursorShift
		if count <= 0 && group != last {
			next = group << CursorShift
			return false
		}
		count--
		last = group
		visit(item)
		return true
	})
	return next
}
