package keyspace

import "slices"

// deadlineCounts says how many entries of a table have each deadline, so that those which are overdue
// can be counted without a visit. It is a copy-on-write B+tree. The zero value is empty.
type deadlineCounts struct{ root countsNode }

// maxCountsWidth is the most deadlines in a leaf, or children in a branch.
const maxCountsWidth = 64

// A countsNode is a leaf, in which counts[i] entries have deadlines[i], or else a branch. There,
// deadlines[i] is later than all in the children before i, and no later than any in child i.
type countsNode struct {
	deadlines []Deadline
	counts    []uint32
	children  []countsNode
	total     int
	gen       uint64 // the generation that may change the slices in place
}

// Len counts the entries that have a deadline.
func (c *deadlineCounts) Len() int { return c.root.total }

// move records that an entry has changed its deadline. Never is not counted.
func (c *deadlineCounts) move(from, to Deadline, gen uint64) {
	if from == to {
		return
	}
	if from != Never {
		c.root.remove(from, gen)
		for len(c.root.children) == 1 {
			c.root = c.root.children[0]
		}
	}
	if to != Never {
		c.root.add(to, gen)
		if len(c.root.deadlines) > maxCountsWidth {
			c.root = countsBranch([]countsNode{c.root}, gen)
			c.root.split(0)
		}
	}
}

// before counts the entries whose deadlines are earlier than d.
func (c *deadlineCounts) before(d Deadline) (count int) {
	n := &c.root
	for n.children != nil {
		i := n.childFor(d)
		for j := range i {
			count += n.children[j].total
		}
		n = &n.children[i]
	}
	for _, each := range n.counts[:n.search(d)] {
		count += int(each)
	}
	return count
}

// overdue counts the entries that are gone at now.
func (c *deadlineCounts) overdue(now int64) int { return c.before(At(now)) }

// at returns the deadline of a rank, counted from the earliest. Past the last, it is Never.
func (c *deadlineCounts) at(rank int) Deadline {
	if rank >= c.Len() {
		return Never
	}
	n := &c.root
	for n.children != nil {
		i := 0
		for ; rank >= n.children[i].total; i++ {
			rank -= n.children[i].total
		}
		n = &n.children[i]
	}
	i := 0
	for ; rank >= int(n.counts[i]); i++ {
		rank -= int(n.counts[i])
	}
	return n.deadlines[i]
}

func countsLeaf(deadlines []Deadline, counts []uint32, gen uint64) countsNode {
	n := countsNode{deadlines: deadlines, counts: counts, gen: gen}
	for _, count := range counts {
		n.total += int(count)
	}
	return n
}

func countsBranch(children []countsNode, gen uint64) countsNode {
	n := countsNode{deadlines: make([]Deadline, len(children)), children: children, gen: gen}
	for i := range children {
		n.deadlines[i] = children[i].deadlines[0]
		n.total += children[i].total
	}
	return n
}

func (n *countsNode) own(gen uint64) {
	if n.gen != gen {
		n.gen, n.deadlines, n.counts, n.children = gen, slices.Clone(n.deadlines), slices.Clone(n.counts), slices.Clone(n.children)
	}
}

// search counts the node's deadlines that are earlier than d. It reads them in order, so the processor
// can prefetch them; a binary search would wait for memory at every step.
func (n *countsNode) search(d Deadline) (i int) {
	const stride = 8
	for i+stride <= len(n.deadlines) && n.deadlines[i+stride-1] < d {
		i += stride
	}
	for i < len(n.deadlines) && n.deadlines[i] < d {
		i++
	}
	return i
}

// childFor returns the child of a branch that holds d, or would. d must not be Never.
func (n *countsNode) childFor(d Deadline) int { return max(n.search(d+1)-1, 0) }

func (n *countsNode) add(d Deadline, gen uint64) {
	n.own(gen)
	n.total++
	if n.children != nil {
		i := n.childFor(d)
		n.deadlines[i] = min(n.deadlines[i], d)
		n.children[i].add(d, gen)
		if len(n.children[i].deadlines) > maxCountsWidth {
			n.split(i)
		}
		return
	}
	i := n.search(d)
	if i == len(n.deadlines) || n.deadlines[i] != d {
		n.deadlines, n.counts = insertCompact(n.deadlines, i, d), insertCompact(n.counts, i, 0)
	}
	n.counts[i]++
}

// split halves child i of an owned branch.
func (n *countsNode) split(i int) {
	whole := n.children[i]
	half := len(whole.deadlines) / 2
	n.children[i] = whole.part(0, half, n.gen)
	n.children = insertCompact(n.children, i+1, whole.part(half, len(whole.deadlines), n.gen))
	n.deadlines = insertCompact(n.deadlines, i+1, whole.deadlines[half])
}

// part copies some of a node's deadlines or children into a new node.
func (n *countsNode) part(from, to int, gen uint64) countsNode {
	if n.children == nil {
		return countsLeaf(slices.Clone(n.deadlines[from:to]), slices.Clone(n.counts[from:to]), gen)
	}
	return countsBranch(slices.Clone(n.children[from:to]), gen)
}

// remove uncounts one entry with deadline d. There must be one.
func (n *countsNode) remove(d Deadline, gen uint64) {
	n.own(gen)
	n.total--
	switch {
	case n.total == 0:
		*n = countsNode{}
	case n.children != nil:
		i := n.childFor(d)
		n.children[i].remove(d, gen)
		n.rebalance(i)
	default:
		i := n.search(d)
		n.counts[i]--
		if n.counts[i] == 0 {
			n.deadlines, n.counts = deleteCompact(n.deadlines, i, i+1), deleteCompact(n.counts, i, i+1)
		}
	}
}

// rebalance drops child i if it is empty, or joins it with a neighbour if both are sparse.
func (n *countsNode) rebalance(i int) {
	if width := len(n.children[i].deadlines); width > 0 {
		if width > maxCountsWidth/4 || len(n.children) == 1 {
			return
		}
		i = max(i, 1)
		early, late := &n.children[i-1], &n.children[i]
		switch {
		case len(early.deadlines)+len(late.deadlines) > maxCountsWidth*3/4:
			return
		case early.children == nil:
			*early = countsLeaf(slices.Concat(early.deadlines, late.deadlines), slices.Concat(early.counts, late.counts), n.gen)
		default:
			*early = countsBranch(slices.Concat(early.children, late.children), n.gen)
		}
	}
	n.deadlines, n.children = deleteCompact(n.deadlines, i, i+1), deleteCompact(n.children, i, i+1)
}
