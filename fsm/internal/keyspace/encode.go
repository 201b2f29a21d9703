package keyspace

import (
	"fmt"
	"math"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// The records are described in docs/storage.md. Overdue items are written and
// loaded like any other: only an entry of the log may delete them.

// Encode writes the keyspace as a series of records. It uses the keyspace up, so call it on a fork: it
// lets go of the keys that it has written.
func (ks *Keyspace) Encode(w *wire.ChunkWriter) {
	e := &encoder{w: w}
	counts := wire.AppendUint(wire.AppendUint(e.buf, ks.expired.Keys), ks.expired.Elements)
	e.emit(wire.AppendSize(counts, ks.watches.byClient.Len()))
	ks.watches.byClient.Scan(func(w watch) bool { return e.emit(w.append(e.buf)) })
	ks.EncodeKeys(w)
}

// EncodeKeys is like Encode, but writes only the keys.
func (ks *Keyspace) EncodeKeys(w *wire.ChunkWriter) {
	e := &encoder{w: w}
	for number, db := range ks.dbs {
		db.keys.Drain(func(p *page) bool { return e.emitPage(number, p) })
	}
}

type encoder struct {
	w       *wire.ChunkWriter
	buf     []byte // empty; the next record is built on it
	failed  bool
	fetched uint64 // see Prefetch
}

// emitPage reports whether to go on.
func (e *encoder) emitPage(db int, p *page) bool {
	e.fetched += p.prefetch()
	for i := 0; i < len(p.slots) && !e.failed; i++ {
		if s := &p.slots[i]; s.isOutside() || s.timersLen() > 0 {
			e.emitKey(db, p.entry(i))
		} else {
			e.emit(appendPacked(e.buf, db, p, s))
		}
	}
	return !e.failed
}

// appendPacked gives the record that emitKey would, without a copy of the entry.
func appendPacked(b []byte, db int, p *page, s *slot) []byte {
	text := p.packed(s)
	b = append(wire.AppendSize(append(b, byte(db), byte(TypeString)), int(s.nameLen)), text[:s.nameLen]...)
	return append(wire.AppendSize(appendDeadline(b, s.end), int(s.valueLen)), text[s.nameLen:]...)
}

func (e *encoder) emitKey(db int, ent entry) {
	b := appendKey(e.buf, db, ent)
	if ent.coll() == nil {
		e.emit(ent.text().Encode(b))
		return
	}
	e.emit(wire.AppendSize(append(b, byte(formOf(ent.coll()))), ent.coll().len()))
	ent.coll().encode(e.buf, e.emit)
}

// emit reports whether to go on.
func (e *encoder) emit(record []byte) bool {
	e.buf, e.failed = record[:0], !e.w.Record(record)
	return !e.failed
}

// timersFollow is added to the type of a key that has timers.
const timersFollow Type = 0x80

func appendKey(b []byte, db int, ent entry) []byte {
	if !ent.hasTimers() {
		b = append(b, byte(db), byte(ent.kind()))
		return appendDeadline(wire.AppendString(b, ent.name()), ent.deadline)
	}
	t := ent.timers()
	b = wire.AppendString(append(b, byte(db), byte(ent.kind()|timersFollow)), ent.name())
	return appendDeadline(appendDeadline(appendDeadline(b, t.Stated), t.Idle), t.Lifetime)
}

// A keyHeader is what appendKey writes.
type keyHeader struct {
	db     int
	kind   Type
	name   string
	timers Timers
}

func readKey(r *wire.Reader) keyHeader {
	k := keyHeader{db: r.Size(Databases - 1), kind: Type(r.Byte()), name: r.Text(), timers: Timers{readDeadline(r), Never, Never}}
	if k.kind&timersFollow != 0 {
		k.kind, k.timers.Idle, k.timers.Lifetime = k.kind-timersFollow, readDeadline(r), readDeadline(r)
	}
	return k
}

// A form says how the elements of a collection are stored and encoded.
type form byte

const (
	formLarge form = 1 << iota
	formTimed      // of a set or a sorted set: each member is followed by a deadline
)

func formOf(c collection) (f form) {
	if c.large() {
		f |= formLarge
	}
	if countTimed(c) > 0 {
		f |= formTimed
	}
	return f
}

// readForm also returns empty storage of that form, or nil if kind is no type of collection.
func readForm(kind Type, r *wire.Reader) (form, collection) {
	f, known := form(r.Byte()), formLarge
	if kind.IsKnown() && types[kind].wrapsDeadlines {
		known |= formTimed
	}
	if f&^known != 0 {
		r.Fail(fmt.Errorf("type %d has no form %d", kind, f))
	}
	return f & known, newCollection(kind, f&formLarge != 0)
}

// load adds an element to c, and returns the storage to use from then on.
func (f form) load(c collection, r *wire.Reader) collection {
	if f&formTimed != 0 {
		return loadTimed(c.(memberStore), r)
	}
	return c.load(r)
}

// A deadline is stored plus one, which makes Never a single zero byte.
func appendDeadline(b []byte, d Deadline) []byte { return wire.AppendUint(b, uint64(d+1)) }

func readDeadline(r *wire.Reader) Deadline {
	d := Deadline(r.Uint()) - 1
	if d != Never && d > math.MaxInt64 {
		r.Fail(fmt.Errorf("deadline %d is out of range", d))
	}
	return d
}
