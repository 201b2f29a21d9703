package persistence

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// highWaterSize is the length of the highWaterMark's file: an index and its checksum.
const highWaterSize = 8 + crc32.Size

// A highWaterMark records how far the log has reached, in a file apart from the log. Checksums show
// that the entries that are present are right. Only the mark shows that the last entries have gone
// missing, which happens when a bit flips in the element count of a bbolt page, or in the
// journal's last record.
//
// The mark is raised after an append, without a sync. It is lowered before a truncation, with a
// sync. So it may lag behind the log, but it is never ahead of an undamaged log.
type highWaterMark struct {
	file  *os.File
	index atomic.Uint64
}

func openHighWaterMark(path string) (*highWaterMark, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	index, err := readHighWaterMark(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	mark := &highWaterMark{file: file}
	mark.index.Store(index)
	return mark, nil
}

// readHighWaterMark returns 0 for a file that is empty, or that a power cut has left torn.
func readHighWaterMark(file *os.File) (index uint64, err error) {
	data, err := io.ReadAll(io.LimitReader(file, highWaterSize))
	payload, torn := stripChecksum(data)
	if torn == nil && len(payload) == 8 {
		index = binary.BigEndian.Uint64(payload)
	}
	return index, err
}

func (m *highWaterMark) raise(index uint64) error {
	m.index.Store(index)
	payload := binary.BigEndian.AppendUint64(make([]byte, 0, highWaterSize), index)
	_, err := m.file.WriteAt(appendChecksum(payload), 0)
	return err
}

func (m *highWaterMark) lower(index uint64) error { return errors.Join(m.raise(index), m.file.Sync()) }

func (m *highWaterMark) close() error { return m.file.Close() }

// checkComplete checks that a snapshot and a log together cover every entry up to the high-water mark.
// It returns the log's range of indexes.
func checkComplete(log raft.LogStore, snapshot SnapshotInfo, highWater uint64) (first, last uint64, err error) {
	first, last, err = indexRange(log)
	switch {
	case err != nil:
	case first > snapshot.Index+1:
		err = fmt.Errorf("the log begins at entry %d, but the snapshot of what came before is missing", first)
	case max(last, snapshot.Index) < highWater:
		err = fmt.Errorf("the log ends at entry %d, but had reached entry %d", last, highWater)
	}
	return first, last, err
}
