package keyspace

import (
	"iter"
	"math"

	"github.com/tidwall/btree"
)

// This file fits the three kinds of tree to the comparison in changes_trees.go.

var _ sharedNode[*tableNode, tableNodeID] = (*tableNode)(nil)

// A tableNodeID tells nodes by their arrays, as a node itself is copied along with its parent.
type tableNodeID struct {
	children *tableNode
	slots    *slot
}

func (n *tableNode) identity() tableNodeID {
	return tableNodeID{firstOf(n.children), firstOf(n.page.slots)}
}
func (n *tableNode) width() int       { return len(n.page.slots) }
func (n *tableNode) item(i int) place { return place{&n.page, i} }

func (n *tableNode) height() int {
	if len(n.children) == 0 {
		return 0
	}
	return 1 + n.children[0].height()
}

func (n *tableNode) appendChildren(to []*tableNode) []*tableNode {
	to = withRoom(to, len(n.children))
	for i := range n.children {
		to = append(to, &n.children[i])
	}
	return to
}

// firstOf returns the address of the first item, or nil.
func firstOf[T any](items []T) *T {
	if len(items) == 0 {
		return nil
	}
	return &items[0]
}

// A ropePart is a node of a rope, with the index of its first element.
type ropePart[T any] struct {
	*ropeNode[T]
	from int
}

func (r *rope[T]) whole() ropePart[T] { return ropePart[T]{r.root.ropeNode, 0} }

func (p ropePart[T]) item(i int) *T { return &p.elements[i] }

//nolint:unused // The linter misses calls through sharedNode.
func (p ropePart[T]) identity() *ropeNode[T] { return p.ropeNode }

//nolint:unused // The linter misses calls through sharedNode.
func (p ropePart[T]) height() (height int) {
	for n := p.ropeNode; !n.isLeaf(); n = n.children[0].ropeNode {
		height++
	}
	return height
}

//nolint:unused // The linter misses calls through sharedNode.
func (p ropePart[T]) appendChildren(to []ropePart[T]) []ropePart[T] {
	to = withRoom(to, len(p.children))
	for i, from := 0, p.from; i < len(p.children); i++ {
		to = append(to, ropePart[T]{p.children[i].ropeNode, from})
		from += p.children[i].size
	}
	return to
}

// ropePairs is pairUp for the leaves that two ordered ropes do not share.
func ropePairs[T any](was, is *rope[T], compare func(a, b *T) int) iter.Seq2[*T, *T] {
	return pairUp(unsharedLeaves(was.whole(), is.whole()), compare)
}

// A treeRun is the items of a leaf of the library's B-tree, or one item of a branch.
type treeRun[T any] []T

func (r treeRun[T]) identity() *T  { return firstOf(r) }
func (r treeRun[T]) width() int    { return len(r) }
func (r treeRun[T]) item(i int) *T { return &r[i] }

// treePairs is ropePairs for the library's B-tree. That hides its branches, so this takes a step for each leaf,
// shared or not.
func treePairs[T any](was, is *btree.BTreeG[T], compare func(a, b *T) int) iter.Seq2[*T, *T] {
	unshared := func(yield func(was, is []treeRun[T]) bool) {
		for s := range stretches(runsOf(was), runsOf(is), treeRun[T].identity, math.MaxInt) {
			if !yield(s.was, s.is) {
				return
			}
		}
	}
	return pairUp(unshared, compare)
}

func runsOf[T any](tree *btree.BTreeG[T]) []treeRun[T] {
	const itemsPerRun = 20 // a little below the average
	runs := make([]treeRun[T], 0, tree.Len()/itemsPerRun)
	tree.Walk(func(items []T) bool {
		runs = append(runs, items)
		return true
	})
	return runs
}
