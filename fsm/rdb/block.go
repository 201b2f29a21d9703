package rdb

import (
	"fmt"
	"strconv"
)

// A blockFormat is a way to pack many items into one string.
type blockFormat struct {
	name string
	// open reads the header, and next one item. next is called only if an item is left.
	open func(*block)
	next func(*block) item
}

// An item is a string in a block. Blocks store some strings as integers.
type item struct {
	text      string
	number    int64
	isInteger bool
}

func integerItem(n int64) item { return item{number: n, isInteger: true} }

// blockEnd is the last byte of all blocks but the intset.
const blockEnd = 0xff

// uncounted is the count of a block whose header does not give one.
const uncounted = -1

// A block reads the items of a packed block. It reports its errors to its decoder.
type block struct {
	d      *Decoder
	format *blockFormat
	rest   string // what is yet to be read, without blockEnd
	stated int    // how many items the header promises, or uncounted
	count  int    // how many have been read

	width    int   // of an intset's numbers
	previous int64 // the last number in an intset, or the size of the last item in a ziplist
}

// block reads a string, and opens it as a block.
func (d *Decoder) block(format *blockFormat) *block {
	b := &block{d: d, format: format, rest: d.text(d.limits.Block)}
	format.open(b)
	return b
}

func (b *block) fail(fault string) {
	if b.d.wanted() {
		b.d.fail(fmt.Errorf("%s %s", b.format.name, fault))
	}
}

// take returns the next n bytes, or "" if there are fewer.
func (b *block) take(n uint64) (taken string) {
	if n > uint64(len(b.rest)) {
		b.fail("is cut short")
		return ""
	}
	taken, b.rest = b.rest[:n], b.rest[n:]
	return taken
}

// signed and unsigned read a little-endian number of that many bytes.
func (b *block) signed(size uint64) int64    { return littleEndian(b.take(size)) }
func (b *block) unsigned(size uint64) uint64 { return uint64(b.signed(size)) & (1<<(8*size) - 1) }

// cutEnd takes blockEnd off the end.
func (b *block) cutEnd() {
	last := len(b.rest) - 1
	if last < 0 || b.rest[last] != blockEnd {
		b.fail("lacks its last byte")
		return
	}
	b.rest = b.rest[:last]
}

// checkSize reads four bytes that state the size of the whole block.
func (b *block) checkSize() {
	size := uint64(len(b.rest))
	if b.unsigned(4) != size {
		b.fail("is not of the size that it states")
	}
}

// readCount reads a count of that many bytes. From tooMany on, it says only that there are many items.
func (b *block) readCount(size, tooMany uint64) {
	b.stated = uncounted
	if count := b.unsigned(size); count < tooMany {
		b.stated = int(count)
	}
}

// more reports whether an item is left. At the end, it checks their number.
func (b *block) more() bool {
	if b.rest == "" && b.stated != uncounted && b.stated != b.count {
		b.fail("does not have the number of items that it states")
	}
	return b.rest != "" && b.d.wanted()
}

func (b *block) item() item {
	if !b.more() {
		b.fail("has too few items")
		return item{}
	}
	b.count++
	return b.format.next(b)
}

// text reads an item as a string.
func (b *block) text() string {
	it := b.item()
	if it.isInteger {
		return strconv.FormatInt(it.number, 10)
	}
	if len(it.text) > b.d.limits.String {
		b.d.decline(errTooLong(uint64(len(it.text)), b.d.limits.String))
	}
	return it.text
}

// integer reads an item that must be a number.
func (b *block) integer() int64 {
	it := b.item()
	if !it.isInteger {
		it.number, it.isInteger = asInteger(it.text)
	}
	if !it.isInteger {
		b.fail("has a string in the place of a number")
	}
	return it.number
}
