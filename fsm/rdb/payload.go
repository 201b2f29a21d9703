package rdb

import (
	"encoding/binary"
	"hash/crc64"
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

// FinishPayload writes the footer of a payload, and flushes.
func (e *Encoder) FinishPayload(v Version) error {
	e.keep(binary.LittleEndian.AppendUint16(e.buffer, uint16(v)))
	return e.Finish()
}
