package keyspace

import (
	"iter"
	"math"
)

// Two versions of a copy-on-write tree share every node that no write has reached in between, and those
// nodes are in the same order in both. So the differences can be found without looking inside them.

// A stretch is where two sequences differ, between items that they have in common. One side may be empty.
type stretch[T any] struct {
	was, is []T
	from    int // the index at which is begins in its sequence
}

// stretches yields the places where two sequences differ. After a difference, it looks for the next common item
// no further than reach.
func stretches[T any, ID comparable](was, is []T, identity func(T) ID, reach int) iter.Seq[stretch[T]] {
	return func(yield func(stretch[T]) bool) {
		for i, j := 0, 0; i < len(was) || j < len(is); {
			if i < len(was) && j < len(is) && identity(was[i]) == identity(is[j]) {
				i, j = i+1, j+1
				continue
			}
			m, n := firstCommon(was[i:][:min(reach, len(was)-i)], is[j:][:min(reach, len(is)-j)], identity)
			if !yield(stretch[T]{was[i:][:m], is[j:][:n], j}) {
				return
			}
			i, j = i+m, j+n
		}
	}
}

// firstCommon returns the indexes of the nearest item that both have, or else their lengths.
func firstCommon[T any, ID comparable](a, b []T, identity func(T) ID) (inA, inB int) {
	if len(a) == 0 || len(b) == 0 {
		return len(a), len(b)
	}
	seenInA, seenInB := map[ID]int{}, map[ID]int{}
	for i := range max(len(a), len(b)) {
		if i < len(a) {
			id := identity(a[i])
			if j, found := seenInB[id]; found {
				return i, j
			}
			seenInA[id] = i
		}
		if i < len(b) {
			id := identity(b[i])
			if j, found := seenInA[id]; found {
				return j, i
			}
			seenInB[id] = i
		}
	}
	return len(a), len(b)
}

// A sharedNode is a node of a copy-on-write tree whose leaves are all at one depth.
type sharedNode[N any, ID comparable] interface {
	// identity is equal for two nodes if they are the same memory.
	identity() ID
	// height is 0 for a leaf.
	height() int
	appendChildren(to []N) []N
}

// unsharedLeaves yields the runs of leaves that lie between the nodes that two trees share, as they were
// and as they are.
func unsharedLeaves[N sharedNode[N, ID], ID comparable](was, is N) iter.Seq2[[]N, []N] {
	return func(yield func(was, is []N) bool) {
		visitUnshared([]N{was}, []N{is}, max(was.height(), is.height()), yield)
	}
}

// visitUnshared takes nodes of that height, or the root of a lower tree.
func visitUnshared[N sharedNode[N, ID], ID comparable](was, is []N, height int, visit func(was, is []N) bool) bool {
	below := func(nodes []N) (children []N) {
		if len(nodes) == 1 && nodes[0].height() < height {
			return nodes
		}
		for _, n := range nodes {
			children = n.appendChildren(children)
		}
		return children
	}
	for s := range stretches(was, is, N.identity, math.MaxInt) {
		if height == 0 && !visit(s.was, s.is) || height > 0 && !visitUnshared(below(s.was), below(s.is), height-1, visit) {
			return false
		}
	}
	return true
}

// A sortedLeaf has items in ascending order.
type sortedLeaf[T any] interface {
	width() int
	item(i int) T
}

// pairUp yields the items of the runs in order, each beside its counterpart in the other tree. The zero value
// stands for one that is missing.
func pairUp[L sortedLeaf[T], T any](runs iter.Seq2[[]L, []L], compare func(a, b T) int) iter.Seq2[T, T] {
	return func(yield func(was, is T) bool) {
		for wasLeaves, isLeaves := range runs {
			was, is := leafCursor[L, T]{leaves: wasLeaves}, leafCursor[L, T]{leaves: isLeaves}
			was.advance()
			is.advance()
			for was.hasItem || is.hasItem {
				order := oneIf(is.hasItem) - oneIf(was.hasItem)
				if order == 0 {
					order = compare(was.item, is.item)
				}
				if !yield(was.takeIf(order <= 0), is.takeIf(order >= 0)) {
					return
				}
			}
		}
	}
}

// A leafCursor goes through the items of a run of leaves.
type leafCursor[L sortedLeaf[T], T any] struct {
	leaves  []L
	next    int // in the first of them
	item    T
	hasItem bool
}

func (c *leafCursor[L, T]) advance() {
	for len(c.leaves) > 0 && c.next == c.leaves[0].width() {
		c.leaves, c.next = c.leaves[1:], 0
	}
	c.hasItem = len(c.leaves) > 0
	if c.hasItem {
		c.item = c.leaves[0].item(c.next)
		c.next++
	}
}

func (c *leafCursor[L, T]) takeIf(wanted bool) (item T) {
	if wanted {
		item = c.item
		c.advance()
	}
	return item
}
