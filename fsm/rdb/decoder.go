package rdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// The first byte of a length. Its two high bits say how the length goes on, or that a string has a
// special form in place of a length.
const (
	length14 = 0x40 // the high 6 of 14 bits; any lower byte is a whole length
	length32 = 0x80
	length64 = 0x81

	stringInt8  = 0xc0
	stringInt16 = 0xc1
	stringInt32 = 0xc2
	stringLZF   = 0xc3
)

// copyStep is the most that is copied at once. Go cannot interrupt a copy, and a garbage collection
// that waits for one holds up the whole process.
const copyStep = 32 << 10

// Limits bound the memory of a [Decoder].
type Limits struct {
	String int // bytes in a string or an element
	Block  int // bytes in a packed block of elements, such as a listpack, once it is expanded
	Width  int // fields and values in one entry of a stream
	// Spend, unless it is nil, is told the size of each string or block before that is read or
	// expanded. Its error stops the decoder.
	Spend func(bytes int) error
}

// A Decoder reads the parts of the format. After its first error, which [Decoder.Err] returns, it reads
// nothing more and returns zero values.
type Decoder struct {
	from    io.Reader
	version Version
	limits  Limits

	offset  int64 // of the next byte
	start   int64 // of the number or string that was read last
	end     int64 // of the input, if that is known
	scratch []byte
	err     error

	// skips says that a value which is over a limit is read to its end, so that the input can be read on.
	// declined is then the reason. While it is set, strings are read as empty, and are not checked.
	skips    bool
	declined error
}

// NewDecoder returns a decoder of input that was written in that version. It reads a few bytes at a time,
// and never more than it needs, so from should be buffered.
func NewDecoder(from io.Reader, written Version, limits Limits) *Decoder {
	return &Decoder{from: from, version: written, limits: limits, end: math.MaxInt64}
}

// Err returns the first error, which is an [*Error], or nil.
func (d *Decoder) Err() error { return d.err }

// Offset counts the bytes that have been read.
func (d *Decoder) Offset() int64 { return d.offset }

// stop stops the decoder, unless cause is nil. It is for faults that hide where the next part begins.
func (d *Decoder) stop(cause error) {
	if d.err == nil && cause != nil {
		d.err = &Error{Offset: d.start, Cause: cause}
	}
}

// fail is stop for a fault in what a value holds, which does not count in a value that is being skipped.
func (d *Decoder) fail(cause error) {
	if d.declined == nil {
		d.stop(cause)
	}
}

// decline gives up a value that may be sound. It stops a decoder that does not skip.
func (d *Decoder) decline(cause error) {
	switch {
	case !d.skips:
		d.stop(cause)
	case d.declined == nil:
		d.declined = cause
	}
}

// wanted reports whether what is read is still to be passed on.
func (d *Decoder) wanted() bool { return d.err == nil && d.declined == nil }

// read returns the next n bytes, at most copyStep. They are valid until the next read.
func (d *Decoder) read(n int) []byte {
	if n > len(d.scratch) {
		d.scratch = make([]byte, max(n, 2*len(d.scratch), 64))
	}
	b := d.scratch[:n]
	if d.err == nil {
		got, err := io.ReadFull(d.from, b)
		d.offset += int64(got)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		d.stop(err)
	}
	if d.err != nil {
		clear(b)
	}
	return b
}

// begin is read for the first bytes of a number or a string.
func (d *Decoder) begin(n int) []byte {
	d.start = d.offset
	return d.read(n)
}

// Byte reads one byte.
func (d *Decoder) Byte() byte { return d.begin(1)[0] }

// Millis reads a time in Unix milliseconds.
func (d *Decoder) Millis() int64 { return int64(binary.LittleEndian.Uint64(d.begin(8))) }

// Length reads an unsigned number, which is the form of all lengths and counts.
func (d *Decoder) Length() uint64 { return d.lengthFrom(d.Byte()) }

func (d *Decoder) lengthFrom(first byte) uint64 {
	switch {
	case first < length14:
		return uint64(first)
	case first < length32:
		return uint64(first-length14)<<8 | uint64(d.read(1)[0])
	case first == length32:
		return uint64(binary.BigEndian.Uint32(d.read(4)))
	case first == length64:
		return binary.BigEndian.Uint64(d.read(8))
	}
	d.stop(fmt.Errorf("no length begins with %#02x", first))
	return 0
}

// Text reads a string in any of its forms: plain, as an integer, or compressed.
func (d *Decoder) Text() string { return d.text(d.limits.String) }

func (d *Decoder) text(limit int) string {
	switch first := d.Byte(); first {
	case stringInt8, stringInt16, stringInt32:
		return strconv.FormatInt(littleEndian(d.read(1<<(first-stringInt8))), 10)
	case stringLZF:
		return d.compressed(limit)
	default:
		length := d.lengthFrom(first)
		if !d.has(length) || !d.admits(length, limit) {
			d.discard(length)
			return ""
		}
		return d.plain(int(length))
	}
}

func (d *Decoder) compressed(limit int) string {
	stored, length := d.lengthFrom(d.read(1)[0]), d.lengthFrom(d.read(1)[0])
	// A run of up to 32 plain bytes takes one more, so LZF at worst doubles a string.
	if stored == 0 || stored/2 > length || length/maxLZFRatio > stored {
		d.stop(fmt.Errorf("%d bytes of LZF cannot hold %d", stored, length))
	}
	if !d.has(stored) || !d.admits(length, limit) {
		d.discard(stored)
		return ""
	}
	text, err := expandLZF(d.plain(int(stored)), int(length))
	d.fail(err)
	return text
}

// has reports whether the input may have n more bytes, and fails if not.
func (d *Decoder) has(n uint64) bool {
	if n > uint64(d.end-d.offset) {
		d.stop(io.ErrUnexpectedEOF)
	}
	return d.err == nil
}

// admits reports whether a string of that length is to be made. It declines one that is over the limit.
func (d *Decoder) admits(length uint64, limit int) bool {
	if length > uint64(limit) {
		d.decline(errTooLong(length, limit))
	} else if d.limits.Spend != nil {
		d.fail(d.limits.Spend(int(length)))
	}
	return d.wanted()
}

// discard reads n bytes without holding them.
func (d *Decoder) discard(n uint64) {
	for n > 0 && d.err == nil {
		n -= uint64(len(d.read(int(min(n, copyStep)))))
	}
}

func errTooLong(length uint64, limit int) error {
	return fmt.Errorf("a string of %d bytes is %w of %d", length, ErrLimit, limit)
}

func (d *Decoder) plain(length int) string {
	var b strings.Builder
	b.Grow(length)
	for b.Len() < length && d.err == nil {
		b.Write(d.read(min(length-b.Len(), copyStep)))
	}
	if d.err != nil {
		return ""
	}
	return b.String()
}

// littleEndian reads a signed number of up to eight bytes.
func littleEndian[T string | []byte](b T) (n int64) {
	for i := range len(b) {
		n |= int64(b[i]) << (8 * i)
	}
	unused := 64 - 8*len(b)
	return n << unused >> unused
}
