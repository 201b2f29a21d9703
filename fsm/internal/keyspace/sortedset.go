package keyspace

import (
	"cmp"
	"iter"
	"math/rand/v2"
	"strings"

	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

var sortedSetType = dataType{
	name: "zset", smallEncoding: "listpack", largeEncoding: "skiplist", payload: ScorePayload, awaited: true,
	wrapsDeadlines: true, expiredEvent: "zexpired", eventClass: 'z',
	create:   func(large bool) collection { return newSortedSet(large) },
	skip:     func(r *wire.Reader) { _, _ = r.Text(), r.Uint() },
	emitAdd:  func(r effects.Recorder, k effects.Key, e Element) { r.SetScore(k, e.Name, e.Score) },
	emitDrop: effects.Recorder.RemoveScored,
}

// A Scored is one element of a sorted set. Its score is never NaN.
type Scored struct {
	Member string
	Score  float64
}

// Compare orders by score, and then by the bytes of the member.
func (a Scored) Compare(b Scored) int {
	if a.Score != b.Score {
		return cmp.Compare(a.Score, b.Score)
	}
	return strings.Compare(a.Member, b.Member)
}

func (a Scored) notAfter(b Scored) bool {
	return a.Score < b.Score || a.Score == b.Score && a.Member <= b.Member
}

// A SortedSet is the sorted set at one key, as its transaction sees it. A key that does
// not exist is an empty set: the first member creates it, and the last takes it away.
type SortedSet struct{ memberKey }

// SortedSet returns the sorted set at key, or ErrWrongType.
func (tx *Tx) SortedSet(key string) (SortedSet, error) {
	return SortedSet{memberKey{tx, key}}, tx.checkType(key, TypeSortedSet)
}

// noRanking stands in for the storage of a missing key. It is never changed.
var noRanking ranking = &smallRanking{}

func (z SortedSet) open() (ranking, *memberIndex) { return openMembers(z.memberKey, noRanking) }

// Len counts the members.
func (z SortedSet) Len() int {
	stored, expiries := z.open()
	return stored.len() - expiries.countGone(z.tx)
}

// Score returns the score of a member.
func (z SortedSet) Score(member string) (float64, bool) {
	stored, expiries := z.open()
	z.tx.spendOnSeek(member)
	if m, ok := stored.get(member); ok && !z.hides(expiries, m) {
		return m.Score, true
	}
	return 0, false
}

func (z SortedSet) hides(expiries *memberIndex, m Scored) bool {
	if !expiries.hasOverdue(z.tx) {
		return false
	}
	z.tx.spendOnSeek(m.Member)
	return z.tx.gone(expiries.deadline(scoredSortKey(m)))
}

// All yields the members from the lowest. They must not change meanwhile.
func (z SortedSet) All() iter.Seq[Scored] {
	stored, expiries := z.open()
	if !expiries.hasOverdue(z.tx) {
		return z.metered(ranked(stored, Span{0, stored.len()}, false))
	}
	return z.alive(stored, expiries, 0, z.Len(), false)
}

func (z SortedSet) metered(members iter.Seq[Scored]) iter.Seq[Scored] {
	return func(yield func(Scored) bool) {
		members(func(m Scored) bool {
			z.tx.spendOnStep(m.Member)
			return yield(m)
		})
	}
}

// alive yields count members, at least one, from a rank of the storage on.
func (z SortedSet) alive(stored ranking, expiries *memberIndex, from, count int, down bool) iter.Seq[Scored] {
	return func(yield func(Scored) bool) {
		cursor, left := expiries.cursorFrom(scoredSortKey(stored.at(from)), down), count
		stored.walk(from, down, func(m Scored) bool {
			z.tx.spendOnStep(m.Member)
			if z.tx.gone(cursor.deadline(m.Member)) {
				return true
			}
			left--
			return yield(m) && left > 0
		})
	}
}

// Scan is like [Tx.Scan]. A small set is visited whole and in order, whatever the cursor.
func (z SortedSet) Scan(cursor uint64, count int, visit func(Scored)) uint64 {
	stored, expiries := z.open()
	return stored.scan(cursor, count, func(m Scored) {
		z.tx.Spend(StepWork)
		if !z.hides(expiries, m) {
			visit(m)
		}
	})
}

// Sampler returns how many members there are, and a [Sampler] for about that many picks.
func (z SortedSet) Sampler(rng *rand.Rand, picks int) (int, Sampler[Scored]) {
	stored, expiries := z.open()
	p := population[Scored]{stored: stored.len(), live: z.Len(), at: stored.at, all: z.All()}
	p.isGone = func(m Scored) bool { return z.hides(expiries, m) }
	return p.live, p.sampler(z.tx, rng, picks)
}

// Put gives a member its score, and reports whether that changed anything. It keeps its
// deadline. A new member has none.
func (z SortedSet) Put(member string, score float64) bool {
	old, exists := z.access(member)
	if exists && old.Score == score {
		return false
	}
	m := Scored{old.Name, unsignedZero(score)}
	if !exists {
		m.Member = strings.Clone(member)
	}
	editMembers(z.memberKey, TypeSortedSet, func(stored ranking, expiries *memberIndex) ranking {
		if old.Deadline != Never {
			expiries.set(scoredSortKey(Scored{old.Name, old.Score}), Never)
			expiries.set(scoredSortKey(m), old.Deadline)
		}
		return stored.put(m)
	})
	z.tx.effects.SetScore(z.tx.at(z.key), m.Member, m.Score)
	return true
}

// unsignedZero turns -0 into 0. So does Redis, but only in a small sorted set.
func unsignedZero(score float64) float64 {
	if score == 0 {
		return 0
	}
	return score
}
