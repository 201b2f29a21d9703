package rdb

import (
	"encoding/binary"
	"io"
	"math"
	"strconv"
)

// An Encoder writes the parts of the format, through a buffer of bounded size. After its first error,
// which [Encoder.Flush] returns, it writes nothing more.
type Encoder struct {
	to io.Writer
	// padsSizes and disputed are those of a [listpackWriter], for all that is written.
	padsSizes, disputed bool

	buffer   []byte
	checksum uint64 // of what has left the buffer
	err      error
}

// NewEncoder returns an encoder that writes to w, for a server of that version.
func NewEncoder(w io.Writer, reader Version) *Encoder {
	return &Encoder{to: w, padsSizes: reader < Redis88} // Valkey 9.0 has the version of 9.1, and is taken for it
}

// Flush writes what is in the buffer, and returns the first error.
func (e *Encoder) Flush() error {
	if e.err == nil && len(e.buffer) > 0 {
		e.checksum = UpdateChecksum(e.checksum, e.buffer)
		_, e.err = e.to.Write(e.buffer)
	}
	e.buffer = e.buffer[:0]
	return e.err
}

// Finish writes the checksum of all that came before, which ends a payload or a file, and flushes.
func (e *Encoder) Finish() error {
	e.buffer = binary.LittleEndian.AppendUint64(e.buffer, UpdateChecksum(e.checksum, e.buffer))
	return e.Flush()
}

// keep takes the buffer with something appended.
func (e *Encoder) keep(buffer []byte) {
	e.buffer = buffer
	if len(buffer) >= copyStep {
		_ = e.Flush() // the error stays
	}
}

// Byte writes one byte.
func (e *Encoder) Byte(b byte) { e.keep(append(e.buffer, b)) }

// Millis writes a time in Unix milliseconds.
func (e *Encoder) Millis(ms int64) { e.keep(binary.LittleEndian.AppendUint64(e.buffer, uint64(ms))) }

// Length writes an unsigned number, which is the form of all lengths and counts.
func (e *Encoder) Length(n uint64) {
	switch {
	case n < 1<<6:
		e.Byte(byte(n))
	case n < 1<<14:
		e.keep(append(e.buffer, length14|byte(n>>8), byte(n)))
	case n <= math.MaxUint32:
		e.keep(binary.BigEndian.AppendUint32(append(e.buffer, length32), uint32(n)))
	default:
		e.keep(binary.BigEndian.AppendUint64(append(e.buffer, length64), n))
	}
}

// Text writes a string, as an integer if it is the text of a small one.
func (e *Encoder) Text(s string) {
	n, ok := asInteger(s)
	switch {
	case ok && n == int64(int8(n)):
		e.keep(append(e.buffer, stringInt8, byte(n)))
	case ok && n == int64(int16(n)):
		e.keep(binary.LittleEndian.AppendUint16(append(e.buffer, stringInt16), uint16(n)))
	case ok && n == int64(int32(n)):
		e.keep(binary.LittleEndian.AppendUint32(append(e.buffer, stringInt32), uint32(n)))
	default:
		e.Length(uint64(len(s)))
		e.Raw(s)
	}
}

// Raw writes the bytes of a string, without its length.
func (e *Encoder) Raw(s string) { writeRaw(e, s) }

func writeRaw[T string | []byte](e *Encoder, s T) {
	for len(s) > 0 && e.err == nil {
		step := min(len(s), copyStep-len(e.buffer))
		e.keep(append(e.buffer, s[:step]...))
		s = s[step:]
	}
}

// longestInteger is the length of the lowest 64-bit integer in decimal.
const longestInteger = 20

// asInteger returns the integer whose one decimal form is s.
func asInteger(s string) (int64, bool) {
	if s == "" || len(s) > longestInteger {
		return 0, false
	}
	for i := range len(s) { // spares most strings the allocation of ParseInt's error
		if (s[i] < '0' || s[i] > '9') && (i > 0 || s[i] != '-') {
			return 0, false
		}
	}
	var buf [longestInteger]byte
	n, err := strconv.ParseInt(s, 10, 64)
	return n, err == nil && string(strconv.AppendInt(buf[:0], n, 10)) == s
}
