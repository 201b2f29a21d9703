package keyspace

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A packedHash that would pass one of these bounds becomes an indexedHash.
const (
	packedFields     = 128
	packedBytes      = 8 << 10
	packedNameBytes  = 127
	packedValueBytes = 255
	packedDeadline   = 1<<48 - 2 // about the year 10,000
)

// packedHash keeps a few short fields in insertion order, in one allocation that has no pointers. It
// changes them in place, so every string that it returns is a copy.
type packedHash struct {
	// data has a slot for each field, then all the names, then all the values. A search reads no value.
	data      []byte
	nameBytes uint16
	count     uint8
	// first and last are the numbers of the fields with the earliest and the latest deadline.
	first, last uint8
}

// A fieldSlot has a field's deadline plus one in its high 48 bits, then the lengths of its name and value.
type fieldSlot uint64

const fieldSlotBytes = 8

func newFieldSlot(d Deadline, nameLen, valueLen int) fieldSlot {
	return fieldSlot(d+1)<<16 | fieldSlot(nameLen)<<8 | fieldSlot(valueLen)
}

func (s fieldSlot) deadline() Deadline { return Deadline(s>>16) - 1 }
func (s fieldSlot) nameLen() int       { return int(uint8(s >> 8)) }
func (s fieldSlot) valueLen() int      { return int(uint8(s)) }

func fitsSlot(d Deadline) bool { return d == Never || d <= packedDeadline }

// A fieldPlace is the number of a field, and the offsets of its name and value in the data.
type fieldPlace struct{ number, name, value int }

func (p fieldPlace) after(s fieldSlot) fieldPlace {
	return fieldPlace{p.number + 1, p.name + s.nameLen(), p.value + s.valueLen()}
}

func (h *packedHash) kind() Type  { return TypeHash }
func (h *packedHash) len() int    { return int(h.count) }
func (h *packedHash) large() bool { return false }

// text counts one byte for the length of each name, as a pair has.
func (h *packedHash) text() int { return len(h.data) - (fieldSlotBytes-1)*h.len() }

func (h *packedHash) elements() iter.Seq[Element]    { return asElements(h.all(), Field.element) }
func (h *packedHash) element(name string) Element    { return fieldElement(h, name) }
func (h *packedHash) load(r *wire.Reader) collection { return h.put(readField(r)) }

func (h *packedHash) clone() collection {
	own := *h
	own.data = slices.Clone(h.data)
	return &own
}

func (h *packedHash) slot(number int) fieldSlot {
	return fieldSlot(binary.LittleEndian.Uint64(h.data[number*fieldSlotBytes:]))
}

func (h *packedHash) start() fieldPlace {
	names := h.len() * fieldSlotBytes
	return fieldPlace{0, names, names + int(h.nameBytes)}
}

// places yields where each field is.
func (h *packedHash) places(yield func(fieldPlace, fieldSlot) bool) {
	for p := h.start(); p.number < h.len(); {
		s := h.slot(p.number)
		if !yield(p, s) {
			return
		}
		p = p.after(s)
	}
}

func (h *packedHash) nameAt(p fieldPlace, s fieldSlot) []byte { return h.data[p.name:][:s.nameLen()] }
func (h *packedHash) valueAt(p fieldPlace, s fieldSlot) []byte {
	return h.data[p.value:][:s.valueLen()]
}

func (h *packedHash) fieldAt(p fieldPlace, s fieldSlot) Field {
	return Field{string(h.nameAt(p, s)), string(h.valueAt(p, s)), s.deadline()}
}

// find returns the place of a field, or else the place after the last.
func (h *packedHash) find(name string) (p fieldPlace, s fieldSlot, found bool) {
	for p = h.start(); p.number < h.len(); p = p.after(s) {
		s = h.slot(p.number)
		if s.nameLen() == len(name) && equalFromEnd(h.nameAt(p, s), name) {
			return p, s, true
		}
	}
	return p, newFieldSlot(Never, 0, 0), false
}

// equalFromEnd compares texts of one length. Names mostly differ in their last byte, which spares a call.
func equalFromEnd(stored []byte, name string) bool {
	return name == "" || stored[len(name)-1] == name[len(name)-1] && string(stored) == name
}

func (h *packedHash) get(name string) (Field, bool) {
	p, s, found := h.find(name)
	return Field{name, string(h.valueAt(p, s)), s.deadline()}, found
}

func (h *packedHash) deadline(name string) (Deadline, bool) {
	_, s, found := h.find(name)
	return s.deadline(), found
}

func (h *packedHash) at(i int) Field {
	p := h.start()
	for p.number < i {
		p = p.after(h.slot(p.number))
	}
	return h.fieldAt(p, h.slot(i))
}

// all copies the names in one piece, and the values in another.
func (h *packedHash) all() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		start := h.start()
		names, values := string(h.data[start.name:start.value]), string(h.data[start.value:])
		for p, s := range h.places {
			if !yield(Field{names[p.name-start.name:][:s.nameLen()], values[p.value-start.value:][:s.valueLen()], s.deadline()}) {
				return
			}
		}
	}
}

