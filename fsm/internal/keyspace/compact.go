package keyspace

import "slices"

// The slices in the trees are most of a node's memory. Go's append would leave up to half of each
// unused, and never gives any back. These functions keep a slice's capacity close to its length.

// withRoom returns items, or a copy of them, with room for n more. A copy has an eighth to spare,
// besides what Go adds by rounding it up to a size class.
func withRoom[T any](items []T, n int) []T {
	if len(items)+n <= cap(items) {
		return items
	}
	return append(slices.Grow([]T(nil), len(items)+len(items)/8+n), items...)
}

// insertCompact is slices.Insert for one item.
func insertCompact[T any](items []T, i int, item T) []T {
	items = append(withRoom(items, 1), item)
	copy(items[i+1:], items[i:])
	items[i] = item
	return items
}

// deleteCompact is slices.Delete, but moves what is left to a smaller array once a third of the old one is unused.
func deleteCompact[T any](items []T, from, to int) []T {
	const few = 4 // spare items that are never worth a copy
	items = slices.Delete(items, from, to)
	if cap(items) > len(items)+len(items)/2+few {
		return append([]T(nil), items...)
	}
	return items
}
