// Package bitmap reads strings as sequences of bits. Bit 0 is the highest bit of the first byte.
//
// No function copies a string, or looks outside the range that it is given. A long range is taken in
// blocks, and the caller's [Meter] hears of each block first, so it can count the work or stop it.
package bitmap

import (
	"encoding/binary"
	"iter"
	"math/bits"

	"github.com/tenuredb/tenure/fsm/internal/chunked"
)

// blockSize is the most bytes that are read between two calls of a Meter.
const blockSize = 16 << 10

// A Meter is told how many bytes are about to be read.
type Meter func(bytes int)

// A Range is the bits from Start up to End. It must lie within its string.
type Range struct{ Start, End int64 }

// split divides a range that is not empty into whole bytes, from first up to end, and fewer
// than 8 bits on either side of them.
func (r Range) split() (head Range, first, end int, tail Range) {
	head = Range{r.Start, min((r.Start+7)&^7, r.End)}
	tail = Range{max(r.End&^7, head.End), r.End}
	return head, int(head.End / 8), int(tail.Start / 8), tail
}

// field returns a short range as an unsigned field.
func (r Range) field() Field { return Field{Offset: r.Start, Width: int(r.End - r.Start)} }

// Count counts the bits that are 1.
func Count(text chunked.String, r Range, meter Meter) int64 {
	if r.Start >= r.End {
		return 0
	}
	head, first, end, tail := r.split()
	count := int64(bits.OnesCount64(head.field().raw(text)) + bits.OnesCount64(tail.field().raw(text)))
	for block := range blocks(text, first, end, meter) {
		ones := 0
		for ; len(block) >= 8; block = block[8:] {
			ones += bits.OnesCount64(word(block))
		}
		for i := range len(block) {
			ones += bits.OnesCount8(block[i])
		}
		count += int64(ones)
	}
	return count
}

// Find returns the position of the first bit that is 1 if one is set, and otherwise of the first that is 0.
func Find(text chunked.String, r Range, one bool, meter Meter) (position int64, found bool) {
	if r.Start >= r.End {
		return 0, false
	}
	var unwanted uint64
	if !one {
		unwanted = ^unwanted
	}
	findInShort := func(short Range) (int64, bool) {
		f := short.field()
		wanted := (f.raw(text) ^ unwanted) & f.mask()
		return short.End - int64(bits.Len64(wanted)), wanted != 0
	}
	head, first, end, tail := r.split()
	position, found = findInShort(head)
	if found {
		return position, true
	}
	for block := range blocks(text, first, end, meter) {
		skipped := leadingBytes(block, unwanted)
		first += skipped
		if skipped < len(block) {
			return int64(first)*8 + int64(bits.LeadingZeros8(block[skipped]^byte(unwanted))), true
		}
	}
	return findInShort(tail)
}

// leadingBytes counts the bytes at the start of block that equal those of fill, which are all alike.
func leadingBytes(block string, fill uint64) (n int) {
	for len(block)-n >= 8 && word(block[n:]) == fill {
		n += 8
	}
	for n < len(block) && block[n] == byte(fill) {
		n++
	}
	return n
}

// word returns the first eight bytes of s.
func word(s string) uint64 { return binary.LittleEndian.Uint64([]byte(s[:8])) }

// blocks yields the bytes from start up to end. A string that was stored whole is one chunk,
// however long, so this divides the chunks further.
func blocks(text chunked.String, start, end int, meter Meter) iter.Seq[string] {
	return func(yield func(string) bool) {
		for chunk := range text.Slice(start, end).Chunks() {
			for chunk != "" {
				size := min(len(chunk), blockSize)
				meter(size)
				if !yield(chunk[:size]) {
					return
				}
				chunk = chunk[size:]
			}
		}
	}
}

// read fills buf with the bytes from start on, and with zeros past the end of text.
func read(buf []byte, text chunked.String, start int) {
	if start < text.Len() {
		for chunk := range text.Slice(start, min(start+len(buf), text.Len())).Chunks() {
			buf = buf[copy(buf, chunk):]
		}
	}
	clear(buf)
}
