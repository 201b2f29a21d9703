package keyspace

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A smallHash with more fields than this, or a longer name, becomes an indexedHash.
const unindexedFields, unindexedNameBytes = 32, 256

// indexedHash is a smallHash that is too big to be searched name by name at every step of a
// command. Clients and snapshots cannot tell the two apart.
type indexedHash struct {
	smallHash
	positions   []uint64 // of the fields' names
	first, last Deadline
}

func newIndexedHash(small *smallHash) *indexedHash {
	h := &indexedHash{smallHash: *small}
	for _, f := range h.list {
		h.positions = append(h.positions, position(f.data.name()))
	}
	h.first, h.last = small.deadlines()
	return h
}

func (h *indexedHash) deadlines() (first, last Deadline) { return h.first, h.last }
func (h *indexedHash) element(name string) Element       { return fieldElement(h, name) }
func (h *indexedHash) load(r *wire.Reader) collection    { return h.put(readField(r)) }

func (h *indexedHash) clone() collection {
	return &indexedHash{smallHash{slices.Clone(h.list), h.textBytes}, slices.Clone(h.positions), h.first, h.last}
}

func (h *indexedHash) find(pos uint64, name string) int {
	for i, p := range h.positions {
		if p == pos && h.list[i].data.name() == name {
			return i
		}
	}
	return -1
}

func (h *indexedHash) get(name string) (packedField, bool) {
	i := h.find(position(name), name)
	if i < 0 {
		return packedField{}, false
	}
	return h.list[i], true
}

func (h *indexedHash) put(f packedField) fields {
	pos := position(f.data.name())
	i := h.find(pos, f.data.name())
	switch {
	case i >= 0:
		was := h.list[i].deadline
		h.replace(i, f)
		if was != f.deadline {
			h.forget(was)
		}
	case len(h.list) < smallHashFields:
		h.append(f)
		h.positions = insertCompact(h.positions, len(h.positions), pos)
	default:
		return h.enlarged().put(f)
	}
	h.first, h.last = min(h.first, f.deadline), max(h.last, f.deadline)
	return h
}

func (h *indexedHash) drop(name string) {
	i := h.find(position(name), name)
	was := h.list[i].deadline
	h.remove(i)
	h.positions = slices.Delete(h.positions, i, i+1)
	h.forget(was)
}

// forget updates the earliest and the latest deadline, after a field has lost deadline d.
func (h *indexedHash) forget(d Deadline) {
	if d == h.first || d == h.last {
		h.first, h.last = h.smallHash.deadlines()
	}
}

func (h *indexedHash) firstDue() (string, int) {
	return h.firstAt(h.first, func(i int) uint64 { return h.positions[i] })
}

func (h *indexedHash) enlarged() *largeHash {
	large := new(largeHash)
	for _, f := range h.list {
		large.put(f)
	}
	return large
}
