package keyspace

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/slots"
)

// While hash slots move between shards, their keys have a table of their own beside that of database 0. So the source
// can drop them, and the target can take them on, in constant time. Before and after that, a sweep passes the keys
// between the two tables in bounded steps, in the order of their positions. No command can tell which table has a key.

// A movingKeys is that table.
type movingKeys struct {
	db    *database
	slots *slots.Set // never changed
	stage movingStage
	// A key in the slots belongs to this table if its sweepPosition is from or more, and less than to.
	from, to uint64
}

// A movingStage says what the table is for. The numbers are part of the snapshot format.
type movingStage uint8

const (
	gathering movingStage = iota // the sweep brings the keys in
	gathered
	frozen  // the keys neither expire nor are evicted
	staged  // they are another shard's, and no command sees them
	merging // the sweep takes the keys out
)

// sweepPosition drops a bit of a position, so that sweepEnd can be beyond them all.
func sweepPosition(pos uint64) uint64 { return pos >> 1 }

const sweepEnd = 1 << 63

// These bound one step of a sweep. They are part of the format of the log.
const sweepVisits, sweepPasses = 8192, 2048

// visible returns the table of moving keys if it is part of that database, and otherwise nil.
func (ks *Keyspace) visible(db int) *database {
	if ks.moving == nil || db != 0 || ks.moving.stage == staged {
		return nil
	}
	return ks.moving.db
}

// expiring is visible for a caller that deletes keys unasked.
func (ks *Keyspace) expiring(db int) *database {
	if ks.moving == nil || ks.moving.stage == frozen {
		return nil
	}
	return ks.visible(db)
}

// parts yields the one or two tables of a database.
func (ks *Keyspace) parts(db int) iter.Seq[*database] {
	return func(yield func(*database) bool) {
		if moving := ks.visible(db); yield(ks.dbs[db]) && moving != nil {
			yield(moving)
		}
	}
}

// totalsOf adds up the parts of a database.
func (ks *Keyspace) totalsOf(db int) (sum totals, keys int) {
	for part := range ks.parts(db) {
		sum.add(part.totals)
		keys += part.keys.Len()
	}
	return sum, keys
}

// partWith returns the table in which a key of a database belongs.
func (ks *Keyspace) partWith(db int, key string) *database {
	if m := ks.moving; ks.visible(db) != nil && m.slots.HasKey(key) {
		if at := sweepPosition(position(key)); m.from <= at && at < m.to {
			return m.db
		}
	}
	return ks.dbs[db]
}

// partWith is that of the selected database.
func (tx *Tx) partWith(key string) *database {
	if tx.ks.moving == nil {
		return tx.ks.dbs[tx.db]
	}
	return tx.findPart(key)
}

// A knownPart is the latest answer of findPart. A command may edit one key many times, and its name may be long.
type knownPart struct {
	db   int
	key  string
	part *database
}

func (tx *Tx) findPart(key string) *database {
	if known := &tx.known; known.part == nil || known.db != tx.db || known.key != key {
		*known = knownPart{tx.db, key, tx.ks.partWith(tx.db, key)}
	}
	return tx.known.part
}

// forgetLookups follows a change of whole tables.
func (tx *Tx) forgetLookups() { tx.lastDB, tx.known = nil, knownPart{} }

// places yields the entries of a database from a position on, in order.
func (ks *Keyspace) places(db int, from uint64) iter.Seq[place] {
	return func(yield func(place) bool) {
		main, moving := &ks.dbs[db].keys, ks.visible(db)
		if moving == nil {
			main.Ascend(from, yield)
			return
		}
		nextMoving, stop := iter.Pull(func(yield func(place) bool) { moving.keys.Ascend(from, yield) })
		defer stop()
		m, more := nextMoving()
		wanted := true
		main.Ascend(from, func(p place) bool {
			for ; wanted && more && m.isBefore(p); m, more = nextMoving() {
				wanted = yield(m)
			}
			wanted = wanted && yield(p)
			return wanted
		})
		for ; wanted && more; m, more = nextMoving() {
			wanted = yield(m)
		}
	}
}

func (p place) isBefore(other place) bool {
	return p.pos() < other.pos() || p.pos() == other.pos() && p.name() < other.name()
}

// Moving returns a keyspace whose database 0 has the moving keys, or is empty. The two share those keys,
// so call it on a fork.
func (ks *Keyspace) Moving() *Keyspace {
	view := New()
	view.gen = ks.gen
	if ks.moving != nil {
		view.dbs[0] = ks.moving.db
	}
	return view
}

// CountMoving counts the keys in the table of a move, and their bytes.
func (ks *Keyspace) CountMoving() (keys, bytes int) {
	if ks.moving == nil {
		return 0, 0
	}
	return ks.moving.db.keys.Len(), ks.moving.db.bytes
}
