package keyspace

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// smallHashFields is the most fields that a hash keeps in insertion order. It is
// Redis's default for hash-max-listpack-entries.
const smallHashFields = 512

// A Field is one element of a hash.
type Field struct {
	Name, Value string
	Deadline    Deadline
}

// fields is the storage of a hash. It knows nothing of the time.
type fields interface {
	expiring
	get(name string) (Field, bool)
	// deadline is get for a caller that has no use for the value.
	deadline(name string) (Deadline, bool)
	// put adds or replaces a field, and copies its text. It returns the storage to use from then on.
	put(f Field) fields
	// setDeadline is put for a field that exists and keeps its value.
	setDeadline(name string, d Deadline) fields
	at(i int) Field
	all() iter.Seq[Field]
	scan(cursor uint64, count int, visit func(Field)) (next uint64)
}

func newFields(large bool) fields {
	if large {
		return new(largeHash)
	}
	return new(packedHash)
}

func encodeFields(h fields, buf []byte, visit func([]byte) bool) {
	for f := range h.all() {
		buf = f.append(buf[:0])
		if !visit(buf) {
			return
		}
	}
}

func (f Field) append(b []byte) []byte {
	return wire.AppendString(appendDeadline(wire.AppendString(b, f.Name), f.Deadline), f.Value)
}

func (f Field) element() Element { return Element{Name: f.Name, Value: f.Value, Deadline: f.Deadline} }

func fieldElement(h fields, name string) Element {
	f, _ := h.get(name)
	return f.element()
}

func readField(r *wire.Reader) Field {
	name, deadline := r.Text(), readDeadline(r)
	return Field{name, r.Text(), deadline}
}

// The storages that have no index of deadlines share the functions below.

func countGoneAmong(deadlines iter.Seq[Deadline], tx *Tx) (n int) {
	for d := range deadlines {
		if tx.gone(d) {
			n++
		}
	}
	return n
}

func nextAmong(deadlines iter.Seq[Deadline], now int64) Deadline {
	next := Never
	for d := range deadlines {
		if !d.Passed(now) {
			next = min(next, d)
		}
	}
	return next
}

func sortedDueFrom(h fields, now int64) iter.Seq[Element] {
	due := slices.DeleteFunc(slices.Collect(h.elements()), func(e Element) bool { return e.Deadline == Never || e.Deadline.Passed(now) })
	slices.SortStableFunc(due, func(a, b Element) int { return cmp.Compare(a.Deadline, b.Deadline) })
	return slices.Values(due)
}
