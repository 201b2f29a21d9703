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

// checksummed guards the entries of a log, which raft-boltdb would return with
// whatever bytes it finds. The checksum is stored as the entry's Extensions.
type checksummed struct{ raft.LogStore }

// sumStep is how much is summed in one call, which Go's scheduler cannot interrupt.
const sumStep = 1 << 20

func entrySum(entry *raft.Log) []byte {
	head := binary.BigEndian.AppendUint64(make([]byte, 0, 17), entry.Index)
	head = append(binary.BigEndian.AppendUint64(head, entry.Term), byte(entry.Type))
	sum := crc32.Checksum(head, castagnoli)
	for piece := range slices.Chunk(entry.Data, sumStep) {
		sum = crc32.Update(sum, castagnoli, piece)
	}
	return binary.BigEndian.AppendUint32(nil, sum)
}

func (c checksummed) StoreLog(entry *raft.Log) error { return c.StoreLogs([]*raft.Log{entry}) }

func (c checksummed) StoreLogs(entries []*raft.Log) error {
	sealed := make([]*raft.Log, len(entries))
	for i, e := range entries {
		sealed[i] = &raft.Log{Index: e.Index, Term: e.Term, Type: e.Type, Data: e.Data, Extensions: entrySum(e)}
	}
	return c.LogStore.StoreLogs(sealed)
}

func (c checksummed) GetLog(index uint64, entry *raft.Log) error {
	return c.read(index, entry, nil)
}

// read is GetLog, with a buffer for the entry's data. Without one that is large enough, the
// decoder grows its own by 256 KiB at a time, which takes quadratic time.
func (c checksummed) read(index uint64, entry *raft.Log, buffer []byte) error {
	*entry = raft.Log{}
	if len(buffer) > 0 {
		entry.Data = buffer
	}
	err := guarded(func() error { return c.LogStore.GetLog(index, entry) })
	switch {
	case errors.Is(err, raft.ErrLogNotFound):
		return raft.ErrLogNotFound // Raft compares with ==
	case err != nil:
		return fmt.Errorf("log entry %d is unreadable: %w", index, err)
	case entry.Index != index || !bytes.Equal(entry.Extensions, entrySum(entry)):
		return fmt.Errorf("log entry %d fails its checksum", index)
	}
	entry.Extensions = nil
	return nil
}
