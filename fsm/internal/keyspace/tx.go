package keyspace

import (
	"cmp"
	"errors"

	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/eviction"
)

// ErrWrongType reports a key that holds another type than the one asked for.
var ErrWrongType = errors.New("WRONGTYPE Operation against a key holding the wrong kind of value")

// A Tx is the keyspace at one moment, with one database selected. Changes take
// effect at once: a caller validates before it changes anything.
//
// A Tx copies the strings that it stores. The strings that it returns stay valid
// for ever.
type Tx struct {
	Meter Meter

	ks       *Keyspace
	db       int
	now      int64
	writable bool // it was begun by Write
	writing  bool
	observer Observer
	effects  effects.Recorder
	hook     PolicyHook // nil while there are no policies
	recorded int        // bytes that the hook has made of expiries
	changes  int

	expiryTime int64 // by which deadlines are judged: now, or 0 after KeepOverdue
	settledAt  int64 // what was overdue by then is gone for good
	unsettled  bool

	supervisor Supervisor
	untilCheck Work

	prefetched prefetched
	uses       useRecorder

	// The latest lookup. A command mostly changes the key that it has just read.
	lastDB   *database
	lastName string
	last     entry
	lastSlot *slot // nil if there is no such key
	missing  entry // stands in for last if that is overdue

	known knownPart

	// The latest key whose watches were broken, unless a watch has begun since.
	touched    bool
	touchedDB  int
	touchedKey string
}

// Write begins a transaction that may change the keyspace, at Unix milliseconds now.
func (ks *Keyspace) Write(now int64) *Tx {
	return &Tx{ks: ks, now: now, expiryTime: now, settledAt: now, writable: true, writing: true, observer: noObserver{}}
}

// Read begins a transaction that changes nothing. It stands at now, which may be
// later than stateTime, the time of the latest write; see [Tx.Unsettled].
func (ks *Keyspace) Read(stateTime, now int64) *Tx {
	now = max(now, stateTime)
	return &Tx{ks: ks, now: now, expiryTime: now, settledAt: stateTime}
}

// AllowWrites switches a transaction that Write began between writing and only reading.
func (tx *Tx) AllowWrites(on bool) { tx.writing = on && tx.writable }

// KeepOverdue switches expiry off, or on again. While it is off, what is past its deadline is as alive as
// anything else, and a deadline in the past deletes nothing. That is how a replica of Redis sees its keys when
// it applies its master's writes, which the master may have made before those deadlines.
func (tx *Tx) KeepOverdue(on bool) {
	tx.expiryTime = tx.now
	if on {
		tx.expiryTime = 0
	}
}

// Keyspace returns that of the transaction.
func (tx *Tx) Keyspace() *Keyspace { return tx.ks }

// IsWritable reports whether Write began the transaction.
func (tx *Tx) IsWritable() bool { return tx.writable }

// Observe installs the observer of the transaction's changes.
func (tx *Tx) Observe(o Observer) { tx.observer = o }

// Now returns the moment at which the transaction stands, in Unix milliseconds.
func (tx *Tx) Now() int64 { return tx.now }

// Unsettled reports whether the transaction has hidden something that is alive at state time. A write
// that is still on its way could renew that item, so what the transaction saw must not be told to a
// client.
func (tx *Tx) Unsettled() bool { return tx.unsettled }

// Select changes the database on which the transaction works.
func (tx *Tx) Select(db int) { tx.db = db }

// Selected returns the number of the database on which the transaction works.
func (tx *Tx) Selected() int { return tx.db }

// gone reports whether something with deadline d must be hidden.
func (tx *Tx) gone(d Deadline) bool {
	if !d.Passed(tx.expiryTime) {
		return false
	}
	tx.unsettled = tx.unsettled || !d.Passed(tx.settledAt)
	return true
}

// countGone returns how many of the entries that x counts must be hidden.
func (tx *Tx) countGone(x *deadlineCounts) int {
	n := x.overdue(tx.expiryTime)
	tx.unsettled = tx.unsettled || n > 0 && n != x.overdue(tx.settledAt)
	return n
}

