package keyspace

import (
	"math"
	"slices"
	"sort"
)

// A tableNode is a leaf with a page, or else a branch with children. Only a root may be empty.
type tableNode struct {
	first    uint64 // the position of its first entry
	children []tableNode
	page     page
	earliest dues   // among its entries
	count    int    // of its entries
	gen      uint64 // the generation that may change page or children in place
}

// maxChildren is the most children that a branch has.
const maxChildren = 32

func leaf(p page, gen uint64) tableNode {
	n := tableNode{page: p, count: len(p.slots), gen: gen}
	n.summarize()
	return n
}

func branch(children []tableNode, gen uint64) tableNode {
	n := tableNode{children: children, gen: gen}
	for i := range children {
		n.count += children[i].count
	}
	n.summarize()
	return n
}

func (n *tableNode) summarize() {
	n.findFirst()
	for kind := range dueKinds {
		n.findEarliest(kind, 0)
	}
}

func (n *tableNode) findFirst() {
	switch {
	case len(n.children) > 0:
		n.first = n.children[0].first
	case len(n.page.slots) > 0:
		n.first = n.page.slots[0].pos
	default:
		n.first = math.MaxUint64
	}
}

// findEarliest works out the earliest deadline of a kind, which is known to be floor or later.
func (n *tableNode) findEarliest(kind dueKind, floor Deadline) {
	earliest := Never
	for i := 0; i < len(n.children) && earliest > floor; i++ {
		earliest = min(earliest, n.children[i].earliest[kind])
	}
	for i := 0; i < len(n.page.slots) && earliest > floor; i++ {
		earliest = min(earliest, n.page.dues(i)[kind])
	}
	n.earliest[kind] = earliest
}

// noteDues updates earliest, after the deadlines of an entry below the node have changed.
func (n *tableNode) noteDues(was, is dues) {
	for kind := range dueKinds {
		if is[kind] <= n.earliest[kind] {
			n.earliest[kind] = is[kind]
		} else if was[kind] == n.earliest[kind] {
			n.findEarliest(kind, was[kind])
		}
	}
}

// fill returns how full the node is, in percent.
func (n *tableNode) fill() int { return max(n.page.fill(), 100*len(n.children)/maxChildren) }

func (n *tableNode) own(gen uint64) {
	if n.gen != gen {
		n.gen, n.page, n.children = gen, n.page.clone(), slices.Clone(n.children)
	}
}

// lastChildFrom returns the last child of a branch that begins at or before a position, or else the first.
// It starts from a guess.
func (n *tableNode) lastChildFrom(pos uint64, i int) int {
	for i+1 < len(n.children) && n.children[i+1].first <= pos {
		i++
	}
	for i > 0 && n.children[i].first > pos {
		i--
	}
	return i
}

// childFor returns the child of a branch that holds a name, or would, and the rest of the route.
func (n *tableNode) childFor(pos uint64, name string, r route) (int, route) {
	i, rest := r.next(len(n.children))
	i = n.lastChildFrom(pos, i)
	if i > 0 && n.children[i].first == pos && n.children[i].beginsAfter(pos, name) { // other names have this position too
		i = sort.Search(i-1, func(j int) bool { return n.children[j+1].beginsAfter(pos, name) })
	}
	return i, rest
}

func (n *tableNode) beginsAfter(pos uint64, name string) bool {
	if n.first != pos {
		return n.first > pos
	}
	for n.children != nil {
		n = &n.children[0]
	}
	return n.page.compareName(0, name) > 0
}

// search finds a name in a leaf, or where it belongs.
func (n *tableNode) search(pos uint64, name string, r route) (i int, found bool) {
	guess, _ := r.next(len(n.page.slots))
	return n.page.search(pos, name, guess)
}

// set returns the deadlines of the entry that it replaced, or reports that it added one.
func (n *tableNode) set(ent *entry, due dues, r route, gen uint64) (was dues, added bool) {
	n.own(gen)
	if n.children != nil {
		i, rest := n.childFor(ent.pos, ent.key, r)
		was, added = n.children[i].set(ent, due, rest, gen)
		if n.children[i].fill() > 100 {
			n.split(i)
		}
	} else if i, found := n.search(ent.pos, ent.key, r); found {
		was = n.page.dues(i)
		n.page.replace(i, ent, due)
	} else {
		was, added = neverDue, true
		n.page.insert(i, ent, due)
	}
	if added {
		n.count++
		n.first = min(n.first, ent.pos)
	}
	n.noteDues(was, due)
	return was, added
}

// split halves child i, which is owned, as is the branch.
func (n *tableNode) split(i int) {
	var early, late tableNode
	if whole := &n.children[i]; whole.children == nil {
		half := whole.count / 2
		early, late = leaf(joinRuns(run{&whole.page, 0, half}), n.gen), leaf(joinRuns(run{&whole.page, half, whole.count}), n.gen)
		whole.page.recycleText()
	} else {
		half := len(whole.children) / 2
		early, late = branch(slices.Clone(whole.children[:half]), n.gen), branch(slices.Clone(whole.children[half:]), n.gen)
	}
	n.children[i] = early
	n.children = insertCompact(n.children, i+1, late)
}

// delete returns the deadlines of the entry that it removed.
func (n *tableNode) delete(ent *entry, r route, gen uint64) (was dues) {
	n.own(gen)
	if n.children != nil {
		i, rest := n.childFor(ent.pos, ent.key, r)
		was = n.children[i].delete(ent, rest, gen)
		n.rebalance(i)
	} else {
		i, _ := n.search(ent.pos, ent.key, r)
		was = n.page.dues(i)
		n.page.remove(i)
	}
	n.count--
	if n.first == ent.pos {
		n.findFirst()
	}
	n.noteDues(was, neverDue)
	return was
}

// rebalance drops child i if it is empty, or joins it with a neighbour if both are sparse.
func (n *tableNode) rebalance(i int) {
	const sparse, roomy = 33, 80 // percent
	if n.children[i].count > 0 {
		if n.children[i].fill() > sparse || len(n.children) == 1 {
			return
		}
		i = max(i, 1)
		early, late := &n.children[i-1], &n.children[i]
		switch {
		case early.fill()+late.fill() > roomy:
			return
		case early.children == nil:
			*early = leaf(joinRuns(early.page.whole(), late.page.whole()), n.gen)
		default:
			*early = branch(slices.Concat(early.children, late.children), n.gen)
		}
	}
	n.children = deleteCompact(n.children, i, i+1)
}

func (n *tableNode) ascend(from uint64, visit func(place) bool) bool {
	for i := range n.page.slots {
		if n.page.slots[i].pos >= from && !visit(place{&n.page, i}) {
			return false
		}
	}
	for i := range n.children {
		isPassed := i+1 < len(n.children) && n.children[i+1].first < from
		if !isPassed && !n.children[i].ascend(from, visit) {
			return false
		}
	}
	return true
}

func (n *tableNode) drain(gen uint64, visit func(*page) bool) bool {
	if n.children == nil {
		return visit(&n.page)
	}
	n.own(gen)
	for i := range n.children {
		if !n.children[i].drain(gen, visit) {
			return false
		}
		n.children[i] = tableNode{}
	}
	return true
}
