package keyspace

import (
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// An Item describes a key as it was when it was looked up.
type Item struct {
	Type     Type
	Deadline Deadline
	Value    string // of a string
}

// A slot is a key and its value, or a field of a large hash. The zero slot is neither.
type slot struct {
	pos      uint64
	deadline Deadline
	data     pair // the name, and the value unless that is in the box
	box      *box
}

// A box holds a value that is not a short string.
type box struct {
	gen uint64 // the generation that may change it in place; none if 0

	text string
	grow *strings.Builder // holds text with room to spare, once it has been appended to
	coll collection       // nil for a string
}

// maxShort is the longest string that is stored with its key, and so is copied with it.
const maxShort = 1024

// newString makes the slot of a key that holds a string. It copies both.
func newString(pos uint64, name, value string, d Deadline) slot {
	if len(value) > maxShort {
		return slot{pos, d, newPair(name, ""), &box{text: wire.Clone(value)}}
	}
	return slot{pos, d, newPair(name, value), nil}
}

func (s slot) exists() bool { return s.data != "" }
func (s slot) name() string { return s.data.name() }

func (s slot) text() string {
	if s.box != nil {
		return s.box.text
	}
	_, value := s.data.split()
	return value
}

func (s slot) coll() collection {
	if s.box == nil {
		return nil
	}
	return s.box.coll
}

func (s slot) kind() Type {
	if c := s.coll(); c != nil {
		return c.kind()
	}
	return TypeString
}

func (s slot) item() Item { return Item{Type: s.kind(), Deadline: s.deadline, Value: s.text()} }

// A schedule is what the indexes of a database know about a key.
type schedule struct {
	own   Deadline // the key's deadline
	end   Deadline // when the key stops existing
	sweep Deadline // when its first element does
	bytes int      // what it counts for; see size
}

var unscheduled = schedule{Never, Never, Never, 0}

func (s slot) schedule() schedule {
	elements, ok := s.coll().(expiring)
	if !ok {
		return schedule{own: s.deadline, end: s.deadline, sweep: Never, bytes: s.size()}
	}
	first, last := elements.deadlines()
	return schedule{own: s.deadline, end: min(s.deadline, last), sweep: first, bytes: s.size()}
}

// end is that of the schedule, for less work.
func (s slot) end() Deadline {
	if s.box == nil {
		return s.deadline
	}
	return s.schedule().end
}
