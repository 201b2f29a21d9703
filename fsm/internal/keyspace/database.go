package keyspace

// A database is a table of keys, and their totals.
type database struct {
	keys table
	totals
}

// totals add up over the keys of a database.
type totals struct {
	expiring int // keys with a deadline of their own
	bytes    int // what the keys count for; see entry.size
}

func (t *totals) add(other totals) {
	t.expiring, t.bytes = t.expiring+other.expiring, t.bytes+other.bytes
}
func (t *totals) subtract(other totals) { t.add(totals{-other.expiring, -other.bytes}) }

// indexed is what a database records about a key, besides its entry.
type indexed struct {
	dues dues
	totals
}

var notIndexed = indexed{dues: neverDue}

func (ent *entry) indexed() indexed {
	is := indexed{ent.dues(), totals{bytes: ent.size()}}
	if ent.deadline != Never {
		is.expiring = 1
	}
	return is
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
