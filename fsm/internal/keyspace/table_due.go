package keyspace

import (
	"cmp"
	"iter"
	"slices"
)

// Entries fall due in order of deadline. Equal deadlines fall due in the table's own order.

// NextDue returns the earliest deadline of a kind.
func (t *table) NextDue(kind dueKind) Deadline {
	if t.Len() == 0 {
		return Never
	}
	return t.root.earliest[kind]
}

// FirstDue returns the entry that has the deadline of NextDue, which must not be Never.
func (t *table) FirstDue(kind dueKind) entry {
	n, d := &t.root, t.NextDue(kind)
	var r route
	depth := 0
	for ; n.children != nil; depth++ {
		i := 0
		for n.children[i].earliest[kind] != d {
			i++
		}
		n, r = &n.children[i], r.with(depth, i)
	}
	i := 0
	for n.page.dues(i)[kind] != d {
		i++
	}
	ent := n.page.entry(i)
	ent.route = r.with(depth, i)
	return ent
}

// DueFrom yields the entries whose deadline of a kind is from or later, but not Never, with that
// deadline, in the order in which they fall due. Its work grows with the entries that it yields, and
// with those that are due before from.
func (t *table) DueFrom(kind dueKind, from Deadline) iter.Seq2[Deadline, entry] {
	return func(yield func(Deadline, entry) bool) {
		counts := &t.counts[kind]
		skipped := counts.before(from)
		for done, wanted := 0, 64; skipped+done < counts.Len(); wanted *= 8 {
			rank := min(skipped+wanted, counts.Len())
			search := dueSearch{kind: kind, from: from, last: counts.at(rank - 1)}
			search.ties = rank - counts.before(search.last)
			search.visit(&t.root)
			slices.SortStableFunc(search.found, func(a, b duePlace) int { return cmp.Compare(a.due, b.due) })
			for _, p := range search.found[done:] {
				if !yield(p.due, p.entry()) {
					return
				}
			}
			done = len(search.found)
		}
	}
}

// A dueSearch collects the entries whose deadlines lie between from and last. Of those whose
// deadline is last, which may be all the table's, it takes only the first few.
type dueSearch struct {
	kind       dueKind
	from, last Deadline
	ties       int // how many more to take of those whose deadline is last
	found      []duePlace
}

type duePlace struct {
	place
	due Deadline
}

func (s *dueSearch) inReach(d Deadline) bool { return d < s.last || d == s.last && s.ties > 0 }

func (s *dueSearch) visit(n *tableNode) {
	if !s.inReach(n.earliest[s.kind]) {
		return
	}
	for i := range n.children {
		s.visit(&n.children[i])
	}
	for i := range n.page.slots {
		if d := n.page.dues(i)[s.kind]; d >= s.from && s.inReach(d) {
			s.found = append(s.found, duePlace{place{&n.page, i}, d})
			if d == s.last {
				s.ties--
			}
		}
	}
}
