// Package wire holds the primitives of Tenure's binary formats: varints and
// length-prefixed strings.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrTruncated reports input that ends in the middle of a value.
var ErrTruncated = errors.New("input ends in the middle of a value")

// AppendUint appends v as a varint.
func AppendUint(b []byte, v uint64) []byte { return binary.AppendUvarint(b, v) }

// AppendInt appends v as a zigzag varint.
func AppendInt(b []byte, v int64) []byte { return binary.AppendVarint(b, v) }

// AppendSize appends a count or a length, which must not be negative.
func AppendSize(b []byte, n int) []byte { return AppendUint(b, uint64(n)) }

// AppendString appends the length of s, then its bytes.
func AppendString(b []byte, s string) []byte {
	if len(s) > copyStep {
		return appendLong(AppendSize(b, len(s)), s)
	}
	return append(AppendSize(b, len(s)), s...)
}

// AppendBool appends one byte, 0 or 1.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// A Reader decodes what the Append functions wrote. After its first failure it
// returns zero values, so a decoder checks Err once, at its end.
type Reader struct {
	rest string
	err  error
}

// NewReader returns a Reader whose strings are substrings of data.
func NewReader(data string) *Reader { return &Reader{rest: data} }

// Err returns the first failure.
func (r *Reader) Err() error { return r.err }

// More reports whether there is input left to read.
func (r *Reader) More() bool { return r.rest != "" }

// Fail records err, unless an earlier failure stands, and drops the input.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = ""
}

// Finish returns the first failure. Input left over is one.
func (r *Reader) Finish() error {
	if r.More() {
		r.Fail(fmt.Errorf("%d bytes follow the last value", len(r.rest)))
	}
	return r.err
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.rest == "" {
		r.Fail(ErrTruncated)
		return 0
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

// Bool reads what AppendBool wrote.
func (r *Reader) Bool() bool {
	b := r.Byte()
	if b > 1 {
		r.Fail(fmt.Errorf("%d is not a boolean", b))
	}
	return b == 1
}

// Uint reads what AppendUint wrote.
func (r *Reader) Uint() uint64 {
	var v uint64
	for shift := 0; ; shift += 7 {
		b := r.Byte()
		if shift == 63 && b > 1 {
			r.Fail(errors.New("a number overflows 64 bits"))
			return 0
		}
		v |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return v
		}
	}
}

// Int reads what AppendInt wrote.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Size reads what AppendSize wrote, and fails if it is above limit.
func (r *Reader) Size(limit int) int {
	v := r.Uint()
	if v > uint64(limit) {
		r.Fail(fmt.Errorf("%d is above the limit of %d", v, limit))
		return 0
	}
	return int(v)
}

// Count reads a number of things that follow, each of a byte or more. The
// result is at most the input's length, and so is safe to allocate by.
func (r *Reader) Count() int {
	v := r.Uint()
	if v > uint64(len(r.rest)) {
		r.Fail(ErrTruncated)
		return 0
	}
	return int(v)
}

// Text reads what AppendString wrote. The result shares the input's memory.
func (r *Reader) Text() string {
	n := r.Count()
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}
