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

// A packedField is a Field as it is stored.
type packedField struct {
	data     pair
	deadline Deadline
}

func (f packedField) unpack() Field {
	name, value := f.data.split()
	return Field{name, value, f.deadline}
}

// fields is the storage of a hash. It knows nothing of the time.
type fields interface {
	expiring
	get(name string) (packedField, bool)
	// put adds or replaces a field. It returns the storage to use from then on.
	put(f packedField) fields
	at(i int) Field
	all() iter.Seq[Field]
	scan(cursor uint64, count int, visit func(Field)) (next uint64)
}

func newFields(large bool) fields {
	if large {
		return new(largeHash)
	}
	return &smallHash{}
}

func encodeFields(h fields, buf []byte, visit func([]byte) bool) {
	for f := range h.all() {
		buf = wire.AppendString(appendDeadline(wire.AppendString(buf[:0], f.Name), f.Deadline), f.Value)
		if !visit(buf) {
			return
		}
	}
}

func (f Field) element() Element { return Element{Name: f.Name, Value: f.Value, Deadline: f.Deadline} }

func fieldElement(h fields, name string) Element {
	f, _ := h.get(name)
	return f.unpack().element()
}

func readField(r *wire.Reader) packedField {
	name, deadline := r.Text(), readDeadline(r)
	return packedField{newPair(name, r.Text()), deadline}
}

// smallHash keeps its fields in insertion order, and searches them one by one.
type smallHash struct {
	list []packedField
	textBytes
}

func (h *smallHash) kind() Type        { return TypeHash }
func (h *smallHash) len() int          { return len(h.list) }
func (h *smallHash) clone() collection { return &smallHash{slices.Clone(h.list), h.textBytes} }
func (h *smallHash) at(i int) Field    { return h.list[i].unpack() }
func (h *smallHash) large() bool       { return false }

func (h *smallHash) encode(buf []byte, visit func([]byte) bool) { encodeFields(h, buf, visit) }
func (h *smallHash) elements() iter.Seq[Element]                { return asElements(h.all(), Field.element) }
func (h *smallHash) element(name string) Element                { return fieldElement(h, name) }
func (h *smallHash) load(r *wire.Reader) collection             { return h.put(readField(r)) }

func (h *smallHash) all() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for _, f := range h.list {
			if !yield(f.unpack()) {
				return
			}
		}
	}
}

func (h *smallHash) find(name string) int {
	return slices.IndexFunc(h.list, func(f packedField) bool { return f.data.name() == name })
}

func (h *smallHash) get(name string) (packedField, bool) {
	if i := h.find(name); i >= 0 {
		return h.list[i], true
	}
	return packedField{}, false
}

func (h *smallHash) put(f packedField) fields {
	i := h.find(f.data.name())
	switch {
	case i >= 0:
		h.replace(i, f)
	case len(h.list) < unindexedFields && len(f.data.name()) <= unindexedNameBytes:
		h.append(f)
	default:
		return newIndexedHash(h).put(f)
	}
	return h
}

func (h *smallHash) drop(name string) { h.remove(h.find(name)) }

func (h *smallHash) replace(i int, f packedField) {
	h.addBytes(len(f.data) - len(h.list[i].data))
	h.list[i] = f
}

func (h *smallHash) append(f packedField) {
	h.addBytes(len(f.data))
	h.list = insertCompact(h.list, len(h.list), f)
}

func (h *smallHash) remove(i int) {
	h.addBytes(-len(h.list[i].data))
	h.list = slices.Delete(h.list, i, i+1)
}

func (h *smallHash) scan(_ uint64, _ int, visit func(Field)) uint64 {
	for _, f := range h.list {
		visit(f.unpack())
	}
	return 0
}

func (h *smallHash) countGone(tx *Tx) (n int) {
	for _, f := range h.list {
		if tx.gone(f.deadline) {
			n++
		}
	}
	return n
}

func (h *smallHash) deadlines() (first, last Deadline) {
	first = Never
	for i := range h.list {
		first, last = min(first, h.list[i].deadline), max(last, h.list[i].deadline)
	}
	return first, last
}

func (h *smallHash) nextDeadline(now int64) Deadline {
	next := Never
	for _, f := range h.list {
		if !f.deadline.Passed(now) {
			next = min(next, f.deadline)
		}
	}
	return next
}

func (h *smallHash) firstDue() (string, int) {
	at, _ := h.deadlines()
	return h.firstAt(at, func(i int) uint64 { return position(h.list[i].data.name()) })
}

// firstAt is firstDue among the fields with deadline d. It breaks ties as an index would, so that the
// order of deletions does not depend on the storage.
func (h *smallHash) firstAt(d Deadline, positionOf func(i int) uint64) (string, int) {
	first, firstPos := -1, uint64(0)
	for i, f := range h.list {
		if f.deadline != d {
			continue
		}
		pos := positionOf(i)
		if first < 0 || pos < firstPos || pos == firstPos && f.data.name() < h.list[first].data.name() {
			first, firstPos = i, pos
		}
	}
	name, value := h.list[first].data.split()
	return name, len(name) + len(value)
}

func (h *smallHash) dueFrom(now int64) iter.Seq[Element] {
	due := slices.DeleteFunc(slices.Collect(h.elements()), func(e Element) bool { return e.Deadline == Never || e.Deadline.Passed(now) })
	slices.SortStableFunc(due, func(a, b Element) int { return cmp.Compare(a.Deadline, b.Deadline) })
	return slices.Values(due)
}
