package keyspace

import "strings"

// A box holds a value that is not a short string.
type box struct {
	gen uint64 // the generation that may change it in place; none if 0

	text string
	grow *strings.Builder // holds text with room to spare, once it has been appended to
	coll collection       // nil for a string
}
