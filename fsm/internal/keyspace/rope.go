package keyspace

import (
	"iter"
	"slices"
	"sort"
)

// ropeWidth is the most elements in a leaf, and the most children of any other node.
const ropeWidth = 64

// A rope is a sequence, kept as a B+ tree that finds an element by counting. It holds a
// list, and the rank order of a large sorted set. The library's tree suits neither: it
// needs keys, which an insertion into a list would have to renumber, and it cannot tell
// the rank of a key.
//
// It is copy-on-write. A rope changes a node in place only if the node bears its
// generation, and a fork's generation is above that of every node that it inherits.
//
// Its shape depends on its history, which a snapshot does not keep, so no answer may
// depend on its shape.
type rope[T any] struct {
	root subtree[T]
	gen  uint64
}

// A subtree is a node, with the number of elements under it and a copy of the first. Those two lie in
// the parent, so a descent reads no node that is off its path.
type subtree[T any] struct {
	size  int
	first T
	*ropeNode[T]
}

// A ropeNode is a leaf, with elements, or else has children. Only the root is ever empty.
type ropeNode[T any] struct {
	gen      uint64
	elements []T
	children []subtree[T]
}

func newRope[T any]() rope[T] { return rope[T]{root: subtree[T]{ropeNode: &ropeNode[T]{}}} }

// fork returns a copy to change. The receiver is never changed again, and may be read meanwhile.
func (r *rope[T]) fork() rope[T] { return rope[T]{r.root, r.gen + 1} }

func (r *rope[T]) len() int { return r.root.size }

func (n *ropeNode[T]) isLeaf() bool { return n.children == nil }
func (n *ropeNode[T]) width() int   { return len(n.elements) + len(n.children) }

// head returns the first element under a node that is not empty.
func (n *ropeNode[T]) head() T {
	if n.isLeaf() {
		return n.elements[0]
	}
	return n.children[0].first
}

// locate returns the child that holds element i, and the element's index within it. An
// index just past the end is in the last child. It counts from the nearer end.
func (s *subtree[T]) locate(i int) (child, within int) {
	if i < s.size/2 {
		for ; i >= s.children[child].size; child++ {
			i -= s.children[child].size
		}
		return child, i
	}
	child = len(s.children)
	for within = i - s.size; within < 0 || child == len(s.children); within += s.children[child].size {
		child--
	}
	return child, within
}

// offset counts the elements that come before a child, from the nearer end.
func (s *subtree[T]) offset(child int) (n int) {
	if child < len(s.children)/2 {
		for i := range child {
			n += s.children[i].size
		}
		return n
	}
	for i := child; i < len(s.children); i++ {
		n += s.children[i].size
	}
	return s.size - n
}

// search returns the index of the first element for which reached is true, or the length if there is
// none, in one descent. reached must be true for every later element too.
func (r *rope[T]) search(reached func(T) bool) int {
	s, before := &r.root, 0
	for !s.isLeaf() {
		later := s.children[1:]
		child := sort.Search(len(later), func(i int) bool { return reached(later[i].first) })
		s, before = &s.children[child], before+s.offset(child)
	}
	return before + sort.Search(len(s.elements), func(i int) bool { return reached(s.elements[i]) })
}

func (r *rope[T]) at(i int) T {
	elements, within := r.leaf(i)
	return elements[within]
}

// leaf returns the elements of the leaf that holds element i, and its index among them.
func (r *rope[T]) leaf(i int) (elements []T, within int) {
	s := &r.root
	for !s.isLeaf() {
		var child int
		child, i = s.locate(i)
		s = &s.children[child]
	}
	return s.elements, i
}

// walk yields the elements from index i to one end.
func (r *rope[T]) walk(i int, towards End) iter.Seq[T] {
	step := 1
	if towards == Head {
		step = -1
	}
	return func(yield func(T) bool) {
		for i := i; 0 <= i && i < r.len(); {
			for elements, j := r.leaf(i); 0 <= j && j < len(elements); i, j = i+step, j+step {
				if !yield(elements[j]) {
					return
				}
			}
		}
	}
}

// own makes the top node of s one that r may change.
func (r *rope[T]) own(s *subtree[T]) {
	if s.gen != r.gen {
		s.ropeNode = &ropeNode[T]{r.gen, slices.Clone(s.elements), slices.Clone(s.children)}
	}
}

