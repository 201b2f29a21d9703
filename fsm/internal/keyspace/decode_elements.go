package keyspace

import (
	"fmt"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// encodedElements are the records of a collection's elements, which are to be loaded into its box.
type encodedElements struct {
	key     string
	box     *box
	form    form
	count   int
	records wire.Reader // set by cutFrom
}

// cutFrom takes the records off r, for a later call of load. It leaves r as it is, and reports false,
// unless all of them are in r's chunk.
func (e *encodedElements) cutFrom(r *wire.Reader) bool {
	skip, after := types[e.box.coll.kind()].skip, *r
	if skip == nil {
		return false
	}
	for i := 0; i < e.count && after.Err() == nil; i++ {
		skip(&after)
		if e.form&formTimed != 0 {
			readDeadline(&after)
		}
	}
	if after.Err() != nil {
		return false
	}
	e.records, *r = *r, after
	return true
}

func (e *encodedElements) load() error {
	for i := 0; i < e.count && e.records.Err() == nil; i++ {
		e.box.coll = e.form.load(e.box.coll, &e.records)
	}
	return e.check(e.records.Err())
}

// loadFrom is load for records that are still in the stream.
func (e *encodedElements) loadFrom(stream *wire.ChunkReader) error {
	for r := range stream.Records(e.count) {
		e.box.coll = e.form.load(e.box.coll, r)
	}
	return e.check(stream.Err())
}

func (e *encodedElements) check(readErr error) error {
	switch c := e.box.coll; {
	case readErr != nil:
		return inKey(e.key, readErr)
	case e.count == 0 || c.len() != e.count:
		return inKey(e.key, fmt.Errorf("a %s of %d elements holds %d distinct ones", c.kind(), e.count, c.len()))
	}
	return nil
}
