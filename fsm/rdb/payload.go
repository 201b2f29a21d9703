package rdb

import (
	"encoding/binary"
	"errors"
	"hash/crc64"
	"io"
	"strings"
)

// A payload ends with two bytes of version and eight of checksum, both little-endian.
const versionSize, checksumSize = 2, 8

// jones is for the polynomial of Redis's CRC-64, with its bits reversed.
var jones = crc64.MakeTable(0x95ac9329ac4bc9b5)

// UpdateChecksum adds bytes to a checksum, which begins at 0.
func UpdateChecksum(sum uint64, b []byte) uint64 {
	return ^crc64.Update(^sum, jones, b) // Go inverts the sum before and after, and Redis does not
}

// OpenPayload checks the footer of a payload, and returns a decoder of what precedes it. It fails
// with ErrFooter. As in Redis, a checksum of 0 means that there is none.
func OpenPayload(payload string, limits Limits) (*Decoder, error) {
	size := len(payload) - versionSize - checksumSize
	if size < 0 {
		return nil, ErrFooter
	}
	version := Version(littleEndian(payload[size : size+versionSize]))
	stated := uint64(littleEndian(payload[size+versionSize:]))
	if !version.IsKnown() || stated != 0 && stated != checksumOf(payload[:size+versionSize]) {
		return nil, ErrFooter
	}
	d := NewDecoder(strings.NewReader(payload[:size]), version, limits)
	d.end = int64(size)
	return d, nil
}

func checksumOf(s string) (sum uint64) {
	step := make([]byte, min(len(s), copyStep))
	for s != "" {
		n := copy(step, s)
		sum, s = UpdateChecksum(sum, step[:n]), s[n:]
	}
	return sum
}

// ReadPayload passes the value in a payload to the visitor that visit returns for its kind. It fails with
// ErrFooter, or with an [*Error].
func ReadPayload(payload string, limits Limits, visit func(Kind) Visitor) error {
	d, err := OpenPayload(payload, limits)
	if err != nil {
		return err
	}
	t := TypeOf(d.Byte(), d.version)
	if t.Kind() == 0 {
		d.refuse(t)
		return d.err
	}
	d.Value(t, visit(t.Kind()))
	if d.offset < d.end {
		d.start = d.offset
		d.fail(errors.New("more follows the value"))
	}
	return d.err
}

// IsPlainString reports whether a payload, unless it is damaged, holds a string that is not compressed. Any other
// may stand for far more than its own size.
func IsPlainString(payload string) bool {
	return len(payload) > 1 && payload[0] == typeString.Code() && payload[1] != stringLZF
}

// WritePayload writes the payload of a value for a reader; see [TypeFor]. It bears the oldest version that can
// hold the value, so older readers may take it too.
func WritePayload(w io.Writer, v Value, reader Version) error {
	t, err := TypeFor(v, reader)
	if err != nil {
		return err
	}
	e := NewEncoder(w, reader)
	e.Byte(t.Code())
	e.Value(t, v)
	if e.disputed && !e.padsSizes { // older servers would misread it, whatever its type
		return e.FinishPayload(reader)
	}
	return e.FinishPayload(t.since())
}

// FinishPayload writes the footer of a payload, and flushes.
func (e *Encoder) FinishPayload(v Version) error {
	e.keep(binary.LittleEndian.AppendUint16(e.buffer, uint16(v)))
	return e.Finish()
}
