package keyspace

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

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
	if b == nil || !b.text.Equal(value) {
		b = newStringBox(chunked.Of(wire.Clone(value)))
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
