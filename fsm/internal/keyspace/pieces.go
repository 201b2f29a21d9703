package keyspace

import (
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A backup stores keys as pieces. A piece is a key with its value or, for a large collection, a run of
// its elements. The pieces of a key follow each other, and each names the key. Only the pieces of a
// stream refer to earlier ones.

// pieceBytes is the size at which a run of elements is closed.
const pieceBytes = 64 << 10

// EncodePieces writes every key but the leases, in records that begin with tag. A restore must not bring
// back a lease, as others may have held it since.
func (ks *Keyspace) EncodePieces(w *wire.ChunkWriter, tag byte) {
	e := &encoder{w: w}
	for number := range ks.dbs {
		ks.places(number, 0)(func(p place) bool {
			ent := p.entry()
			if ent.kind() == TypeLease {
				return true
			}
			if ent.coll() == nil {
				return e.emit(ent.text().Encode(appendKey(append(e.buf, tag), number, ent)))
			}
			return e.emitRuns(append(appendKey([]byte{tag}, number, ent), byte(formOf(ent.coll()))), ent.coll())
		})
	}
}

func (e *encoder) emitRuns(head []byte, c collection) bool {
	var run []byte
	count := 0
	emit := func() bool {
		record := append(wire.AppendSize(append(e.buf, head...), count), run...)
		run, count = run[:0], 0
		return e.emit(record)
	}
	c.encode(nil, func(element []byte) bool {
		run, count = append(run, element...), count+1
		return len(run) < max(pieceBytes, len(head)) || emit()
	})
	return !e.failed && (count == 0 || emit())
}

// LoadPiece adds a piece, whose tag has been read. It refuses what is newer than the version of the
// backup, as a release of that version would. After an error the keyspace is of no use.
func (ks *Keyspace) LoadPiece(r *wire.Reader, version versions.Version) error {
	tx := ks.Write(0) // at which nothing is overdue
	key := readKey(r)
	tx.Select(key.db)
	if ks.loadOnly != nil && r.Err() == nil && (key.db != 0 || !ks.loadOnly.HasKey(key.name)) {
		return inKey(key.name, fmt.Errorf("it is in database %d and slot %d, which is not this shard's", key.db, slots.Of(key.name)))
	}
	if err := tx.loadPiece(key, r, version); err != nil {
		return inKey(key.name, err)
	}
	return nil
}

// LoadOnly makes LoadPiece refuse all keys but those of database 0 in some slots. That is no part of the state.
func (ks *Keyspace) LoadOnly(owned *slots.Set) { ks.loadOnly = owned }

var errTooNew = errors.New("it is newer than the version that the header states")

func (tx *Tx) loadPiece(key keyHeader, r *wire.Reader, version versions.Version) error {
	ent, kind := tx.stored(key.name), key.kind
	create := func(ent entry) {
		ent.setTimers(key.timers)
		tx.create(&ent)
	}
	if ent.exists() && (kind == TypeString || ent.kind() != kind || ent.timers() != key.timers) {
		return errors.New("it occurs twice")
	}
	if key.timers.pack() != "" && !version.Has(versions.KeyTimers) {
		return errTooNew
	}
	if kind == TypeString {
		create(newString(ent.spot, key.name, r.Text(), Never))
		return r.Err()
	}
	f, fresh := readForm(kind, r)
	count, added, tooNew := r.Count(), 0, false
	if fresh == nil || count == 0 || kind == TypeLease {
		return errors.Join(r.Err(), fmt.Errorf("it has type %d and %d elements", kind, count))
	}
	if types[kind].since > version || f&formTimed != 0 && !version.Has(versions.MemberDeadlines) {
		return errTooNew
	}
	load := func(b *box) {
		before := b.coll.len()
		for i := 0; i < count && r.Err() == nil; i++ {
			b.coll = f.load(b.coll, r)
		}
		added = b.coll.len() - before
		stream, _ := b.coll.(*streamLog)
		tooNew = stream != nil && stream.loadedOptions && !version.Has(versions.StreamOptions)
	}
	if ent.exists() {
		tx.change(ent, load)
	} else {
		b := &box{gen: tx.ks.gen, coll: fresh}
		load(b)
		create(newBoxed(ent.spot, key.name, b, Never))
	}
	if tooNew {
		return errTooNew
	}
	if r.Err() == nil && added != count {
		return errors.New("an element occurs twice")
	}
	return r.Err()
}

// Outline returns a keyspace with only what later pieces can refer to: the header, groups and
// consumers of the last key, if that is a stream. The receiver must not be used again.
func (ks *Keyspace) Outline() *Keyspace {
	var last entry
	var lastDB int
	for number, db := range ks.dbs {
		db.keys.Scan(func(ent entry) bool {
			last, lastDB = ent, number
			return true
		})
	}
	outline := New()
	if l, ok := last.coll().(*streamLog); ok {
		l.keepOutline()
		outline.dbs[lastDB].insert(&last)
	}
	return outline
}

// Len counts the keys of all databases, overdue or not.
func (ks *Keyspace) Len() (keys int) {
	for db := range ks.dbs {
		_, count := ks.totalsOf(db)
		keys += count
	}
	return keys
}

// Leases counts those of all databases, overdue or not.
func (ks *Keyspace) Leases() (leases int) {
	for db := range ks.dbs {
		sum, _ := ks.totalsOf(db)
		leases += sum.leases
	}
	return leases
}

// IsEmpty reports whether no database has a key.
func (tx *Tx) IsEmpty() bool {
	for db := range Databases {
		if tx.LenOf(db) > 0 {
			return false
		}
	}
	return true
}

// Replace takes over the keys of another keyspace, in the place of all its own. That
// breaks every watch. The other must not be used again.
func (tx *Tx) Replace(other *Keyspace) {
	tx.mustWrite()
	ks := tx.ks
	tx.Spend(EditWork.Times(ks.watches.byKey.Len()))
	ks.watches.invalidate(watchesFrom(ks.watches.byKey, watch{}, func(watch) bool { return true }))
	// A fork of the other may share any of its boxes, so none is in the new generation.
	ks.dbs, ks.gen = other.dbs, max(ks.gen, other.gen)+1
	tx.forgetLookups()
	ks.SetLoadTime(tx.now)
	tx.observer.Swapped()
	tx.effects.Restored()
}
