package keyspace

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// An Element is one part of a collection, whatever its type.
type Element struct {
	Name     string   // a field, a member, an element of a list, or the ID of a stream's entry
	Value    string   // of a field
	Score    float64  // of a sorted set's member
	Fields   []string // of a stream's entry, each followed by its value
	Deadline Deadline
}

// A collection is the storage of any type but the string: a value made of elements. A stored
// collection is never empty. It knows nothing of the time, and keeps no index of the database up to
// date; edit does that.
type collection interface {
	kind() Type
	// len counts the elements, overdue or not.
	len() int
	// text counts the bytes of their names and values.
	text() int
	// clone returns a copy to change, at a cost that is bounded whatever the length.
	// The receiver is never changed again, and may be read meanwhile.
	clone() collection
	// large reports whether the collection has outgrown the storage that it began with. A snapshot
	// records this, as the storage may decide the order of the elements.
	large() bool
	// elements yields them, overdue or not, in the order in which a client would read them.
	elements() iter.Seq[Element]
	// encode passes every element, encoded, to visit until that returns false. The bytes are built on
	// buf, and are valid only during the call. Snapshots, backups and the digest use them.
	encode(buf []byte, visit func(element []byte) bool)
	// load adds an element that encode wrote, and returns the storage to use from then on.
	load(r *wire.Reader) collection
}

// asElements converts what a storage yields.
func asElements[T any](stored iter.Seq[T], convert func(T) Element) iter.Seq[Element] {
	return func(yield func(Element) bool) {
		stored(func(item T) bool { return yield(convert(item)) })
	}
}

func plainElement(name string) Element { return Element{Name: name, Deadline: Never} }

// A textBytes counts the bytes of a collection's elements. A collection embeds it, to get its text
// method.
type textBytes int

func (t textBytes) text() int           { return int(t) }
func (t *textBytes) addBytes(bytes int) { *t += textBytes(bytes) }

// An expiring collection is one whose elements may have deadlines of their own.
type expiring interface {
	collection
	// deadlines returns the earliest and the latest among the elements.
	deadlines() (first, last Deadline)
	// nextDeadline returns the earliest among the elements that are alive at now.
	nextDeadline(now int64) Deadline
	// countGone counts the elements that tx must hide.
	countGone(tx *Tx) int
	// firstDue names the element with the earliest deadline, and gives its bytes.
	firstDue() (name string, size int)
	// dueFrom yields the elements that have a deadline and are alive at now, earliest first.
	dueFrom(now int64) iter.Seq[Element]
	// element returns one that exists.
	element(name string) Element
	drop(name string)
}

// checkType fails with ErrWrongType if key holds another type than t.
func (tx *Tx) checkType(key string, t Type) error {
	if item, ok := tx.Lookup(key); ok && item.Type != t {
		return ErrWrongType
	}
	return nil
}

// peek returns the collection at key, to read only. It reports false if there is none.
func peek[C collection](tx *Tx, key string) (c C, ok bool) {
	if ent := tx.recallLive(key); ent.exists() {
		c, ok = ent.coll().(C)
	}
	return c, ok
}

// edit lets change alter the collection at key, which holds type t or nothing. The key is created if
// need be, and deleted if it is left empty. change returns the storage to use from then on.
//
// Every edit breaks the watches on the key, so a command that changes nothing must not edit.
func edit[C collection](tx *Tx, key string, t Type, change func(C) C) {
	if ent := tx.live(key); ent.exists() {
		// A command edits once for each of its elements. The stored name is always the same bytes in
		// memory, so the observers of the edits can compare even a long name at once.
		tx.touch(ent.name())
		tx.change(ent, func(r *box) { r.coll = change(r.coll.(C)) })
	} else if c := change(newCollection(t, false).(C)); c.len() > 0 {
		tx.create(new(newBoxed(ent.spot, key, &box{gen: tx.ks.gen, coll: c}, Never)))
	}
}
