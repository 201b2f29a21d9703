package keyspace

import (
	"iter"
	"slices"
	"sort"
)

// A Span is the ranks from From up to, but not including, To. It is empty unless
// From is below To, and then all its ranks must exist.
type Span struct{ From, To int }

// Len counts the ranks.
func (s Span) Len() int { return max(0, s.To-s.From) }

// Ranks number the live members of a sorted set from 0, until it next changes.
type Ranks struct {
	set    SortedSet
	stored ranking
	gaps   gaps
}

// Ranks numbers the members. It has to find those that are overdue, so a command calls it once.
func (z SortedSet) Ranks() Ranks {
	stored, expiries := z.open()
	if !expiries.hasOverdue(z.tx) {
		return Ranks{set: z, stored: stored}
	}
	z.expireBacklog()
	stored, expiries = z.open()
	return Ranks{z, stored, expiries.gaps(z.tx)}
}

// Len counts the members.
func (r Ranks) Len() int { return r.stored.len() - r.gaps.len() }

// Rank counts the members that come before m.
func (r Ranks) Rank(m Scored) int { return r.stored.rank(m) - r.gaps.before(scoredSortKey(m)) }

// Search returns the first rank for whose member reached is true, or Len if there is none, in
// logarithmic time. reached must be true for every later member too. Otherwise the answer depends on
// the shape of the storage, which differs between replicas.
func (r Ranks) Search(reached func(Scored) bool) int {
	rank := r.stored.search(reached)
	if r.gaps.len() == 0 || rank == r.stored.len() {
		return rank - r.gaps.len()
	}
	return rank - r.gaps.before(r.sortKeyAt(rank))
}

// SearchNames is Search for a bound on the members' names, which are in order only if all
// scores are equal. If they are not, it bisects the ranks: that takes a descent for each
// step, but gives one answer whatever the storage.
func (r Ranks) SearchNames(reached func(Scored) bool) int {
	n := r.stored.len()
	if n == 0 || r.stored.at(0).Score == r.stored.at(n-1).Score {
		return r.Search(reached)
	}
	return sort.Search(r.Len(), func(rank int) bool { return reached(r.At(rank)) })
}

func (r Ranks) sortKeyAt(storedRank int) sortKey {
	r.set.tx.Spend(SeekWork)
	return scoredSortKey(r.stored.at(storedRank))
}

// At returns the member at a rank that exists.
func (r Ranks) At(rank int) Scored { return r.stored.at(r.gaps.storedRank(rank, r.sortKeyAt)) }

// Range yields the members in a span, from the highest if down.
func (r Ranks) Range(s Span, down bool) iter.Seq[Scored] {
	if r.gaps.len() == 0 || s.Len() == 0 {
		return r.set.metered(ranked(r.stored, s, down))
	}
	first := s.From
	if down {
		first = s.To - 1
	}
	return r.set.alive(r.stored, r.gaps.expiries, r.gaps.storedRank(first, r.sortKeyAt), s.Len(), down)
}

// Take removes the members that Range would yield, and returns them.
func (r Ranks) Take(s Span, down bool) []Scored {
	r.set.tx.Spend(EditWork.Times(s.Len()))
	taken := slices.AppendSeq(make([]Scored, 0, s.Len()), r.Range(s, down))
	if len(taken) > 0 {
		r.set.edit(func(c memberStore) memberStore {
			for _, m := range taken {
				c.drop(m.Member)
				r.set.tx.emitDrop(r.set.key, TypeSortedSet, m.Member)
			}
			return c
		})
	}
	return taken
}
