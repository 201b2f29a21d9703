package keyspace

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

var setType = dataType{
	name: "set", smallEncoding: "listpack", largeEncoding: "hashtable",
	wrapsDeadlines: true, expiredEvent: "sexpired", eventClass: 's',
	create:   func(large bool) collection { return newSet(large) },
	skip:     func(r *wire.Reader) { r.Text() },
	emitAdd:  func(r effects.Recorder, k effects.Key, e Element) { r.AddMember(k, e.Name) },
	emitDrop: effects.Recorder.RemoveMember,
}

// A Set is the set at one key, as its transaction sees it. A key that does not
// exist is an empty set: the first member creates it, and the last takes it away.
type Set struct{ memberKey }

// Set returns the set at key, or ErrWrongType.
func (tx *Tx) Set(key string) (Set, error) {
	return Set{memberKey{tx, key}}, tx.checkType(key, TypeSet)
}

// noMembers stands in for the storage of a missing key. It is never changed.
var noMembers members = &smallSet{}

func (s Set) open() (members, *memberIndex) { return openMembers(s.memberKey, noMembers) }

// Len counts the members.
func (s Set) Len() int {
	stored, expiries := s.open()
	return stored.len() - expiries.countGone(s.tx)
}

// Has reports whether member is in the set.
func (s Set) Has(member string) bool {
	stored, expiries := s.open()
	s.tx.spendOnSeek(member)
	return stored.has(member) && !s.hides(expiries, member)
}

func (s Set) hides(expiries *memberIndex, member string) bool {
	if !expiries.hasOverdue(s.tx) {
		return false
	}
	s.tx.spendOnSeek(member)
	return s.tx.gone(expiries.deadline(setSortKey(member)))
}

// Add puts a member in the set, and reports whether it is new. If not, it keeps its deadline.
func (s Set) Add(member string) bool { return s.AddUntil(member, Never) }

// AddUntil is like Add, but a new member has a deadline. That may be the current
// millisecond, but must not have passed.
func (s Set) AddUntil(member string, d Deadline) bool {
	if _, exists := s.access(member); exists {
		return false
	}
	editMembers(s.memberKey, TypeSet, func(stored members, _ *memberIndex) members { return stored.add(member) })
	s.tx.effects.AddMember(s.tx.at(s.key), member)
	if d != Never {
		s.edit(func(c memberStore) memberStore { return withDeadline(c, member, d) })
	}
	return true
}

// Drain removes all live members, and returns them in the order of All.
func (s Set) Drain() []string {
	drained := slices.Collect(s.All())
	if stored, _ := s.open(); stored.len() == len(drained) {
		s.tx.Delete(s.key)
		return drained
	}
	for _, member := range drained { // what is left expires
		s.Remove(member)
	}
	return drained
}

// All yields the members, which must not change meanwhile. Those of a small set come
// in insertion order, or ascending if they are integers.
func (s Set) All() iter.Seq[string] {
	stored, expiries := s.open()
	if !expiries.hasOverdue(s.tx) {
		return func(yield func(string) bool) {
			s.countCopy(stored)
			stored.all()(func(member string) bool {
				s.tx.spendOnStep(member)
				return yield(member)
			})
		}
	}
	elements := s.tx.recallLive(s.key).coll().elements()
	return func(yield func(string) bool) {
		s.countCopy(stored)
		elements(func(e Element) bool {
			s.tx.spendOnStep(e.Name)
			return s.tx.gone(e.Deadline) || yield(e.Name)
		})
	}
}

// countCopy counts the text of all members, if the storage returns copies.
func (s Set) countCopy(stored members) {
	if !stored.large() {
		s.tx.spendOnCopy(stored.text())
	}
}

// Scan is like [Tx.Scan]. A small set is visited whole, whatever the cursor.
func (s Set) Scan(cursor uint64, count int, visit func(member string)) uint64 {
	stored, expiries := s.open()
	s.countCopy(stored)
	return stored.scan(cursor, count, func(member string) {
		s.tx.Spend(StepWork)
		if !s.hides(expiries, member) {
			visit(member)
		}
	})
}

// Sampler returns how many members there are, and a [Sampler] for about that many picks.
func (s Set) Sampler(rng *rand.Rand, picks int) (int, Sampler[string]) {
	stored, expiries := s.open()
	p := population[string]{stored: stored.len(), live: s.Len(), at: stored.at, all: s.All()}
	if !stored.large() && picks > stored.len() { // repeated picks share one copy
		listed := slices.Collect(stored.all())
		p.at = func(rank int) string { return listed[rank] }
	}
	p.isGone = func(member string) bool { return s.hides(expiries, member) }
	return p.live, p.sampler(s.tx, rng, picks)
}

// Ranked is like Sampler, but numbers the members by position, as a write must. Equal sets
// agree on that, however they were built and however they are stored.
func (s Set) Ranked() (n int, at func(int) string) {
	s.expireBacklog()
	stored, expiries := s.open()
	if !stored.large() {
		s.tx.Spend(StepWork.Times(stored.len())) // to sort them
	}
	if !expiries.hasOverdue(s.tx) {
		return stored.len(), stored.ranked()
	}
	if !stored.large() {
		var alive []placedMember
		for member := range s.All() {
			alive = append(alive, placeMember(member))
		}
		slices.SortFunc(alive, placedMember.compare)
		return len(alive), func(rank int) string { return alive[rank].name }
	}
	gaps := expiries.gaps(s.tx)
	sortKeyAt := func(rank int) sortKey {
		member := stored.at(rank)
		s.tx.spendOnSeek(member)
		return setSortKey(member)
	}
	find := func(rank int) string { return stored.at(gaps.storedRank(rank, sortKeyAt)) }
	return stored.len() - gaps.len(), picker(stored.len(), find, s.All())
}
