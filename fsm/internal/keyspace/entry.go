package keyspace

import (
	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// An entry is a key and its value, or a field of a large hash. The zero entry does not exist.
type entry struct {
	pos      uint64
	deadline Deadline
	data     pair // the name, and the value unless that is in the box
	box      *box
}

// maxShort is the longest string that is stored with its key, and so is copied with it.
const maxShort = 1024

// newString makes the entry of a key that holds a string. It copies both.
func newString(pos uint64, name, value string, d Deadline) entry {
	if len(value) > maxShort {
		return entry{pos, d, newPair(name, ""), newStringBox(chunked.Of(wire.Clone(value)))}
	}
	return entry{pos, d, newPair(name, value), nil}
}

func (ent entry) exists() bool { return ent.data != "" }
func (ent entry) name() string { return ent.data.name() }

// text returns the value of a string, and is empty for a collection.
func (ent entry) text() chunked.String {
	if ent.box != nil && ent.box.text != nil {
		return *ent.box.text
	}
	_, value := ent.data.split()
	return chunked.Of(value)
}

func (ent entry) coll() collection {
	if ent.box == nil {
		return nil
	}
	return ent.box.coll
}

func (ent entry) kind() Type {
	if c := ent.coll(); c != nil {
		return c.kind()
	}
	return TypeString
}

// indexed is what the indexes and counters of a database record about a key.
type indexed struct {
	own          Deadline // the key's deadline
	end          Deadline // when the key stops existing
	firstElement Deadline // when its first element does
	bytes        int      // what it counts for; see size
}

var notIndexed = indexed{Never, Never, Never, 0}

func (ent entry) indexed() indexed {
	elements, ok := ent.coll().(expiring)
	if !ok {
		return indexed{own: ent.deadline, end: ent.deadline, firstElement: Never, bytes: ent.size()}
	}
	first, last := elements.deadlines()
	return indexed{own: ent.deadline, end: min(ent.deadline, last), firstElement: first, bytes: ent.size()}
}

// end returns when the key stops existing. It is quicker than indexed.
func (ent entry) end() Deadline {
	if ent.box == nil {
		return ent.deadline
	}
	return ent.indexed().end
}
