package keyspace

import (
	"iter"
	"math/rand/v2"

	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

var hashType = dataType{
	name: "hash", smallEncoding: "listpack", largeEncoding: "hashtable", payload: ValuePayload,
	expiredEvent: "hexpired", eventClass: 'h',
	create: func(large bool) collection { return newFields(large) },
	skip:   func(r *wire.Reader) { readField(r) },
	emitAdd: func(r effects.Recorder, k effects.Key, e Element) {
		r.SetField(k, e.Name, e.Value, e.Deadline.forReplica())
	},
	emitDrop: effects.Recorder.DeleteField,
}

// A Hash is the hash at one key, as its transaction sees it. A key that does not
// exist is an empty hash: the first field creates it, and the last takes it away.
type Hash struct {
	tx  *Tx
	key string
}

// Hash returns the hash at key, or ErrWrongType.
func (tx *Tx) Hash(key string) (Hash, error) {
	return Hash{tx, key}, tx.checkType(key, TypeHash)
}

// noFields stands in for the storage of a missing key. It is never changed.
var noFields = new(packedHash)

func (h Hash) open() (entry, fields) {
	ent := h.tx.live(h.key)
	if !ent.exists() {
		return ent, noFields
	}
	return ent, ent.coll().(fields)
}

// Key returns the name of the hash.
func (h Hash) Key() string { return h.key }

// Len counts the fields.
func (h Hash) Len() int {
	_, stored := h.open()
	return stored.len() - stored.countGone(h.tx)
}

// Get returns a field. One that does not exist has the deadline Never.
func (h Hash) Get(name string) (Field, bool) {
	ent, stored := h.open()
	h.tx.spendOnSeek(name)
	f, ok := stored.get(name)
	if !ok || h.hides(ent, name, f.Deadline) {
		return Field{Deadline: Never}, false
	}
	h.countCopy(stored, f)
	return f, true
}

// Deadline returns the deadline of a field, and whether the field exists.
func (h Hash) Deadline(name string) (Deadline, bool) {
	ent, stored := h.open()
	h.tx.spendOnSeek(name)
	d, ok := stored.deadline(name)
	if !ok || h.hides(ent, name, d) {
		return Never, false
	}
	return d, true
}

// hides reports whether a stored field with deadline d is overdue. If so, a writing transaction deletes it.
func (h Hash) hides(ent entry, name string, d Deadline) bool {
	gone := h.tx.gone(d)
	if gone && h.tx.writing {
		h.tx.expireElement(ent, name)
	}
	return gone
}

// countCopy counts a field that was read, unless the storage shares its text with the caller.
func (h Hash) countCopy(stored fields, f Field) {
	size := len(f.Name) + len(f.Value)
	if _, packed := stored.(*packedHash); packed || stored.large() && size <= maxPacked {
		h.tx.spendOnCopy(size)
	}
}

// Set gives a field its value and deadline, and reports whether the field is new.
// A deadline that has [Tx.Elapsed] deletes the field.
func (h Hash) Set(name, value string, d Deadline) (added bool) {
	if h.tx.Elapsed(d) {
		return !h.Delete(name)
	}
	_, exists := h.Deadline(name)
	h.put(Field{name, value, d})
	return !exists
}

// SetValue is like Set, but the field keeps its deadline, even in its last
// millisecond. A new field has none.
func (h Hash) SetValue(name, value string) {
	d, _ := h.Deadline(name)
	h.put(Field{name, value, d})
}

// SetDeadline changes the deadline of a field, if it exists. A deadline that has
// [Tx.Elapsed] deletes the field.
func (h Hash) SetDeadline(name string, d Deadline) {
	if h.tx.Elapsed(d) {
		h.Delete(name)
	} else if was, ok := h.Deadline(name); ok {
		edit(h.tx, h.key, TypeHash, func(stored fields) fields { return stored.setDeadline(name, d) })
		if d != was && h.tx.effects != nil {
			h.recordDeadline(name, d)
		}
	}
}

func (h Hash) recordDeadline(name string, d Deadline) {
	if d != Never {
		h.tx.effects.SetFieldDeadline(h.tx.at(h.key), name, d.forReplica())
		return
	}
	ent := h.tx.partWith(h.key).keys.Get(h.key) // which counts no work
	f, _ := ent.coll().(fields).get(name)
	h.tx.effects.SetField(h.tx.at(h.key), name, f.Value, d.forReplica())
}

func (h Hash) put(f Field) {
	edit(h.tx, h.key, TypeHash, func(stored fields) fields { return stored.put(f) })
	h.tx.effects.SetField(h.tx.at(h.key), f.Name, f.Value, f.Deadline.forReplica())
}

// Delete removes a field, and reports whether it existed.
func (h Hash) Delete(name string) bool {
	_, ok := h.Deadline(name)
	if ok {
		edit(h.tx, h.key, TypeHash, func(stored fields) fields {
			stored.drop(name)
			return stored
		})
		h.tx.emitDrop(h.key, TypeHash, name)
	}
	return ok
}

// All yields the fields, which must not change meanwhile. Those of a small hash
// come in insertion order.
func (h Hash) All() iter.Seq[Field] {
	_, stored := h.open()
	return func(yield func(Field) bool) {
		for f := range stored.all() {
			h.countCopy(stored, f)
			h.tx.Spend(StepWork)
			if !h.tx.gone(f.Deadline) && !yield(f) {
				return
			}
		}
	}
}

// Scan is like [Tx.Scan]. A small hash is visited whole, whatever the cursor.
func (h Hash) Scan(cursor uint64, count int, visit func(Field)) uint64 {
	_, stored := h.open()
	return stored.scan(cursor, count, func(f Field) {
		h.countCopy(stored, f)
		h.tx.Spend(StepWork)
		if !h.tx.gone(f.Deadline) {
			visit(f)
		}
	})
}

// Sampler returns how many fields there are, and a [Sampler] for about that many picks.
func (h Hash) Sampler(rng *rand.Rand, picks int) (int, Sampler[Field]) {
	_, stored := h.open()
	p := population[Field]{stored: stored.len(), live: h.Len(), all: h.All()}
	p.at = func(rank int) Field {
		f := stored.at(rank)
		h.countCopy(stored, f)
		return f
	}
	if picks > stored.len() { // repeated picks share one copy
		listed := make([]Field, stored.len())
		for rank := range listed {
			h.tx.Spend(SeekWork)
			listed[rank] = p.at(rank)
		}
		p.at = func(rank int) Field { return listed[rank] }
	}
	p.isGone = func(f Field) bool { return h.tx.gone(f.Deadline) }
	return p.live, p.sampler(h.tx, rng, picks)
}
