package bitmap

import (
	"encoding/binary"

	"github.com/tenuredb/tenure/fsm/internal/chunked"
)

// A Field is an integer within a string, highest bit first. Bits past the end of the string are 0.
type Field struct {
	Offset int64 // of its first bit
	Width  int   // at most 64, or 63 unless it is signed
	Signed bool
}

// Overflow says what becomes of a value that does not fit its field.
type Overflow uint8

// The ways to treat an overflow.
const (
	Wrap     Overflow = iota // keep its low bits
	Saturate                 // take the nearest value that fits
	Fail                     // refuse it
)

// A window holds the bytes from a field's first one on. A field touches nine at most.
type window [9]byte

// Bytes returns the offsets of the bytes that the field touches, from start up to end.
func (f Field) Bytes() (start, end int64) { return f.Offset / 8, (f.Offset + int64(f.Width) + 7) / 8 }

func (f Field) mask() uint64 { return 1<<f.Width - 1 }

// load returns the field's window, of which the first size bytes are those that the field touches.
func (f Field) load(text chunked.String) (w window, size int) {
	start, end := f.Bytes()
	read(w[:end-start], text, int(start))
	return w, int(end - start)
}

// raw returns the field's bits.
func (f Field) raw(text chunked.String) uint64 {
	w, _ := f.load(text)
	before := f.Offset % 8
	return (binary.BigEndian.Uint64(w[:])<<before | uint64(w[8])>>(8-before)) >> (64 - f.Width)
}

// Get returns the field's value.
func (f Field) Get(text chunked.String) int64 { return f.wrap(int64(f.raw(text))) }

// Patch returns the bytes that the field touches, as they are once it holds value.
func (f Field) Patch(text chunked.String, value int64) string {
	w, size := f.load(text)
	before := f.Offset % 8
	mask, bits := f.mask()<<(64-f.Width), uint64(value)<<(64-f.Width)
	binary.BigEndian.PutUint64(w[:], binary.BigEndian.Uint64(w[:])&^(mask>>before)|bits>>before)
	w[8] = w[8]&^byte(mask<<(8-before)) | byte(bits<<(8-before))
	return string(w[:size])
}

// wrap returns the value of a field that has the low bits of n.
func (f Field) wrap(n int64) int64 {
	if f.Signed {
		return n << (64 - f.Width) >> (64 - f.Width)
	}
	return n & int64(f.mask())
}

func (f Field) bounds() (least, most int64) {
	if f.Signed {
		most = int64(f.mask() >> 1)
		return -most - 1, most
	}
	return 0, int64(f.mask())
}

// Fit returns what the field holds when it is set to value, or false if that fails. For an unsigned
// field the value is unsigned too, as in Redis, so a negative one is too high and not too low.
func (f Field) Fit(value int64, o Overflow) (int64, bool) {
	if !f.Signed && value < 0 {
		_, most := f.bounds()
		return f.overflowed(value, most, o)
	}
	return f.Add(0, value, o)
}

// Add returns what the field holds when by is added to its value, or false if that fails.
func (f Field) Add(value, by int64, o Overflow) (int64, bool) {
	least, most := f.bounds()
	sum := value + by
	switch {
	case by > 0 && (sum < value || sum > most):
		return f.overflowed(sum, most, o)
	case by < 0 && (sum > value || sum < least):
		return f.overflowed(sum, least, o)
	}
	return sum, true
}

// overflowed applies o to a value that has passed a bound.
func (f Field) overflowed(value, bound int64, o Overflow) (int64, bool) {
	if o == Saturate {
		return bound, true
	}
	return f.wrap(value), o == Wrap
}
