package keyspace

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// largeHash keeps its fields in a table.
type largeHash struct {
	table table
	textBytes
}

// enlarge copies the fields of a smaller storage.
func enlarge(small fields) *largeHash {
	entries := make([]entry, 0, small.len())
	for f := range small.all() {
		entries = append(entries, newField(spot{pos: position(f.Name)}, f))
	}
	return &largeHash{tableOf(entries), textBytes(small.text())}
}

func newField(at spot, f Field) entry {
	return entry{spot: at, deadline: f.Deadline, key: f.Name, short: f.Value, found: true}
}

func fieldIn(ent entry) Field { return Field{ent.key, ent.short, ent.deadline} }

func (h *largeHash) kind() Type           { return TypeHash }
func (h *largeHash) len() int             { return h.table.Len() }
func (h *largeHash) at(i int) Field       { return fieldIn(h.table.At(i)) }
func (h *largeHash) countGone(tx *Tx) int { return tx.countGone(&h.table.counts[byEnd]) }
func (h *largeHash) large() bool          { return true }

func (h *largeHash) encode(buf []byte, visit func([]byte) bool) { encodeFields(h, buf, visit) }
func (h *largeHash) elements() iter.Seq[Element]                { return asElements(h.all(), Field.element) }
func (h *largeHash) element(name string) Element                { return fieldElement(h, name) }
func (h *largeHash) load(r *wire.Reader) collection             { return h.put(readField(r)) }

// clone shares all nodes. They are of earlier generations than the copy's, and the receiver makes no more.
func (h *largeHash) clone() collection {
	own := *h
	own.table.gen++
	return &own
}

func (h *largeHash) get(name string) (Field, bool) {
	ent := h.table.Get(name)
	return fieldIn(ent), ent.exists()
}

func (h *largeHash) deadline(name string) (Deadline, bool) {
	f, found := h.get(name)
	return f.Deadline, found
}

func (h *largeHash) put(f Field) fields {
	old := h.table.Get(f.Name)
	if old.exists() {
		h.addBytes(-pairSize(old.key, old.short))
	}
	h.addBytes(pairSize(f.Name, f.Value))
	h.table.Set(new(newField(old.spot, f)), dues{f.Deadline, Never})
	return h
}

func (h *largeHash) setDeadline(name string, d Deadline) fields {
	ent := h.table.Get(name)
	ent.deadline = d
	h.table.Set(&ent, dues{d, Never})
	return h
}

func (h *largeHash) drop(name string) {
	old := h.table.Get(name)
	h.table.Delete(&old)
	h.addBytes(-pairSize(old.key, old.short))
}

func (h *largeHash) all() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		h.table.Scan(func(ent entry) bool { return yield(fieldIn(ent)) })
	}
}

func (h *largeHash) scan(cursor uint64, count int, visit func(Field)) uint64 {
	return h.table.Page(cursor, count, func(p place) { visit(fieldIn(p.entry())) })
}

func (h *largeHash) deadlines() (first, last Deadline) {
	return h.table.NextDue(byEnd), h.table.counts[byEnd].at(h.table.Len() - 1)
}

func (h *largeHash) nextDeadline(now int64) Deadline {
	counts := &h.table.counts[byEnd]
	return counts.at(counts.overdue(now))
}

func (h *largeHash) firstDue() (string, int) {
	ent := h.table.FirstDue(byEnd)
	return ent.key, len(ent.key) + len(ent.short)
}

func (h *largeHash) dueFrom(now int64) iter.Seq[Element] {
	return func(yield func(Element) bool) {
		for _, ent := range h.table.DueFrom(byEnd, At(now)) {
			if !yield(fieldIn(ent).element()) {
				return
			}
		}
	}
}
