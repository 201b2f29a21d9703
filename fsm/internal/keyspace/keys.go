package keyspace

import (
	"iter"
	"math/rand/v2"
)

// Lookup describes a key, if it exists.
func (tx *Tx) Lookup(key string) (Item, bool) {
	ent := tx.recallLive(key)
	if !ent.exists() {
		return Item{Deadline: Never}, false
	}
	return ent.item(), true
}

// Delete removes a key, and reports whether it existed.
func (tx *Tx) Delete(key string) bool {
	ent := tx.liveForRemoval(key)
	if ent.exists() {
		tx.touch(key)
		tx.reportTimers(&ent)
		tx.remove(ent)
	}
	return ent.exists()
}

// SetDeadline changes the deadline of a key, if it exists. A deadline that has
// [Tx.Elapsed] deletes the key.
func (tx *Tx) SetDeadline(key string, d Deadline) {
	ent := tx.live(key)
	switch {
	case !ent.exists():
	case tx.Elapsed(d):
		tx.Delete(key)
	default:
		tx.touch(key)
		tx.reportTimers(&ent)
		was, before := ent.indexed(), ent.deadline
		ent.deadline, ent.packedTimers = d, ""
		tx.update(&ent, was)
		tx.emitDeadline(&ent, before)
	}
}

// Copy makes toKey in database toDB a copy of key, with all its deadlines, and
// replaces what was there. It takes constant time, and does nothing if key does
// not exist.
func (tx *Tx) Copy(key string, toDB int, toKey string) {
	tx.mustWrite()
	from := tx.liveForRemoval(key)
	if !from.exists() {
		return
	}
	if tx.hook != nil && tx.hook.Follows(toDB, toKey) {
		from = tx.expireElements(from, At(tx.expiryTime)) // these expired under the old name
	}
	if from.box != nil && from.box.gen == tx.ks.gen {
		from.box.gen = 0 // it is shared from here on
	}
	from.use, _ = tx.LastUse(key)
	source := tx.at(key)
	defer tx.Select(tx.db)
	tx.Select(toDB)
	tx.Delete(toKey)
	from.spot, from.key = tx.locate(toKey), toKey
	tx.create(&from)
	if from.isReplicated() {
		tx.effects.Copy(source, tx.at(toKey))
	}
}

// Flush empties the selected database, but for the keys that are to stay.
func (tx *Tx) Flush(staying ...string) {
	tx.mustWrite()
	aside := tx.setAside(tx.db, staying)
	tx.breakWatchesOnKeysOf(tx.db, tx.db)
	tx.emitFlush(aside)
	tx.ks.dbs[tx.db] = new(database)
	if tx.ks.visible(tx.db) != nil {
		tx.ks.moving.db = new(database)
	}
	tx.putBack(tx.db, aside)
	tx.changes++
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
		tx.breakWatchesOnKeysOf(pair[0], pair[1])
	}
	tx.emitSwap(a, b, ofA, ofB)
	tx.ks.dbs[a], tx.ks.dbs[b] = tx.ks.dbs[b], tx.ks.dbs[a]
	tx.putBack(a, ofA)
	tx.putBack(b, ofB)
	tx.changes++
	tx.observer.Swapped()
}

// setAside takes keys out of a database, without telling the observer or breaking watches.
func (tx *Tx) setAside(number int, keys []string) (aside []entry) {
	for _, key := range keys {
		db := tx.ks.partWith(number, key)
		if ent := db.keys.Get(key); ent.exists() {
			db.remove(&ent, ent.indexed())
			aside = append(aside, ent)
		}
	}
	tx.lastDB = nil
	return aside
}

func (tx *Tx) putBack(number int, aside []entry) {
	for _, ent := range aside {
		tx.ks.partWith(number, ent.name()).insert(&ent)
	}
	tx.forgetLookups()
}

// Len counts the keys of the selected database.
func (tx *Tx) Len() int { return tx.LenOf(tx.db) }

// LenOf is Len for any database.
func (tx *Tx) LenOf(number int) (keys int) {
	for db := range tx.ks.parts(number) {
		keys += db.keys.Len() - tx.countGone(&db.keys.counts[byEnd])
	}
	return keys
}

// Keys yields the keys of the selected database, which must not change meanwhile.
func (tx *Tx) Keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		tx.ks.places(tx.db, 0)(func(p place) bool {
			tx.Spend(StepWork)
			if tx.gone(p.end()) {
				return true
			}
			name := p.name()
			tx.countIfPacked(&entry{key: name}, len(name))
			return yield(name)
		})
	}
}

// Scan examines about count keys from cursor on, and passes the live ones to
// visit. It returns the cursor to go on from, or 0 at the end.
func (tx *Tx) Scan(cursor uint64, count int, visit func(key string, item Item)) uint64 {
	return scanFrom(cursor, count, tx.ks.places(tx.db, cursor), place.pos, func(p place) {
		tx.Spend(StepWork)
		if !tx.gone(p.end()) {
			ent := p.entry()
			tx.countIfPacked(&ent, len(ent.key)+len(ent.short))
			visit(ent.name(), ent.item())
		}
	})
}

// RandomKey picks a key of the selected database, if it has any.
func (tx *Tx) RandomKey(rng *rand.Rand) (key string, ok bool) {
	if tx.Len() == 0 {
		return "", false
	}
	_, stored := tx.ks.totalsOf(tx.db)
	keys, rank := &tx.ks.dbs[tx.db].keys, rng.IntN(stored)
	if rank >= keys.Len() {
		keys, rank = &tx.ks.visible(tx.db).keys, rank-keys.Len()
	}
	take := func(p place) bool {
		tx.Spend(StepWork)
		if !tx.gone(p.end()) {
			key, ok = p.name(), true
		}
		return !ok
	}
	tx.ks.places(tx.db, keys.At(rank).pos)(take)
	if !ok {
		tx.ks.places(tx.db, 0)(take)
	}
	return key, ok
}
