package keyspace

import (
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

// CountKeys counts the keys of all databases, overdue or not.
func (ks *Keyspace) CountKeys() (count int) {
	for _, db := range ks.dbs {
		count += db.keys.Len()
	}
	return count
}

// CountExpiring counts those of them that have a deadline of their own.
func (ks *Keyspace) CountExpiring() (count int) {
	for _, db := range ks.dbs {
		count += db.expiring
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
	for number, db := range tx.ks.dbs {
		if db.keys.Len() == db.protected || settings.Policy.IsVolatile() && db.expiring == 0 {
			continue
		}
		db.keys.Ascend(first, func(p place) bool {
			s := p.slot()
			if s.pos > last {
				return false
			}
			bytes, deadline, kind := p.describe()
			if !s.end.Passed(tx.now) && isCandidate(settings.Policy, deadline, kind) {
				visit(Candidate{number, bytes, settings.Rank(tx.useOf(s), deadline.Millis(), tx.now), p})
			}
			return true
		})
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
	ent := tx.recall(key)
	return ent.exists() && !ent.end().Passed(tx.now) && isCandidate(policy, ent.deadline, ent.kind())
}
