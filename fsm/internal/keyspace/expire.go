package keyspace

import "math"

// Whether a write meets an overdue item or DeleteOverdue finds it, it leaves through
// expireKey or expireElement: once, and at the same log position on every node.

// expireKey deletes a key whose end has passed. It visits the key's elements only if the policy hook
// follows the key.
func (tx *Tx) expireKey(ent entry) {
	if tx.follows(ent) {
		ent = tx.expireElements(ent, ent.end()+1)
		if !ent.exists() {
			return
		}
		tx.recordKey(ent)
	}
	if ent.hasTimers() {
		tx.breakWatches(ent.name())
	}
	tx.remove(ent)
	tx.changes--
	if ent.end() == ent.deadline {
		tx.ks.expired.Keys++
		tx.observer.Expired(tx.db, ent.name())
		return
	}
	tx.ks.expired.Elements += uint64(ent.coll().len())
	tx.observer.CollectionExpired(tx.db, ent.name(), ent.kind(), ent.coll().elements())
}

func (tx *Tx) expireElement(ent entry, name string) {
	if tx.follows(ent) {
		tx.recordElement(ent, name)
	}
	kind, last := ent.kind(), ent.coll().len() == 1
	tx.ks.expired.Elements++
	tx.change(ent, func(r *box) { r.coll.(expiring).drop(name) })
	tx.emitDrop(ent.name(), kind, name)
	tx.changes--
	tx.observer.ElementExpired(tx.db, ent.name(), kind, name, last)
}

// DeleteOverdue deletes overdue keys and elements of all databases, earliest first, until
// none is left or it has deleted that many items or bytes.
func (tx *Tx) DeleteOverdue(items, bytes int) { tx.deleteOverdue(0, Databases, items, bytes) }

// DeleteOverdueInDB deletes all that is overdue in the selected database.
func (tx *Tx) DeleteOverdueInDB() { tx.deleteOverdue(tx.db, tx.db+1, math.MaxInt, math.MaxInt) }

// deleteOverdue works on the databases from one number up to, but not including, another.
func (tx *Tx) deleteOverdue(from, to, items, bytes int) {
	defer tx.Select(tx.db)
	var current collectionID
	for tx.recorded = 0; items > 0 && bytes > tx.recorded; items-- {
		db, keys, at, kind := tx.ks.firstDue(from, to)
		if !at.Passed(tx.expiryTime) {
			return
		}
		tx.Select(db)
		tx.spendOnFeed(ExpireWork)
		ent := keys.FirstDue(kind)
		if kind == byFirstElement {
			name, size := ent.coll().(expiring).firstDue()
			bytes -= size
			if current != (collectionID{db, ent.name()}) {
				bytes -= len(ent.name()) // an event names the key once for a run of its elements
			}
			tx.expireElement(ent, name)
			current = collectionID{db, ent.name()}
		} else {
			bytes -= len(ent.name()) + ent.text().Len()
			tx.expireKey(ent)
			current = collectionID{}
		}
	}
}

// A collectionID identifies a collection. Its zero value is that of an empty name, which takes no bytes anyway.
type collectionID struct {
	db   int
	name string
}

// firstDue finds the earliest deadline. On a tie an element goes before a key, so a collection that
// ends with its last element is deleted one element at a time.
func (ks *Keyspace) firstDue(from, to int) (db int, keys *table, at Deadline, kind dueKind) {
	at = Never
	consider := func(number int, t *table) {
		for _, k := range [...]dueKind{byFirstElement, byEnd} {
			if next := t.NextDue(k); next < at {
				db, keys, at, kind = number, t, next, k
			}
		}
	}
	if moving := ks.expiring(from); moving != nil {
		consider(from, &moving.keys)
	}
	for i := from; i < to; i++ {
		consider(i, &ks.dbs[i].keys)
	}
	return db, keys, at, kind
}