// scan copies each field by itself, as a pattern may keep only a few.
func (h *packedHash) scan(_ uint64, _ int, visit func(Field)) uint64 {
	for p, s := range h.places {
		visit(h.fieldAt(p, s))
	}
	return 0
}

// encode is encodeFields without the copies.
func (h *packedHash) encode(buf []byte, visit func([]byte) bool) {
	for p, s := range h.places {
		buf = append(wire.AppendSize(buf[:0], s.nameLen()), h.nameAt(p, s)...)
		buf = append(wire.AppendSize(appendDeadline(buf, s.deadline()), s.valueLen()), h.valueAt(p, s)...)
		if !visit(buf) {
			return
		}
	}
}

func (h *packedHash) put(f Field) fields {
	p, old, found := h.find(f.Name)
	count, size := h.len(), len(h.data)+len(f.Value)-old.valueLen()
	if !found {
		count, size = count+1, size+fieldSlotBytes+len(f.Name)
	}
	if count > packedFields || size > packedBytes || len(f.Name) > packedNameBytes || len(f.Value) > packedValueBytes || !fitsSlot(f.Deadline) {
		return h.indexed().put(f)
	}
	h.data = refit(h.data, size)
	h.data = splice(h.data, p.value, old.valueLen(), f.Value)
	if !found {
		h.data = splice(h.data, p.name, 0, f.Name)
		h.data = splice(h.data, p.number*fieldSlotBytes, 0, string(make([]byte, fieldSlotBytes)))
		h.count, h.nameBytes = h.count+1, h.nameBytes+uint16(len(f.Name))
	}
	h.setSlot(p.number, newFieldSlot(f.Deadline, len(f.Name), len(f.Value)))
	return h
}

func (h *packedHash) setDeadline(name string, d Deadline) fields {
	if !fitsSlot(d) {
		return h.indexed().setDeadline(name, d)
	}
	p, s, _ := h.find(name)
	h.setSlot(p.number, newFieldSlot(d, s.nameLen(), s.valueLen()))
	return h
}

func (h *packedHash) setSlot(number int, s fieldSlot) {
	binary.LittleEndian.PutUint64(h.data[number*fieldSlotBytes:], uint64(s))
	h.findFirstAndLast()
}

func (h *packedHash) drop(name string) {
	p, s, _ := h.find(name)
	h.data = splice(h.data, p.value, s.valueLen(), "")
	h.data = splice(h.data, p.name, s.nameLen(), "")
	h.data = splice(h.data, p.number*fieldSlotBytes, fieldSlotBytes, "")
	h.data = refit(h.data, len(h.data))
	h.count, h.nameBytes = h.count-1, h.nameBytes-uint16(len(name))
	h.findFirstAndLast()
}

func (h *packedHash) indexed() fields {
	var indexed fields = newIndexedHash()
	for f := range h.all() {
		indexed = indexed.put(f)
	}
	return indexed
}

func (h *packedHash) findFirstAndLast() {
	first, last := Never, Deadline(0)
	for i := range h.count {
		d := h.slot(int(i)).deadline()
		if d <= first {
			first, h.first = d, i
		}
		if d >= last {
			last, h.last = d, i
		}
	}
}

func (h *packedHash) deadlines() (first, last Deadline) {
	if h.count == 0 {
		return Never, 0
	}
	return h.slot(int(h.first)).deadline(), h.slot(int(h.last)).deadline()
}

func (h *packedHash) allDeadlines(yield func(Deadline) bool) {
	for i := range h.len() {
		if !yield(h.slot(i).deadline()) {
			return
		}
	}
}

func (h *packedHash) countGone(tx *Tx) int                { return countGoneAmong(h.allDeadlines, tx) }
func (h *packedHash) nextDeadline(now int64) Deadline     { return nextAmong(h.allDeadlines, now) }
func (h *packedHash) dueFrom(now int64) iter.Seq[Element] { return sortedDueFrom(h, now) }

// firstDue breaks ties by position and name, as every storage does.
func (h *packedHash) firstDue() (name string, size int) {
	due, _ := h.deadlines()
	var first []byte
	var firstPos uint64
	for p, s := range h.places {
		if s.deadline() != due {
			continue
		}
		other := h.nameAt(p, s)
		pos := positionOfBytes(other)
		if first == nil || pos < firstPos || pos == firstPos && string(other) < string(first) {
			first, firstPos, size = other, pos, s.nameLen()+s.valueLen()
		}
	}
	return string(first), size
}

// prefetch reads the start of the data into the processor's cache; see [Tx.Prefetch].
func (h *packedHash) prefetch() (sum uint64) {
	const most = 1024
	for i := 0; i < min(len(h.data), most); i += cacheLine {
		sum += uint64(h.data[i])
	}
	return sum
}
