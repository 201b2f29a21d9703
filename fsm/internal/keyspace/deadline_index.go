package keyspace

import "slices"

// A deadlineItem is a key or a field in a deadline index. Its position stands for its name, so the
// garbage collector has no pointer to follow. The table tells apart the names that share a position.
type deadlineItem struct {
	at  Deadline
	pos uint64
}

func (a deadlineItem) before(b deadlineItem) bool {
	return a.at < b.at || a.at == b.at && a.pos < b.pos
}

// A deadlineIndex orders items by deadline. Items may repeat, and none has the deadline Never. It is a
// counted, copy-on-write B+tree. The zero deadlineIndex is empty.
type deadlineIndex struct {
	root indexNode
	gen  uint64 // of the parts that it may change in place
}

// maxWidth is the most items in a leaf, or children in a branch.
const maxWidth = 64

// An indexNode is a leaf or a branch. In a branch, items[i] lies between children i and i+1, and may
// equal items in either.
type indexNode struct {
	items    []deadlineItem
	children []indexNode
	count    int
	gen      uint64
}

// Len counts the items.
func (x *deadlineIndex) Len() int { return x.root.count }

// move changes the deadline under which a position is filed.
func (x *deadlineIndex) move(pos uint64, from, to Deadline) {
	if from == to {
		return
	}
	if from != Never {
		x.root.delete(deadlineItem{from, pos}, x.gen)
		for len(x.root.children) == 1 {
			x.root = x.root.children[0]
		}
		if x.root.count == 0 {
			x.root = indexNode{}
		}
	}
	if to != Never {
		x.root.insert(deadlineItem{to, pos}, x.gen)
		if x.root.width() > maxWidth {
			x.root = indexNode{children: []indexNode{x.root}, count: x.root.count, gen: x.gen}
			x.root.split(0)
		}
	}
}

func (sub *indexNode) width() int { return max(len(sub.items), len(sub.children)) }

func (sub *indexNode) own(gen uint64) {
	if sub.gen != gen {
		sub.gen, sub.items, sub.children = gen, slices.Clone(sub.items), slices.Clone(sub.children)
	}
}

// search counts the items that come before one. It reads them in order, so the processor can prefetch
// them; a binary search would wait for memory at every step.
func (sub *indexNode) search(item deadlineItem) (i int) {
	const stride = 8
	for i+stride <= len(sub.items) && sub.items[i+stride-1].before(item) {
		i += stride
	}
	for i < len(sub.items) && sub.items[i].before(item) {
		i++
	}
	return i
}

func (sub *indexNode) insert(item deadlineItem, gen uint64) {
	sub.own(gen)
	sub.count++
	i := sub.search(item)
	if sub.children == nil {
		sub.items = insertCompact(sub.items, i, item)
		return
	}
	sub.children[i].insert(item, gen)
	if sub.children[i].width() > maxWidth {
		sub.split(i)
	}
}

// split halves child i, which is owned. The later half keeps the room to spare, as new
// deadlines are mostly the latest.
func (sub *indexNode) split(i int) {
	const half = maxWidth / 2
	late := &sub.children[i]
	early, between := indexNode{count: half, gen: late.gen}, late.items[half-1]
	if late.children == nil {
		early.items = slices.Clone(late.items[:half])
	} else {
		early.items, early.children, early.count = slices.Clone(late.items[:half-1]), slices.Clone(late.children[:half]), 0
		late.children = slices.Delete(late.children, 0, half)
		for _, child := range early.children {
			early.count += child.count
		}
	}
	late.items, late.count = slices.Delete(late.items, 0, half), late.count-early.count
	sub.items, sub.children = slices.Insert(sub.items, i, between), slices.Insert(sub.children, i, early)
}

// delete removes one copy of an item, and reports whether there was one.
func (sub *indexNode) delete(item deadlineItem, gen uint64) bool {
	sub.own(gen)
	i := sub.search(item)
	if sub.children == nil {
		if i == len(sub.items) || sub.items[i] != item {
			return false
		}
		sub.items = slices.Delete(sub.items, i, i+1)
	} else {
		for ; !sub.children[i].delete(item, gen); i++ {
			if i == len(sub.items) || sub.items[i] != item {
				return false
			}
		}
		sub.rebalance(i)
	}
	sub.count--
	return true
}

// rebalance drops child i if it is empty, or joins it with a neighbour if both are sparse.
func (sub *indexNode) rebalance(i int) {
	if len(sub.children) == 1 || sub.children[i].count > 0 && sub.children[i].width() > maxWidth/4 {
		return
	}
	gap := min(i, len(sub.items)-1)
	early, late := &sub.children[gap], &sub.children[gap+1]
	switch {
	case early.count == 0:
	case late.count == 0:
		*late = *early
	case early.width()+late.width() > maxWidth*3/4:
		return
	case early.children == nil:
		*late = indexNode{slices.Concat(early.items, late.items), nil, early.count + late.count, sub.gen}
	default:
		items := slices.Concat(early.items, sub.items[gap:gap+1], late.items)
		*late = indexNode{items, slices.Concat(early.children, late.children), early.count + late.count, sub.gen}
	}
	sub.items, sub.children = slices.Delete(sub.items, gap, gap+1), slices.Delete(sub.children, gap, gap+1)
}

// at returns the item of a rank. Past the last item, its deadline is Never.
func (x *deadlineIndex) at(rank int) deadlineItem {
	if rank >= x.Len() {
		return deadlineItem{at: Never}
	}
	sub := &x.root
	for sub.children != nil {
		i := 0
		for ; rank >= sub.children[i].count; i++ {
			rank -= sub.children[i].count
		}
		sub = &sub.children[i]
	}
	return sub.items[rank]
}

func (x *deadlineIndex) first() deadlineItem { return x.at(0) }

// overdue counts the items that are gone at now, without visiting them.
func (x *deadlineIndex) overdue(now int64) (n int) {
	for sub := &x.root; ; {
		i := sub.search(deadlineItem{at: At(now)})
		if sub.children == nil {
			return n + i
		}
		for j := range i {
			n += sub.children[j].count
		}
		sub = &sub.children[i]
	}
}