func (r *rope[T]) set(i int, element T) {
	for s := &r.root; ; {
		r.own(s)
		if i == 0 {
			s.first = element
		}
		if s.isLeaf() {
			s.elements[i] = element
			return
		}
		var child int
		child, i = s.locate(i)
		s = &s.children[child]
	}
}

// insert adds an element, which then has index i.
func (r *rope[T]) insert(i int, element T) {
	// A node that overflows at an end of the rope stays nearly full: pushes will not return to it.
	keep := ropeWidth / 2
	switch i {
	case 0:
		keep = ropeWidth / 16
	case r.len():
		keep = ropeWidth - ropeWidth/16
	}
	r.insertIn(&r.root, i, element, keep)
	if r.root.width() > ropeWidth {
		left, right := r.split(r.root, keep)
		r.root.ropeNode = &ropeNode[T]{gen: r.gen, children: []subtree[T]{left, right}}
	}
}

// insertIn may leave s too wide, for its caller to split.
func (r *rope[T]) insertIn(s *subtree[T], i int, element T, keep int) {
	r.own(s)
	switch {
	case s.isLeaf() && s == &r.root: // there may be millions of short ropes
		s.elements = insertCompact(s.elements, i, element)
	case s.isLeaf():
		s.elements = slices.Insert(s.elements, i, element)
	default:
		child, within := s.locate(i)
		r.insertIn(&s.children[child], within, element, keep)
		if s.children[child].width() > ropeWidth {
			left, right := r.split(s.children[child], keep)
			s.children = slices.Replace(s.children, child, child+1, left, right)
		}
	}
	s.size++
	if i == 0 {
		s.first = element
	}
}

// split returns the first keep elements or children of s, and the rest.
func (r *rope[T]) split(s subtree[T], keep int) (left, right subtree[T]) {
	if s.isLeaf() {
		return r.newSubtree(slices.Clone(s.elements[:keep]), nil), r.newSubtree(slices.Clone(s.elements[keep:]), nil)
	}
	return r.newSubtree(nil, slices.Clone(s.children[:keep])), r.newSubtree(nil, slices.Clone(s.children[keep:]))
}

func (r *rope[T]) newSubtree(elements []T, children []subtree[T]) subtree[T] {
	s := subtree[T]{size: len(elements), ropeNode: &ropeNode[T]{r.gen, elements, children}}
	for i := range children {
		s.size += children[i].size
	}
	if s.size > 0 {
		s.first = s.head()
	}
	return s
}

// cut removes the elements from index from up to, but not including, to. It drops whole
// subtrees unseen, so its cost does not grow with their number.
func (r *rope[T]) cut(from, to int) {
	switch to - from {
	case 0:
	case r.len():
		r.root = r.newSubtree(nil, nil)
	default:
		for r.cutIn(&r.root, from, to); len(r.root.children) == 1; {
			r.root = r.root.children[0]
		}
	}
}

// cutIn removes some elements of s, but not all.
func (r *rope[T]) cutIn(s *subtree[T], from, to int) {
	r.own(s)
	if s.isLeaf() {
		s.elements = slices.Delete(s.elements, from, to)
	} else {
		r.cutChildren(s, from, to)
	}
	s.size -= to - from
	if from == 0 {
		s.first = s.head()
	}
}

func (r *rope[T]) cutChildren(s *subtree[T], from, to int) {
	first, within := s.locate(from)
	kept, next := first, first
	for left := to - from; left > 0; next, within = next+1, 0 {
		child := &s.children[next]
		n := min(left, child.size-within)
		left -= n
		if n < child.size {
			r.cutIn(child, within, within+n)
			s.children[kept] = *child
			kept++
		}
	}
	s.children = slices.Delete(s.children, kept, next)
	// Neighbours that are both thin become one, so memory follows the length down.
	for i := min(kept, len(s.children)-1); i >= max(first, 1); i-- {
		a, b := s.children[i-1], s.children[i]
		if a.width()+b.width() <= ropeWidth/2 {
			joined := r.newSubtree(slices.Concat(a.elements, b.elements), slices.Concat(a.children, b.children))
			s.children = slices.Replace(s.children, i-1, i+1, joined)
		}
	}
}
