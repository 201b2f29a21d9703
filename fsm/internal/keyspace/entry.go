package keyspace

import (
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// An entry is a key and its value, or a field of a large hash. It is a copy: storing it, or changing
// its table, leaves it as it is. The zero entry does not exist.
type entry struct {
	spot
	deadline Deadline
	key      string
	short    string // the value, unless that is in the box
	box      *box
	found    bool
	use      eviction.Use // what a new slot starts with; a lookup leaves it zero

	packedTimers packedTimers
}

// maxShort is the longest string that is stored with its key, and so is copied with it.
const maxShort = 1024

// newString makes the entry of a key that holds a string. A short value is copied when the entry is
// stored, and a long one at once.
func newString(at spot, name, value string, d Deadline) entry {
	if len(value) > maxShort {
		return newBoxed(at, name, newStringBox(chunked.Of(wire.Clone(value))), d)
	}
	return entry{spot: at, deadline: d, key: name, short: value, found: true}
}

// newBoxed makes the entry of a key whose value is in a box.
func newBoxed(at spot, name string, b *box, d Deadline) entry {
	return entry{spot: at, deadline: d, key: name, box: b, found: true}
}

func (ent *entry) exists() bool { return ent.found }
func (ent *entry) name() string { return ent.key }

// text returns the value of a string, and is empty for a collection.
func (ent *entry) text() chunked.String {
	if ent.box != nil && ent.box.text != nil {
		return *ent.box.text
	}
	return chunked.Of(ent.short)
}

func (ent *entry) coll() collection {
	if ent.box == nil {
		return nil
	}
	return ent.box.coll
}

func (ent *entry) kind() Type {
	if c := ent.coll(); c != nil {
		return c.kind()
	}
	return TypeString
}

func (ent *entry) dues() dues {
	elements, ok := ent.coll().(expiring)
	if !ok {
		return dues{byEnd: ent.deadline, byFirstElement: Never}
	}
	first, last := elements.deadlines()
	return dues{byEnd: min(ent.deadline, last), byFirstElement: first}
}

// end returns when the key stops existing.
func (ent *entry) end() Deadline {
	if ent.box == nil {
		return ent.deadline
	}
	return ent.dues()[byEnd]
}
