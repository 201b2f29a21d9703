package keyspace

// A database is a table of keys, and their totals.
type database struct {
	keys table
	totals
}

// fork returns a copy. From then on, neither changes in place what they share.
func (db *database) fork() *database {
	db.keys.gen++
	return new(*db)
}

func (db *database) nextDeadline() Deadline {
	return min(db.keys.NextDue(byEnd), db.keys.NextDue(byFirstElement))
}

// totals add up over the keys of a database.
type totals struct {
	bytes      int // what the keys count for; see entry.size
	expiring   int // keys with a deadline of their own
	withTimers int
	protected  int // leases and ONCE records
	leases     int
}

func (t *totals) add(other totals)      { t.addTimes(1, other) }
func (t *totals) subtract(other totals) { t.addTimes(-1, other) }

func (t *totals) addTimes(n int, other totals) {
	t.bytes += n * other.bytes
	t.expiring += n * other.expiring
	t.withTimers += n * other.withTimers
	t.protected += n * other.protected
	t.leases += n * other.leases
}

// indexed is what a database records about a key, besides its entry.
type indexed struct {
	dues dues
	totals
}

var notIndexed = indexed{dues: neverDue}

func (ent *entry) indexed() indexed {
	kind := ent.kind()
	return indexed{ent.dues(), totals{
		bytes: ent.size(), expiring: oneIf(ent.deadline != Never), withTimers: oneIf(ent.hasTimers()),
		protected: oneIf(kind.IsProtected()), leases: oneIf(kind == TypeLease),
	}}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// put stores an entry in the place of what its key was.
func (db *database) put(ent *entry, was indexed) {
	is := ent.indexed()
	db.keys.Set(ent, is.dues)
	db.subtract(was.totals)
	db.add(is.totals)
}

func (db *database) insert(ent *entry) { db.put(ent, notIndexed) }

func (db *database) remove(ent *entry, was indexed) {
	db.keys.Delete(ent)
	db.subtract(was.totals)
}

// reindex catches up with a collection that was changed in place.
func (db *database) reindex(ent *entry, was indexed) {
	is := ent.indexed()
	if is.dues != was.dues {
		db.keys.Set(ent, is.dues)
	}
	db.bytes += is.bytes - was.bytes
}
