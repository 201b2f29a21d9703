package keyspace

import (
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

// largeHash keeps its fields by position, and indexes their deadlines.
type largeHash struct {
	table    table
	expiries deadlineIndex
	textBytes
}

func fieldIn(ent entry) Field { return packedField{ent.data, ent.deadline}.unpack() }

func (h *largeHash) kind() Type           { return TypeHash }
func (h *largeHash) len() int             { return h.table.Len() }
func (h *largeHash) at(i int) Field       { return fieldIn(h.table.At(i)) }
func (h *largeHash) countGone(tx *Tx) int { return tx.countGone(&h.expiries) }
func (h *largeHash) large() bool          { return true }

func (h *largeHash) encode(buf []byte, visit func([]byte) bool) { encodeFields(h, buf, visit) }
func (h *largeHash) elements() iter.Seq[Element]                { return asElements(h.all(), Field.element) }
func (h *largeHash) element(name string) Element                { return fieldElement(h, name) }
func (h *largeHash) load(r *wire.Reader) collection             { return h.put(readField(r)) }

func (h *largeHash) clone() collection {
	return &largeHash{table{h.table.root, h.table.gen + 1}, deadlineIndex{h.expiries.root, h.expiries.gen + 1}, h.textBytes}
}

func (h *largeHash) get(name string) (packedField, bool) {
	ent := h.table.Get(position(name), name)
	return packedField{ent.data, ent.deadline}, ent.exists()
}

func (h *largeHash) put(f packedField) fields {
	pos, was := position(f.data.name()), Never
	if old := h.table.Get(pos, f.data.name()); old.exists() {
		was = old.deadline
		h.addBytes(-len(old.data))
	}
	h.addBytes(len(f.data))
	h.table.Set(entry{pos: pos, deadline: f.deadline, data: f.data})
	h.expiries.move(pos, was, f.deadline)
	return h
}

func (h *largeHash) drop(name string) {
	old := h.table.Get(position(name), name)
	h.table.Delete(old)
	h.addBytes(-len(old.data))
	h.expiries.move(old.pos, old.deadline, Never)
}

func (h *largeHash) all() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		h.table.Scan(func(ent entry) bool { return yield(fieldIn(ent)) })
	}
}

func (h *largeHash) scan(cursor uint64, count int, visit func(Field)) uint64 {
	return h.table.Page(cursor, count, func(ent entry) { visit(fieldIn(ent)) })
}

func (h *largeHash) deadlines() (first, last Deadline) {
	return h.expiries.first().at, h.expiries.at(h.table.Len() - 1).at
}

func (h *largeHash) nextDeadline(now int64) Deadline {
	return h.expiries.at(h.expiries.overdue(now)).at
}

func (h *largeHash) firstDue() (string, int) {
	next := h.expiries.first()
	f := fieldIn(h.table.Find(next.pos, func(ent entry) bool { return ent.deadline == next.at }))
	return f.Name, len(f.Name) + len(f.Value)
}
