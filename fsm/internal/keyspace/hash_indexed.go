package keyspace

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// indexedHash keeps in insertion order the fields that are too many or too long for a packedHash. Clients
// and snapshots cannot tell the two apart.
type indexedHash struct {
	list []indexedField
	// order has the numbers of the fields, sorted by position and then by name.
	order       []uint16
	first, last Deadline
	textBytes
}

type indexedField struct {
	pos      uint64
	data     pair
	deadline Deadline
}

func (f indexedField) unpack() Field {
	name, value := f.data.split()
	return Field{name, value, f.deadline}
}

func newIndexedHash() *indexedHash { return &indexedHash{first: Never} }

func (h *indexedHash) kind() Type                        { return TypeHash }
func (h *indexedHash) len() int                          { return len(h.list) }
func (h *indexedHash) large() bool                       { return false }
func (h *indexedHash) at(i int) Field                    { return h.list[i].unpack() }
func (h *indexedHash) deadlines() (first, last Deadline) { return h.first, h.last }

func (h *indexedHash) encode(buf []byte, visit func([]byte) bool) { encodeFields(h, buf, visit) }
func (h *indexedHash) elements() iter.Seq[Element]                { return asElements(h.all(), Field.element) }
func (h *indexedHash) element(name string) Element                { return fieldElement(h, name) }
func (h *indexedHash) load(r *wire.Reader) collection             { return h.put(readField(r)) }

func (h *indexedHash) clone() collection {
	return &indexedHash{slices.Clone(h.list), slices.Clone(h.order), h.first, h.last, h.textBytes}
}

func (h *indexedHash) all() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for _, f := range h.list {
			if !yield(f.unpack()) {
				return
			}
		}
	}
}

func (h *indexedHash) scan(_ uint64, _ int, visit func(Field)) uint64 {
	for _, f := range h.list {
		visit(f.unpack())
	}
	return 0
}

// search returns the rank that a name has in order, or would have. The field is nil if there is none.
func (h *indexedHash) search(name string) (rank int, f *indexedField) {
	rank, found := slices.BinarySearchFunc(h.order, position(name), func(number uint16, pos uint64) int {
		if other := &h.list[number]; other.pos != pos {
			return cmp.Compare(other.pos, pos)
		}
		return strings.Compare(h.list[number].data.name(), name)
	})
	if !found {
		return rank, nil
	}
	return rank, &h.list[h.order[rank]]
}

func (h *indexedHash) get(name string) (Field, bool) {
	if _, f := h.search(name); f != nil {
		return f.unpack(), true
	}
	return Field{}, false
}

func (h *indexedHash) deadline(name string) (Deadline, bool) {
	f, found := h.get(name)
	return f.Deadline, found
}

func (h *indexedHash) put(f Field) fields {
	rank, old := h.search(f.Name)
	if old == nil && len(h.list) == smallHashFields {
		return enlarge(h).put(f)
	}
	data := newPair(f.Name, f.Value)
	if old != nil {
		h.addBytes(len(data) - len(old.data))
		old.data = data
		h.move(old, f.Deadline)
		return h
	}
	h.addBytes(len(data))
	h.order = slices.Insert(h.order, rank, uint16(len(h.list)))
	h.list = insertCompact(h.list, len(h.list), indexedField{position(f.Name), data, f.Deadline})
	h.first, h.last = min(h.first, f.Deadline), max(h.last, f.Deadline)
	return h
}

func (h *indexedHash) setDeadline(name string, d Deadline) fields {
	_, f := h.search(name)
	h.move(f, d)
	return h
}

func (h *indexedHash) move(f *indexedField, d Deadline) {
	if was := f.deadline; was != d {
		f.deadline = d
		h.forget(was)
		h.first, h.last = min(h.first, d), max(h.last, d)
	}
}

func (h *indexedHash) drop(name string) {
	rank, f := h.search(name)
	number, was := h.order[rank], f.deadline
	h.addBytes(-len(f.data))
	h.list = slices.Delete(h.list, int(number), int(number)+1)
	h.order = slices.Delete(h.order, rank, rank+1)
	for i, later := range h.order {
		if later > number {
			h.order[i]--
		}
	}
	h.forget(was)
}

// forget updates the earliest and the latest deadline, after a field has lost deadline d.
func (h *indexedHash) forget(d Deadline) {
	if d != h.first && d != h.last {
		return
	}
	first, last := Never, Deadline(0)
	for i := range h.list {
		first, last = min(first, h.list[i].deadline), max(last, h.list[i].deadline)
	}
	h.first, h.last = first, last
}

func (h *indexedHash) allDeadlines(yield func(Deadline) bool) {
	for i := range h.list {
		if !yield(h.list[i].deadline) {
			return
		}
	}
}

func (h *indexedHash) countGone(tx *Tx) int                { return countGoneAmong(h.allDeadlines, tx) }
func (h *indexedHash) nextDeadline(now int64) Deadline     { return nextAmong(h.allDeadlines, now) }
func (h *indexedHash) dueFrom(now int64) iter.Seq[Element] { return sortedDueFrom(h, now) }

// firstDue breaks ties by position and name, as every storage does.
func (h *indexedHash) firstDue() (name string, size int) {
	rank := slices.IndexFunc(h.order, func(number uint16) bool { return h.list[number].deadline == h.first })
	f := h.at(int(h.order[rank]))
	return f.Name, len(f.Name) + len(f.Value)
}
