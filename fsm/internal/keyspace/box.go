package keyspace

import "github.com/tenuredb/tenure/fsm/internal/chunked"

// A box holds a value that is not a short string.
type box struct {
	gen uint64 // the generation that may change it in place; none if 0

	text *chunked.String // nil for a collection
	coll collection      // nil for a string
}

// newStringBox returns the box of a long string. It is never changed, so any keys may share it.
func newStringBox(text chunked.String) *box { return &box{text: &text} }
