package keyspace

import (
	"iter"
	"slices"
)

// These serve a command that copies a whole value out of the keyspace.

// FirstDeadline returns the earliest among the live elements of a key, or Never.
func (tx *Tx) FirstDeadline(key string) Deadline {
	if c, ok := peek[expiring](tx, key); ok {
		c.countGone(tx) // which notes whether the answer is settled
		return c.nextDeadline(tx.expiryTime)
	}
	return Never
}

// ByPosition is like All, but equal sets yield the same order, however they were built and however they are stored.
func (s Set) ByPosition() iter.Seq[string] {
	if stored, _ := s.open(); stored.large() {
		return s.All()
	}
	placed := slices.Collect(func(yield func(placedMember) bool) {
		s.All()(func(member string) bool { return yield(placeMember(member)) })
	})
	s.tx.Spend(StepWork.Times(len(placed)))
	slices.SortFunc(placed, placedMember.compare)
	return func(yield func(string) bool) {
		slices.Values(placed)(func(p placedMember) bool { return yield(p.name) })
	}
}

// CountCopy counts text that a command is about to build for its reply.
func (tx *Tx) CountCopy(bytes int) { tx.spendOnCopy(bytes) }
