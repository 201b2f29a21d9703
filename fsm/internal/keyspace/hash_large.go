package keyspace

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// largeHash keeps its fields by position, and indexes their deadlines.
type largeHash struct {
	table    table
	expiries deadlineIndex
	textBytes
}

func fieldIn(ent entry) Field {
	name, value := ent.data.split()
	return Field{name, value, ent.deadline}
}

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

func (h *largeHash) get(name string) (Field, bool) {
	if ent := h.table.Get(position(name), name); ent.exists() {
		return fieldIn(ent), true
	}
	return Field{}, false
}

func (h *largeHash) deadline(name string) (Deadline, bool) {
	f, found := h.get(name)
	return f.Deadline, found
}

func (h *largeHash) put(f Field) fields {
	ent, was := entry{pos: position(f.Name), deadline: f.Deadline, data: newPair(f.Name, f.Value)}, Never
	if old := h.table.Get(ent.pos, f.Name); old.exists() {
		was = old.deadline
		h.addBytes(-len(old.data))
	}
	h.addBytes(len(ent.data))
	h.table.Set(ent)
	h.expiries.move(ent.pos, was, f.Deadline)
	return h
}

func (h *largeHash) setDeadline(name string, d Deadline) fields {
	ent := h.table.Get(position(name), name)
	h.expiries.move(ent.pos, ent.deadline, d)
	ent.deadline = d
	h.table.Set(ent)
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

func (h *largeHash) dueFrom(now int64) iter.Seq[Element] {
	return func(yield func(Element) bool) {
		for rank := h.expiries.overdue(now); rank < h.expiries.Len(); rank++ {
			next := h.expiries.at(rank)
			if !yield(fieldIn(h.table.Find(next.pos, func(ent entry) bool { return ent.deadline == next.at })).element()) {
				return
			}
		}
	}
}
