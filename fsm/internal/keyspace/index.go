package keyspace

import "slices"

// A due is a key or a field in a deadline index. Its position stands for its name, so the
// garbage collector has nothing to follow; the table tells names that share one apart.
type due struct {
	at  Deadline
	pos uint64
}

func (a due) before(b due) bool { return a.at < b.at || a.at == b.at && a.pos < b.pos }

// An index orders dues, which may repeat, and holds none that is due Never. It is a counted,
// copy-on-write B+tree. The zero index is empty.
type index struct {
	root subindex
	gen  uint64 // of the parts that it may change in place
}

// maxWidth is the most dues in a leaf, or children in a branch.
const maxWidth = 64

// A subindex is a leaf or a branch. In a branch, dues[i] lies between children i and i+1,
// and may equal dues in either.
type subindex struct {
	dues     []due
	children []subindex
	count    int
	gen      uint64
}

// Len counts the dues.
func (x *index) Len() int { return x.root.count }

// move changes the deadline under which a position is filed.
func (x *index) move(pos uint64, from, to Deadline) {
	if from == to {
		return
	}
	if from != Never {
		x.root.delete(due{from, pos}, x.gen)
		for len(x.root.children) == 1 {
			x.root = x.root.children[0]
		}
		if x.root.count == 0 {
			x.root = subindex{}
		}
	}
	if to != Never {
		x.root.insert(due{to, pos}, x.gen)
		if x.root.width() > maxWidth {
			x.root = subindex{children: []subindex{x.root}, count: x.root.count, gen: x.gen}
			x.root.split(0)
		}
	}
}

func (sub *subindex) width() int { return max(len(sub.dues), len(sub.children)) }

func (sub *subindex) own(gen uint64) {
	if sub.gen != gen {
		sub.gen, sub.dues, sub.children = gen, slices.Clone(sub.dues), slices.Clone(sub.children)
	}
}

// search counts the dues that come before d. It reads them in order, which the processor
// foresees: a binary search would wait for memory at every step.
func (sub *subindex) search(d due) (i int) {
	const stride = 8
	for i+stride <= len(sub.dues) && sub.dues[i+stride-1].before(d) {
		i += stride
	}
	for i < len(sub.dues) && sub.dues[i].before(d) {
		i++
	}
	return i
}

func (sub *subindex) insert(d due, gen uint64) {
	sub.own(gen)
	sub.count++
	i := sub.search(d)
	if sub.children == nil {
		sub.dues = insertSnug(sub.dues, i, d)
		return
	}
	sub.children[i].insert(d, gen)
	if sub.children[i].width() > maxWidth {
		sub.split(i)
	}
}

// split halves child i, which is owned. The later half keeps the room to spare, as new
// deadlines are mostly the latest.
func (sub *subindex) split(i int) {
	const half = maxWidth / 2
	late := &sub.children[i]
	early, between := subindex{count: half, gen: late.gen}, late.dues[half-1]
	if late.children == nil {
		early.dues = slices.Clone(late.dues[:half])
	} else {
		early.dues, early.children, early.count = slices.Clone(late.dues[:half-1]), slices.Clone(late.children[:half]), 0
		late.children = slices.Delete(late.children, 0, half)
		for _, child := range early.children {
			early.count += child.count
		}
	}
	late.dues, late.count = slices.Delete(late.dues, 0, half), late.count-early.count
	sub.dues, sub.children = slices.Insert(sub.dues, i, between), slices.Insert(sub.children, i, early)
}

// delete removes one d, and reports whether there was one.
func (sub *subindex) delete(d due, gen uint64) bool {
	sub.own(gen)
	i := sub.search(d)
	if sub.children == nil {
		if i == len(sub.dues) || sub.dues[i] != d {
			return false
		}
		sub.dues = slices.Delete(sub.dues, i, i+1)
	} else {
		for ; !sub.children[i].delete(d, gen); i++ {
			if i == len(sub.dues) || sub.dues[i] != d {
				return false
			}
		}
		sub.mend(i)
	}
	sub.count--
	return true
}

// mend drops child i if it is empty, or joins it with a neighbour if both are sparse.
func (sub *subindex) mend(i int) {
	if len(sub.children) == 1 || sub.children[i].count > 0 && sub.children[i].width() > maxWidth/4 {
		return
	}
	gap := min(i, len(sub.dues)-1)
	early, late := &sub.children[gap], &sub.children[gap+1]
	switch {
	case early.count == 0:
	case late.count == 0:
		*late = *early
	case early.width()+late.width() > maxWidth*3/4:
		return
	case early.children == nil:
		*late = subindex{slices.Concat(early.dues, late.dues), nil, early.count + late.count, sub.gen}
	default:
		dues := slices.Concat(early.dues, sub.dues[gap:gap+1], late.dues)
		*late = subindex{dues, slices.Concat(early.children, late.children), early.count + late.count, sub.gen}
	}
	sub.dues, sub.children = slices.Delete(sub.dues, gap, gap+1), slices.Delete(sub.children, gap, gap+1)
}

// at returns the due of a rank. Past the last, it is due Never.
func (x *index) at(rank int) due {
	if rank >= x.Len() {
		return due{at: Never}
	}
	sub := &x.root
	for sub.children != nil {
		i := 0
		for ; rank >= sub.children[i].count; i++ {
			rank -= sub.children[i].count
		}
		sub = &sub.children[i]
	}
	return sub.dues[rank]
}

func (x *index) first() due { return x.at(0) }

// overdue counts the dues that are gone at now, without visiting them.
func (x *index) overdue(now int64) (n int) {
	for sub := &x.root; ; {
		i := sub.search(due{at: At(now)})
		if sub.children == nil {
			return n + i
		}
		for j := range i {
			n += sub.children[j].count
		}
		sub = &sub.children[i]
	}
}
