package keyspace

import (
	"iter"
	"math"

	"github.com/tenuredb/tenure/fsm/eviction"
)

// A Candidate is a key that the running policy may evict, as far as the keyspace can tell. It is valid until the
// keyspace next changes.
type Candidate struct {
	DB    int
	Bytes int
	Rank  int64 // see [eviction.Settings.Rank]
	place place
}

// Key returns the name of the key.
func (c Candidate) Key() string { return c.place.name() }

// ByRank yields candidates from the lowest rank up, and overwrites the slice. It keeps them in a heap, because its caller
// takes only a few, and a sort would be a third of the work of eviction.
func ByRank(heap []Candidate) iter.Seq[Candidate] {
	return func(yield func(Candidate) bool) {
		for i := len(heap)/2 - 1; i >= 0; i-- {
			siftDown(heap, i, heap[i])
		}
		for last := len(heap) - 1; last >= 0 && yield(heap[0]); last-- {
			siftDown(heap[:max(last, 1)], 0, heap[last])
		}
	}
}

// siftDown puts c in the place of item i, or below it.
func siftDown(heap []Candidate, i int, c Candidate) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].Rank < heap[child].Rank {
			child++
		}
		if c.Rank <= heap[child].Rank {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = c
}

// CountExpiring counts the keys of all databases that have a deadline of their own, overdue or not.
func (ks *Keyspace) CountExpiring() (count int) {
	for db := range ks.dbs {
		sum, _ := ks.totalsOf(db)
		count += sum.expiring
	}
	return count
}

// VisitCandidates visits the candidates of all databases whose positions are from first to first + width, which
// wraps around. Positions are hashes, so any range of them is a fair sample.
func (tx *Tx) VisitCandidates(settings *eviction.Settings, first, width uint64, visit func(Candidate)) {
	last := first + width
	if last < first {
		tx.VisitCandidates(settings, first, math.MaxUint64-first, visit)
		first = 0
	}
	visitIn := func(number int, db *database) {
		if db.keys.Len() == db.protected || settings.Policy.IsVolatile() && db.expiring == 0 {
			return
		}
		db.keys.Ascend(first, func(p place) bool {
			s := p.slot()
			if s.pos > last {
				return false
			}
			bytes, deadline, kind := p.describe()
			if !s.end.Passed(tx.expiryTime) && isCandidate(settings.Policy, deadline, kind) {
				visit(Candidate{number, bytes, settings.Rank(tx.useOf(s), deadline.Millis(), tx.now), p})
			}
			return true
		})
	}
	for number, db := range tx.ks.dbs {
		visitIn(number, db)
	}
	if moving := tx.ks.expiring(0); moving != nil {
		visitIn(0, moving)
	}
}

// describe returns what eviction needs to know of an entry, without a copy of it.
func (p place) describe() (bytes int, deadline Deadline, kind Type) {
	if s := p.slot(); !s.isOutside() {
		return keyOverhead + lengthSize(int(s.nameLen)) + int(s.nameLen) + int(s.valueLen), s.end, TypeString
	}
	ent := p.entry()
	return ent.size(), ent.deadline, ent.kind()
}

func isCandidate(policy eviction.Policy, deadline Deadline, kind Type) bool {
	return !kind.IsProtected() && (deadline != Never || !policy.IsVolatile())
}

// IsCandidate reports whether a key exists, and would be a [Candidate] under a policy. It changes nothing.
func (tx *Tx) IsCandidate(key string, policy eviction.Policy) bool {
	if part := tx.partWith(key); part != tx.ks.dbs[tx.db] && part != tx.ks.expiring(tx.db) {
		return false // it is frozen
	}
	ent := tx.recall(key)
	return ent.exists() && !ent.end().Passed(tx.expiryTime) && isCandidate(policy, ent.deadline, ent.kind())
}
