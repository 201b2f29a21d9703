package keyspace

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// The records are described in docs/storage.md. Overdue items are written and
// loaded like any other: only an entry of the log may delete them.

// Encode writes the keyspace as a series of records.
func (ks *Keyspace) Encode(w *wire.ChunkWriter) {
	e := &encoder{w: w}
	counts := wire.AppendUint(wire.AppendUint(e.buf, ks.expired.Keys), ks.expired.Elements)
	e.emit(wire.AppendSize(counts, ks.watches.byClient.Len()))
	ks.watches.byClient.Scan(func(w watch) bool { return e.emit(w.append(e.buf)) })
	ks.EncodeKeys(w)
}

// EncodeKeys writes only the keys.
func (ks *Keyspace) EncodeKeys(w *wire.ChunkWriter) {
	e := &encoder{w: w}
	for number, db := range ks.dbs {
		db.keys.Scan(func(ent entry) bool {
			e.queue = append(e.queue, ent)
			if len(e.queue) == PrefetchWidth {
				e.emitQueue(number)
			}
			return !e.failed
		})
		e.emitQueue(number)
	}
}

type encoder struct {
	w      *wire.ChunkWriter
	buf    []byte // empty; the next record is built on it
	failed bool

	queue   []entry // keys wait here to be prefetched together
	fetched uint64
}

func (e *encoder) emitQueue(db int) {
	e.fetched += prefetchValues(e.queue)
	for _, ent := range e.queue {
		b := appendKey(e.buf, db, ent)
		if ent.coll() == nil {
			e.emit(wire.AppendString(b, ent.text()))
		} else {
			e.emit(wire.AppendSize(append(b, byte(formOf(ent.coll()))), ent.coll().len()))
			ent.coll().encode(e.buf, e.emit)
		}
	}
	e.queue = e.queue[:0]
}

// emit reports whether to go on.
func (e *encoder) emit(record []byte) bool {
	e.buf, e.failed = record[:0], !e.w.Record(record)
	return !e.failed
}

func appendKey(b []byte, db int, ent entry) []byte {
	b = append(b, byte(db), byte(ent.kind()))
	return appendDeadline(wire.AppendString(b, ent.name()), ent.deadline)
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

// Decode reads what Encode wrote, up to the end of the stream.
func Decode(stream *wire.ChunkReader) (*Keyspace, error) {
	ks := New()
	header, shared := stream.Expect(), sharedStrings{}
	ks.expired = Expired{Keys: header.Uint(), Elements: header.Uint()}
	for r := range stream.Records(header.Size(math.MaxInt)) {
		ks.watches.add(readWatch(r))
	}
	for {
		r, err := stream.Next()
		if errors.Is(err, io.EOF) {
			return ks, nil
		}
		if err == nil {
			err = ks.decodeKey(r, stream, shared)
		}
		if err != nil {
			return nil, err
		}
	}
}

// DecodeKeys reads that many keys, as EncodeKeys wrote them.
func DecodeKeys(stream *wire.ChunkReader, count int) (*Keyspace, error) {
	ks, shared := New(), sharedStrings{}
	for r := range stream.Records(count) {
		if err := ks.decodeKey(r, stream, shared); err != nil {
			return nil, err
		}
	}
	return ks, stream.Err()
}

// sharedStrings has the long strings that were loaded so far, by their hashes. COPY makes keys
// share a string, and they must do so again after a restart, or need many times the memory.
type sharedStrings map[uint64]*box

// minShared is the length from which a string is worth its place among them.
const minShared = 16 << 10

// newString is like the function of that name, but shares a long value with any equal one.
func (shared sharedStrings) newString(name, value string, d Deadline) entry {
	if len(value) < minShared {
		return newString(position(name), name, value, d)
	}
	hash := position(value)
	b := shared[hash]
	if b == nil || b.text != value {
		b = &box{text: wire.Clone(value)}
		shared[hash] = b
	}
	return entry{position(name), d, newPair(name, ""), b}
}

func (ks *Keyspace) decodeKey(r *wire.Reader, stream *wire.ChunkReader, shared sharedStrings) (err error) {
	db, kind := ks.dbs[r.Size(Databases-1)], Type(r.Byte())
	name, deadline := r.Text(), readDeadline(r)
	var ent entry
	if kind == TypeString {
		ent, err = shared.newString(name, r.Text(), deadline), r.Err()
	} else {
		ent = entry{position(name), deadline, newPair(name, ""), &box{gen: ks.gen}}
		ent.box.coll, err = decodeCollection(kind, r, stream)
	}
	if err != nil {
		return fmt.Errorf("key %.64q: %w", ent.name(), err)
	}
	before := db.keys.Len()
	db.insert(ent)
	if db.keys.Len() == before {
		return fmt.Errorf("key %.64q occurs twice", ent.name())
	}
	return nil
}

func decodeCollection(kind Type, r *wire.Reader, stream *wire.ChunkReader) (collection, error) {
	f, c := readForm(kind, r)
	if c == nil {
		return nil, errors.Join(r.Err(), fmt.Errorf("unknown type %d", kind))
	}
	count := r.Size(math.MaxInt)
	for r := range stream.Records(count) {
		c = f.load(c, r)
	}
	if stream.Err() == nil && (count == 0 || c.len() != count) {
		return nil, fmt.Errorf("a %s of %d elements holds %d distinct ones", kind, count, c.len())
	}
	return c, stream.Err()
}
