package keyspace

import (
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/slots"
)

// Databases is the number of databases. They are numbered from 0.
const Databases = 16

// A Keyspace is all the data. Any number of reading transactions may run at once;
// a writing one, or a Fork, needs the keyspace to itself.
type Keyspace struct {
	dbs     [Databases]*database
	moving  *movingKeys // nil unless hash slots are moving
	watches watches
	gen     uint64
	expired Expired
	// loaded stands in for the use of the keys that came from a snapshot or a backup, until they are used.
	loaded   eviction.Use
	loadOnly *slots.Set // nil for any key
}

// Expired counts what has been deleted for being overdue.
type Expired struct {
	Keys, Elements uint64
}

// New returns an empty keyspace.
func New() *Keyspace {
	ks := &Keyspace{watches: newWatches(), gen: 1}
	for i := range ks.dbs {
		ks.dbs[i] = new(database)
	}
	return ks
}

// Fork returns a copy, in constant time. Neither side sees the other's later
// changes, and the two may be used from different goroutines.
func (ks *Keyspace) Fork() *Keyspace {
	ks.gen++
	fork := *ks
	fork.watches = watches{ks.watches.byClient.Copy(), ks.watches.byKey.Copy(), ks.watches.bytes}
	for i, db := range ks.dbs {
		fork.dbs[i] = db.fork()
	}
	if ks.moving != nil {
		fork.moving = new(*ks.moving)
		fork.moving.db = ks.moving.db.fork()
	}
	return &fork
}

// NextDeadline returns the earliest deadline of any key or element.
func (ks *Keyspace) NextDeadline() Deadline {
	next := Never
	for _, db := range ks.dbs {
		next = min(next, db.nextDeadline())
	}
	if moving := ks.expiring(0); moving != nil {
		next = min(next, moving.nextDeadline())
	}
	return next
}

// Expired returns the counts of all deletions for expiry so far.
func (ks *Keyspace) Expired() Expired { return ks.expired }

// A DatabaseStats counts the keys of one database.
type DatabaseStats struct {
	Keys         int // alive
	Overdue      int // gone, but not yet deleted
	Expiring     int // with a deadline, overdue or not
	WithElements int // with an element that has a deadline, overdue or not
	Unswept      int // with an element that is overdue
}

// DatabaseStats counts the keys of a database as they stand at now.
func (ks *Keyspace) DatabaseStats(number int, now int64) (stats DatabaseStats) {
	for db := range ks.parts(number) {
		overdue, elements := db.keys.counts[byEnd].overdue(now), &db.keys.counts[byFirstElement]
		stats.Keys += db.keys.Len() - overdue
		stats.Overdue += overdue
		stats.Expiring += db.expiring
		stats.WithElements += elements.Len()
		stats.Unswept += elements.overdue(now)
	}
	return stats
}
