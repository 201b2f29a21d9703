package keyspace

import (
	"iter"
	"math/rand/v2"
)

// Lookup describes a key, if it exists.
func (tx *Tx) Lookup(key string) (Item, bool) {
	s := tx.live(key)
	if !s.exists() {
		return Item{Deadline: Never}, false
	}
	return s.item(), true
}

// Delete removes a key, and reports whether it existed.
func (tx *Tx) Delete(key string) bool {
	s := tx.outgoing(key)
	if s.exists() {
		tx.touch(key)
		tx.remove(s)
	}
	return s.exists()
}

// SetDeadline changes the deadline of a key, if it exists. A deadline that has
// [Tx.Elapsed] deletes the key.
func (tx *Tx) SetDeadline(key string, d Deadline) {
	s := tx.live(key)
	switch {
	case !s.exists():
	case tx.Elapsed(d):
		tx.Delete(key)
	default:
		tx.touch(key)
		was := s.schedule()
		s.deadline = d
		tx.update(s, was)
	}
}

// Copy makes toKey in database toDB a copy of key, with all its deadlines, and
// replaces what was there. It takes constant time, and does nothing if key does
// not exist.
func (tx *Tx) Copy(key string, toDB int, toKey string) {
	tx.mustWrite()
	from := tx.outgoing(key)
	if !from.exists() {
		return
	}
	if tx.hook != nil && tx.hook.Follows(toDB, toKey) {
		from = tx.sweep(from, At(tx.now)) // these expired under the old name
	}
	if from.box != nil && from.box.gen == tx.ks.gen {
		from.box.gen = 0 // it is shared from here on
	}
	defer tx.Select(tx.db)
	tx.Select(toDB)
	tx.Delete(toKey)
	_, short := from.data.split()
	tx.create(slot{position(toKey), from.deadline, newPair(toKey, short), from.box})
}

// Flush empties the selected database, but for the keys that are to stay.
func (tx *Tx) Flush(staying ...string) {
	tx.mustWrite()
	aside := tx.setAside(tx.db, staying)
	tx.touchHeld(tx.db, tx.db)
	tx.ks.dbs[tx.db] = new(database)
	tx.putBack(tx.db, aside)
	tx.observer.Flushed()
}

// Swap exchanges the contents of two databases, but for the keys that are to stay.
func (tx *Tx) Swap(a, b int, staying ...string) {
	tx.mustWrite()
	if a == b {
		return
	}
	ofA, ofB := tx.setAside(a, staying), tx.setAside(b, staying)
	for _, pair := range [][2]int{{a, a}, {a, b}, {b, a}, {b, b}} {
		tx.touchHeld(pair[0], pair[1])
	}
	tx.ks.dbs[a], tx.ks.dbs[b] = tx.ks.dbs[b], tx.ks.dbs[a]
	tx.putBack(a, ofA)
	tx.putBack(b, ofB)
	tx.observer.Swapped()
}

// setAside takes keys out of a database, unnoticed.
func (tx *Tx) setAside(number int, keys []string) (aside []slot) {
	db := tx.ks.dbs[number]
	for _, key := range keys {
		if s := db.keys.Get(position(key), key); s.exists() {
			db.remove(s, s.schedule())
			aside = append(aside, s)
		}
	}
	tx.lastDB = nil
	return aside
}

func (tx *Tx) putBack(number int, aside []slot) {
	for _, s := range aside {
		tx.ks.dbs[number].insert(s)
	}
	tx.lastDB = nil
}

// Len counts the keys of the selected database.
func (tx *Tx) Len() int {
	db := tx.database()
	return db.keys.Len() - tx.countGone(&db.ends)
}

// Keys yields the keys of the selected database, which must not change meanwhile.
func (tx *Tx) Keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		tx.database().keys.Scan(func(s slot) bool {
			tx.Spend(StepWork)
			return tx.gone(s.end()) || yield(s.name())
		})
	}
}

// Scan examines about count keys from cursor on, and passes the live ones to
// visit. It returns the cursor to go on from, or 0 at the end.
func (tx *Tx) Scan(cursor uint64, count int, visit func(key string, item Item)) uint64 {
	tx.draft = draft{} // an Item has the text
	return tx.database().keys.Page(cursor, count, func(s slot) {
		tx.Spend(StepWork)
		if !tx.gone(s.end()) {
			visit(s.name(), s.item())
		}
	})
}

// RandomKey picks a key of the selected database, if it has any.
func (tx *Tx) RandomKey(rng *rand.Rand) (key string, ok bool) {
	if tx.Len() == 0 {
		return "", false
	}
	keys := &tx.database().keys
	take := func(s slot) bool {
		tx.Spend(StepWork)
		key, ok = s.name(), !tx.gone(s.end())
		return !ok
	}
	keys.Ascend(keys.At(rng.IntN(keys.Len())), take)
	if !ok {
		keys.Scan(take)
	}
	return key, ok
}
