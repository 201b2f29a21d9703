package rdb

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// A listpack is its size in four bytes, its count in two, the items, and blockEnd. Each item is followed by
// its own size, so that Redis can also read from the end.
var listpack = &blockFormat{name: "a listpack", open: openListpack, next: nextInListpack}

// The first byte of an item. Any byte below packString6 is itself a number.
const (
	packString6  = 0x80 // with 6 bits of length
	packInt13    = 0xc0 // with the high 5 of 13 bits
	packString12 = 0xe0 // with the high 4 of 12 bits of length
	packString32 = 0xf0
	packInt16    = 0xf1
	packInt24    = 0xf2
	packInt32    = 0xf3
	packInt64    = 0xf4
)

const listpackHeaderSize = 6

func openListpack(b *block) {
	b.checkSize()
	b.readCount(2, math.MaxUint16)
	b.cutEnd()
}

func nextInListpack(b *block) (it item) {
	before := len(b.rest)
	switch first := b.unsigned(1); {
	case first < packString6:
		it = integerItem(int64(first))
	case first < packInt13:
		it.text = b.take(first - packString6)
	case first < packString12:
		it = integerItem(int64((first-packInt13)<<8|b.unsigned(1)) << 51 >> 51)
	case first < packString32:
		it.text = b.take((first-packString12)<<8 | b.unsigned(1))
	case first == packString32:
		it.text = b.take(b.unsigned(4))
	case first < packInt64:
		it = integerItem(b.signed(2 + first - packInt16))
	case first == packInt64:
		it = integerItem(b.signed(8))
	default:
		b.fail("has an item of an unknown form")
	}
	checkItemSize(b, uint64(before-len(b.rest)))
	return it
}

// checkItemSize reads the size that follows an item. It has seven bits in each byte, the highest first. All bytes but
// the first have their high bit set.
func checkItemSize(b *block, size uint64) {
	stated := b.unsigned(1)
	for range 4 {
		if stated >= size {
			break
		}
		stated = stated<<7 | b.unsigned(1)&0x7f
	}
	if stated != size {
		b.fail("has an item that is not of the size that it states")
	}
}

// A listpackWriter builds a listpack in memory.
type listpackWriter struct {
	items []byte
	count int
	// Servers disagree on the highest item sizes that fit in two, three and four bytes, and each misreads the
	// other's form. Redis before 8.8 and Valkey before 9.1 pad them with one more byte.
	// disputed is set once there is such an item.
	padsSizes, disputed bool
}

func (w *listpackWriter) text(s string) {
	if n, ok := asInteger(s); ok {
		w.integer(n)
		return
	}
	start := len(w.items)
	switch {
	case len(s) < 1<<6:
		w.items = append(w.items, packString6|byte(len(s)))
	case len(s) < 1<<12:
		w.items = append(w.items, packString12|byte(len(s)>>8), byte(len(s)))
	default:
		w.items = binary.LittleEndian.AppendUint32(append(w.items, packString32), uint32(len(s)))
	}
	w.items = slices.Grow(w.items, len(s)+longestInteger) // with room for what ends the entry
	for ; len(s) > copyStep; s = s[copyStep:] {
		w.extend(s[:copyStep])
	}
	w.extend(s)
	w.endItem(start)
}

// extend is a call, at which Go can interrupt a long copy.
//
//go:noinline
func (w *listpackWriter) extend(s string) { w.items = append(w.items, s...) }

func (w *listpackWriter) integer(n int64) {
	start := len(w.items)
	fits := func(bits int) bool { return n == n<<(64-bits)>>(64-bits) }
	wide := func(first byte, size int) {
		w.items = binary.LittleEndian.AppendUint64(append(w.items, first), uint64(n))[:start+1+size]
	}
	switch {
	case 0 <= n && n < packString6:
		w.items = append(w.items, byte(n))
	case fits(13):
		w.items = append(w.items, packInt13|byte(n>>8)&0x1f, byte(n))
	case fits(16):
		wide(packInt16, 2)
	case fits(24):
		wide(packInt24, 3)
	case fits(32):
		wide(packInt32, 4)
	default:
		wide(packInt64, 8)
	}
	w.endItem(start)
}

// endItem adds the size of the item that begins at start.
func (w *listpackWriter) endItem(start int) {
	size := len(w.items) - start
	shift := (bits.Len(uint(size)) - 1) / 7 * 7
	if shift > 0 && size == 1<<(shift+7)-1 {
		w.disputed = true
		if w.padsSizes {
			shift += 7
		}
	}
	w.items = append(w.items, byte(size>>shift))
	for shift -= 7; shift >= 0; shift -= 7 {
		w.items = append(w.items, byte(size>>shift)|0x80)
	}
	w.count++
}

// listpack writes one listpack, as a string, with the items of all the writers. It empties them.
func (e *Encoder) listpack(parts ...*listpackWriter) {
	size, count := listpackHeaderSize+1, 0
	for _, w := range parts {
		size, count = size+len(w.items), count+w.count
	}
	e.Length(uint64(size))
	e.keep(binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(e.buffer, uint32(size)), uint16(min(count, math.MaxUint16))))
	for _, w := range parts {
		e.disputed = e.disputed || w.disputed
		writeRaw(e, w.items)
		w.items, w.count = w.items[:0], 0
	}
	e.Byte(blockEnd)
}
