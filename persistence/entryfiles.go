package persistence

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/raft"
)

// minEntryFileBytes is the size of the smallest entry whose data goes into a file of its own.
const minEntryFileBytes = 2 << 20

// An entryFileLog keeps the data of each very large entry in a file of its own, outside bbolt.
//
// On its way into bbolt an entry is allocated and copied five times. Go cannot interrupt such a
// copy, so the whole process waits for it, long enough to cause an election. A file is written
// straight from the entry's memory.
//
// bbolt still holds a record for the entry. The record has no data, and its Extensions field has
// the size of the file after the checksum. The file is synced before the record is written, and
// removed after the record is deleted, so a record always has its file.
type entryFileLog struct {
	raft.LogStore
	dir     string
	allowed func() bool // reports whether the directory's format allows such files

	deleting sync.RWMutex // keeps a record from being deleted while its file is being opened
}

// An entryFileName identifies the file of an entry.
type entryFileName struct{ index, term uint64 }

const entryFileNameLayout = "%d-%d"

func (f *entryFileLog) path(name entryFileName) string {
	return filepath.Join(f.dir, fmt.Sprintf(entryFileNameLayout, name.index, name.term))
}

func hasFile(record *raft.Log) bool { return len(record.Extensions) == crc32.Size+8 }

func (f *entryFileLog) StoreLog(entry *raft.Log) error { return f.StoreLogs([]*raft.Log{entry}) }

func (f *entryFileLog) StoreLogs(entries []*raft.Log) error {
	records := slices.Clone(entries)
	for i, entry := range entries {
		if entry.Type != raft.LogCommand || len(entry.Data) < minEntryFileBytes || !f.allowed() {
			continue
		}
		if err := f.writeFile(entry); err != nil {
			return err
		}
		record := *entry
		record.Data = nil
		record.Extensions = binary.BigEndian.AppendUint64(slices.Clip(entry.Extensions), uint64(len(entry.Data)))
		records[i] = &record
	}
	return f.LogStore.StoreLogs(records)
}

func (f *entryFileLog) writeFile(entry *raft.Log) error {
	if err := makeDirs(f.dir); err != nil {
		return err
	}
	return writeSynced(f.path(entryFileName{entry.Index, entry.Term}), entry.Data)
}

// GetLog implements raft.LogStore. It reuses the memory of entry.Data, if that is large enough.
func (f *entryFileLog) GetLog(index uint64, entry *raft.Log) error {
	buffer := entry.Data
	err := f.LogStore.GetLog(index, entry)
	if err != nil || !hasFile(entry) {
		return err
	}
	file, err := f.open(index, entry)
	if file == nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size := binary.BigEndian.Uint64(entry.Extensions[crc32.Size:])
	if uint64(info.Size()) != size {
		return fmt.Errorf("%s has %d bytes, not %d", file.Name(), info.Size(), size)
	}
	if uint64(len(buffer)) < size {
		buffer = make([]byte, size)
	}
	entry.Data = buffer[:size]
	entry.Extensions = entry.Extensions[:crc32.Size]
	_, err = io.ReadFull(file, entry.Data)
	return err
}

// open opens the file of the entry at index, or returns nil if it has none. It reads the record again
// under the lock, because the entry may have been deleted or replaced since the caller read it.
func (f *entryFileLog) open(index uint64, record *raft.Log) (*os.File, error) {
	f.deleting.RLock()
	defer f.deleting.RUnlock()
	err := f.LogStore.GetLog(index, record)
	if err != nil || !hasFile(record) {
		return nil, err
	}
	return os.Open(f.path(entryFileName{index, record.Term}))
}

func (f *entryFileLog) DeleteRange(from, to uint64) error {
	f.deleting.Lock()
	err := f.LogStore.DeleteRange(from, to)
	f.deleting.Unlock()
	if err != nil {
		return err
	}
	return f.removeFiles(func(name entryFileName) bool { return from <= name.index && name.index <= to })
}

func (f *entryFileLog) removeFiles(match func(entryFileName) bool) error {
	files, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		var name entryFileName
		_, parseErr := fmt.Sscanf(file.Name(), entryFileNameLayout, &name.index, &name.term)
		if parseErr == nil && match(name) {
			err = errors.Join(err, os.RemoveAll(f.path(name)))
		}
	}
	return err
}
