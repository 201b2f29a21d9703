package rdb

import (
	"math"
	"math/bits"
)

// This package reads these blocks, but never writes them.
var (
	// A ziplist, which Redis wrote before 7.0, is its size and the offset of its last item in four bytes each, its count in
	// two, the items, and blockEnd. Each item begins with the size of the one before it.
	ziplist = &blockFormat{name: "a ziplist", open: openZiplist, next: nextInZiplist}
	// A zipmap, which Redis wrote before 2.6, is a count of its pairs in one byte, the fields and values, and blockEnd.
	zipmap = &blockFormat{name: "a zipmap", open: openZipmap, next: nextInZipmap}
	// An intset is the width of its numbers and their count in four bytes each, and the numbers in ascending order.
	intset = &blockFormat{name: "an intset", open: openIntset, next: nextInIntset}
)

// The first byte of a ziplist's item. Any byte below zipString14 is the length of a string.
const (
	zipString14 = 0x40 // with the high 6 of 14 bits of length
	zipString32 = 0x80
	zipInt16    = 0xc0
	zipInt32    = 0xd0
	zipInt64    = 0xe0
	zipInt24    = 0xf0
	zipZero     = 0xf1 // and so on, up to twelve
	zipInt8     = 0xfe
)

// zipLong says that a size follows in four bytes. Any lower byte is itself a size.
const zipLong = 0xfe

func zipSize(b *block) uint64 {
	size := b.unsigned(1)
	switch size {
	case zipLong:
		return b.unsigned(4)
	case blockEnd:
		b.fail("ends too early")
	}
	return size
}

func openZiplist(b *block) {
	b.checkSize()
	b.take(4) // only a reader that begins at the end needs the offset
	b.readCount(2, math.MaxUint16)
	b.cutEnd()
}

func nextInZiplist(b *block) (it item) {
	before := len(b.rest)
	if int64(zipSize(b)) != b.previous {
		b.fail("has an item that is not of the size that the next one states")
	}
	switch first := b.unsigned(1); {
	case first < zipString14:
		it.text = b.take(first)
	case first < zipString32:
		it.text = b.take((first-zipString14)<<8 | b.unsigned(1))
	case first == zipString32:
		it.text = b.take(uint64(bits.ReverseBytes32(uint32(b.unsigned(4)))))
	case first == zipInt8:
		it = integerItem(b.signed(1))
	case first == zipInt16:
		it = integerItem(b.signed(2))
	case first == zipInt24:
		it = integerItem(b.signed(3))
	case first == zipInt32:
		it = integerItem(b.signed(4))
	case first == zipInt64:
		it = integerItem(b.signed(8))
	case zipZero <= first && first < zipInt8:
		it = integerItem(int64(first - zipZero))
	default:
		b.fail("has an item of an unknown form")
	}
	b.previous = int64(before - len(b.rest))
	return it
}

func openZipmap(b *block) {
	b.readCount(1, zipLong)
	if b.stated != uncounted {
		b.stated *= 2
	}
	b.cutEnd()
}

func nextInZipmap(b *block) (it item) {
	length, unused := zipSize(b), uint64(0)
	if b.count%2 == 0 { // a value may have room to grow
		unused = b.unsigned(1)
	}
	it.text = b.take(length)
	b.take(unused)
	return it
}

func openIntset(b *block) {
	b.width, b.stated = int(b.unsigned(4)), int(b.unsigned(4))
	if b.width != 2 && b.width != 4 && b.width != 8 {
		b.fail("has numbers of an unknown width")
	}
}

func nextInIntset(b *block) item {
	n := b.signed(uint64(b.width))
	if b.count > 1 && n <= b.previous {
		b.fail("is out of order")
	}
	b.previous = n
	return integerItem(n)
}
