package keyspace

import "math"

// Whether a write meets an overdue item or Reap finds it, it leaves through
// expireKey or expireElement: once, and at the same log position on every node.

// expireKey deletes a key whose end has passed. Unless the hook follows the key, that
// does not visit its elements.
func (tx *Tx) expireKey(s slot) {
	if tx.follows(s) {
		s = tx.sweep(s, s.end()+1)
		if !s.exists() {
			return
		}
		tx.recordKey(s)
	}
	tx.remove(s)
	if s.end() == s.deadline {
		tx.ks.expired.Keys++
		tx.observer.Expired(tx.db, s.name())
		return
	}
	tx.ks.expired.Elements += uint64(s.coll().len())
	tx.observer.CollectionExpired(tx.db, s.name(), s.kind(), s.coll().elements())
}

func (tx *Tx) expireElement(s slot, name string) {
	if tx.follows(s) {
		tx.recordElement(s, name)
	}
	kind, last := s.kind(), s.coll().len() == 1
	tx.ks.expired.Elements++
	tx.change(s, func(r *box) { r.coll.(expiring).drop(name) })
	tx.observer.ElementExpired(tx.db, s.name(), kind, name, last)
}

// Reap deletes overdue keys and elements of all databases, earliest first, until
// none is left or it has deleted that many items or bytes.
func (tx *Tx) Reap(items, bytes int) { tx.reap(0, Databases, items, bytes) }

// ReapSelected deletes all that is overdue in the selected database.
func (tx *Tx) ReapSelected() { tx.reap(tx.db, tx.db+1, math.MaxInt, math.MaxInt) }

// reap works on the databases from one number up to, but not including, another.
func (tx *Tx) reap(from, to, items, bytes int) {
	defer tx.Select(tx.db)
	var sweeping place
	for tx.recorded = 0; items > 0 && bytes > tx.recorded; items-- {
		db, next, isElement := tx.ks.firstDue(from, to)
		if !next.at.Passed(tx.now) {
			return
		}
		tx.Select(db)
		tx.spendOnFeed(SweepWork)
		if isElement {
			s := tx.database().keys.Find(next.pos, func(s slot) bool { return s.schedule().sweep == next.at })
			name, size := s.coll().(expiring).firstDue()
			bytes -= size
			if sweeping != (place{db, s.data}) {
				bytes -= len(s.name()) // an event names the key once for a run of its elements
			}
			tx.expireElement(s, name)
			sweeping = place{db, s.data}
		} else {
			s := tx.database().keys.Find(next.pos, func(s slot) bool { return s.end() == next.at })
			bytes -= len(s.name()) + len(s.text())
			tx.expireKey(s)
			sweeping = place{}
		}
	}
}

// A place identifies a collection.
type place struct {
	db   int
	name pair
}

// firstDue finds the earliest deadline. On a tie an element goes before a key, so
// a collection that ends with its last element is swept one element at a time.
func (ks *Keyspace) firstDue(from, to int) (db int, next due, isElement bool) {
	next.at = Never
	for i := from; i < to; i++ {
		d := ks.dbs[i]
		if first := d.sweeps.first(); first.at < next.at {
			db, next, isElement = i, first, true
		}
		if first := d.ends.first(); first.at < next.at {
			db, next, isElement = i, first, false
		}
	}
	return db, next, isElement
}
