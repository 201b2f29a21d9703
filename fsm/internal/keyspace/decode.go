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
	d, header := newDecoder(stream), stream.Expect()
	d.ks.expired = Expired{Keys: header.Uint(), Elements: header.Uint()}
	for r := range stream.Records(header.Size(math.MaxInt)) {
		d.ks.watches.add(readWatch(r))
	}
	for {
		r, err := stream.Next()
		if errors.Is(err, io.EOF) {
			return d.finish()
		}
		if err == nil {
			err = d.decodeKey(r)
		}
		if err != nil {
			return nil, err
		}
	}
}

// DecodeKeys reads that many keys, as EncodeKeys wrote them.
func DecodeKeys(stream *wire.ChunkReader, count int) (*Keyspace, error) {
	d := newDecoder(stream)
	for r := range stream.Records(count) {
		if err := d.decodeKey(r); err != nil {
			return nil, err
		}
	}
	if stream.Err() != nil {
		return nil, stream.Err()
	}
	return d.finish()
}

// A decoder reads the records of keys, and leaves it to loaders to build the tables on other cores.
type decoder struct {
	stream  *wire.ChunkReader
	ks      *Keyspace
	loaders [Databases]loader
	shared  sharedStrings
}

func newDecoder(stream *wire.ChunkReader) *decoder {
	return &decoder{stream: stream, ks: New(), shared: sharedStrings{}}
}

func (d *decoder) decodeKey(r *wire.Reader) error {
	key := readKey(r)
	loader, kind, name := &d.loaders[key.db], key.kind, key.name
	if kind == TypeString {
		ent := d.shared.newString(name, r.Text(), Never)
		ent.setTimers(key.timers)
		if r.Err() != nil {
			return inKey(name, r.Err())
		}
		return loader.add(ent, nil, d.stream.Offset())
	}
	f, empty := readForm(kind, r)
	if empty == nil {
		return inKey(name, errors.Join(r.Err(), fmt.Errorf("unknown type %d", kind)))
	}
	ent := newBoxed(spot{pos: position(name)}, name, &box{gen: d.ks.gen, coll: empty}, Never)
	ent.setTimers(key.timers)
	elements := &encodedElements{key: name, box: ent.box, form: f, count: r.Size(math.MaxInt)}
	if elements.cutFrom(r) {
		return loader.add(ent, elements, d.stream.Offset())
	}
	if err := elements.loadFrom(d.stream); err != nil {
		return err
	}
	return loader.add(ent, nil, d.stream.Offset())
}

func inKey(name string, err error) error { return fmt.Errorf("key %.64q: %w", name, err) }

func (d *decoder) finish() (_ *Keyspace, err error) {
	for i := range d.loaders {
		d.ks.dbs[i], err = d.loaders[i].finish()
		if err != nil {
			return nil, err
		}
	}
	return d.ks, nil
}

// sharedStrings has the long strings that were loaded so far. COPY makes keys
// share a string, and they must do so again after a restart, or need many times the memory.
type sharedStrings map[string]*box

// minShared is the length from which a string is worth its place among them.
const minShared = 16 << 10

// newString is like the function of that name, but shares a long value with any equal one.
func (shared sharedStrings) newString(name, value string, d Deadline) entry {
	if len(value) < minShared {
		return newString(spot{pos: position(name)}, name, value, d)
	}
	b := shared[value]
	if b == nil {
		own := wire.Clone(value)
		b = newStringBox(chunked.Of(own))
		shared[own] = b
	}
	return newBoxed(spot{pos: position(name)}, name, b, d)
}