// recall makes tx.last the entry of a key, overdue or not, and returns it until the next lookup. If there
// is none, it has only a spot.
func (tx *Tx) recall(key string) *entry {
	if db := tx.partWith(key); db != tx.lastDB || key != tx.lastName {
		tx.spendOnSeek(key)
		tx.lastDB = db
		tx.lastSlot = db.keys.read(tx.locate(key), key, &tx.last)
		tx.countIfPacked(&tx.last, len(tx.last.short))
	}
	tx.lastName = key // even if equal: strings that share their bytes compare at once
	if expected := tx.uses.expected; len(expected) > 0 && expected[0] == key {
		tx.recordUse(tx.lastSlot)
	}
	return &tx.last
}

// recallLive is like recall, but an overdue key does not exist.
func (tx *Tx) recallLive(key string) *entry {
	ent := tx.recall(key)
	if !ent.exists() || !tx.gone(ent.end()) {
		return ent
	}
	at := ent.spot
	if tx.writing {
		tx.expireKey(*ent)
	}
	tx.missing = entry{spot: at}
	return &tx.missing
}

// stored and live return copies of what recall and recallLive do.
func (tx *Tx) stored(key string) entry { return *tx.recall(key) }
func (tx *Tx) live(key string) entry   { return *tx.recallLive(key) }

// Every change to a key goes through create, update, change or remove. Unless the change is an expiry,
// the caller also calls touch, which breaks the watches on the key. Only remove tells tx.effects; after the others, the caller does.

// create stores the entry of a key that has none.
func (tx *Tx) create(ent *entry) {
	tx.beginEdit()
	ent.use = cmp.Or(ent.use, eviction.UsedAt(tx.now))
	tx.partWith(ent.name()).insert(ent)
	tx.lastDB = nil
	tx.written(ent.name(), true)
	tx.observer.Created(tx.db, ent.name(), ent.kind())
}

// update replaces the entry of a key, and brings the indexes up to date.
func (tx *Tx) update(ent *entry, was indexed) {
	tx.beginEdit()
	tx.partWith(ent.name()).put(ent, was)
	tx.lastDB = nil
}

// change lets edit alter the box of a collection. A collection that is left empty takes its key with it.
func (tx *Tx) change(ent entry, edit func(*box)) {
	tx.beginEdit()
	db, was := tx.partWith(ent.name()), ent.indexed()
	if ent.box.gen != tx.ks.gen {
		ent.box, tx.lastDB = &box{gen: tx.ks.gen, coll: ent.box.coll.clone()}, nil
		db.keys.Set(&ent, was.dues)
	}
	edit(ent.box)
	if ent.box.coll.len() == 0 {
		db.remove(&ent, was)
		tx.lastDB = nil
		return
	}
	db.reindex(&ent, was)
}

func (tx *Tx) remove(ent entry) {
	tx.beginEdit()
	tx.reportDropped(&ent)
	tx.partWith(ent.name()).remove(&ent, ent.indexed())
	tx.lastDB = nil
	if tx.effects.IsOn() && ent.isReplicated() {
		tx.effects.Delete(tx.at(ent.name()))
	}
}

func (tx *Tx) beginEdit() {
	tx.mustWrite()
	tx.Spend(EditWork)
	tx.changes++
}

// Changes returns a number that rises with every change to the keys, except for an expiry.
func (tx *Tx) Changes() int { return tx.changes }

func (tx *Tx) mustWrite() {
	if !tx.writing {
		panic("keyspace: a reading transaction tried to write")
	}
}

// mustBeWritable precedes a change to the watches, which is allowed while writes to keys are turned off.
func (tx *Tx) mustBeWritable() {
	if !tx.writable {
		panic("keyspace: a reading transaction tried to write")
	}
}

// Elapsed reports whether setting deadline d deletes at once. As in Redis, that
// includes the current millisecond, although what already has that deadline is
// still alive.
func (tx *Tx) Elapsed(d Deadline) bool { return d <= At(tx.expiryTime) }
