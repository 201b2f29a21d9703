package persistence

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/hashicorp/raft"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

var errChecksum = errors.New("it fails its checksum")

// appendChecksum appends the CRC-32C of payload to it.
func appendChecksum(payload []byte) []byte {
	return binary.BigEndian.AppendUint32(payload, crc32.Checksum(payload, castagnoli))
}

// stripChecksum verifies and removes the checksum that appendChecksum added.
func stripChecksum(data []byte) ([]byte, error) {
	n := len(data) - crc32.Size
	if n < 0 || crc32.Checksum(data[:n], castagnoli) != binary.BigEndian.Uint32(data[n:]) {
		return nil, errChecksum
	}
	return data[:n], nil
}

// A checksummedLog stores a checksum in each entry's Extensions field, and verifies it at every
// read. raft-boltdb alone would return whatever bytes it finds.
type checksummedLog struct{ raft.LogStore }

// checksumStep is how many bytes are checksummed in one call. Go's scheduler cannot interrupt such
// a call, so it must be short.
const checksumStep = 1 << 20

func entryChecksum(entry *raft.Log) []byte {
	head := binary.BigEndian.AppendUint64(make([]byte, 0, 17), entry.Index)
	head = binary.BigEndian.AppendUint64(head, entry.Term)
	head = append(head, byte(entry.Type))
	sum := crc32.Checksum(head, castagnoli)
	for piece := range slices.Chunk(entry.Data, checksumStep) {
		sum = crc32.Update(sum, castagnoli, piece)
	}
	return binary.BigEndian.AppendUint32(nil, sum)
}

func (c checksummedLog) StoreLog(entry *raft.Log) error { return c.StoreLogs([]*raft.Log{entry}) }

func (c checksummedLog) StoreLogs(entries []*raft.Log) error {
	stored := make([]*raft.Log, len(entries))
	for i, e := range entries {
		stored[i] = &raft.Log{Index: e.Index, Term: e.Term, Type: e.Type, Data: e.Data, Extensions: entryChecksum(e)}
	}
	return c.LogStore.StoreLogs(stored)
}

func (c checksummedLog) GetLog(index uint64, entry *raft.Log) error {
	return c.read(index, entry, nil)
}

// read is like GetLog, but decodes the entry's data into buffer. If the buffer is too small, the
// decoder grows one by 256 KiB at a time, which takes quadratic time for a large entry.
func (c checksummedLog) read(index uint64, entry *raft.Log, buffer []byte) error {
	*entry = raft.Log{}
	if len(buffer) > 0 {
		entry.Data = buffer
	}
	err := catchFaults(func() error { return c.LogStore.GetLog(index, entry) })
	switch {
	case errors.Is(err, raft.ErrLogNotFound):
		return raft.ErrLogNotFound // not wrapped, because Raft compares with ==
	case err != nil:
		return fmt.Errorf("log entry %d is unreadable: %w", index, err)
	case entry.Index != index || !bytes.Equal(entry.Extensions, entryChecksum(entry)):
		return fmt.Errorf("log entry %d fails its checksum", index)
	}
	entry.Extensions = nil
	return nil
}
