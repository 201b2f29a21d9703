package keyspace

import "iter"

// A Listing describes a key to a caller that goes through all of them.
type Listing struct {
	Key string
	Item
	// End is when the key stops existing. It is before the Deadline if all of the elements expire sooner.
	End       Deadline
	HasTimers bool
}

// Listings yields the keys of the selected database, which must not change meanwhile.
func (tx *Tx) Listings() iter.Seq[Listing] {
	return func(yield func(Listing) bool) {
		tx.ks.places(tx.db, 0)(func(p place) bool {
			tx.Spend(StepWork)
			ent := p.entry()
			end := ent.end()
			return tx.gone(end) || yield(Listing{ent.name(), ent.item(), end, ent.hasTimers()})
		})
	}
}
