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

// minFiledBytes is the size from which an entry's data goes into a file of its own.
const minFiledBytes = 2 << 20

// filed keeps the data of the largest entries out of bbolt, in a file each.
//
// On its way into bbolt an entry is allocated five times over. Go cannot interrupt such a
// copy, so the whole process waits for it, long enough to cause an election. A file is
// written straight from the entry's memory.
//
// The file is synced before the entry's record, and removed after it. The record has no
// data, and the size of the file follows the checksum in its Extensions.
type filed struct {
	raft.LogStore
	dir     string
	allowed func() bool // whether the directory's format has such files

	deleting sync.RWMutex // keeps a record from going while its file is being opened
}

// A fileName names the file of an entry.
type fileName struct{ index, term uint64 }

const fileNameLayout = "%d-%d"

func (f *filed) path(name fileName) string {
	return filepath.Join(f.dir, fmt.Sprintf(fileNameLayout, name.index, name.term))
}

func hasFile(record *raft.Log) bool { return len(record.Extensions) == crc32.Size+8 }

func (f *filed) StoreLog(entry *raft.Log) error { return f.StoreLogs([]*raft.Log{entry}) }

func (f *filed) StoreLogs(entries []*raft.Log) error {
	records := slices.Clone(entries)
	for i, entry := range entries {
		if entry.Type != raft.LogCommand || len(entry.Data) < minFiledBytes || !f.allowed() {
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

func (f *filed) writeFile(entry *raft.Log) error {
	if err := makeDirs(f.dir); err != nil {
		return err
	}
	return writeSynced(f.path(fileName{entry.Index, entry.Term}), entry.Data)
}

// GetLog reads into the memory of entry.Data, if that is large enough.
func (f *filed) GetLog(index uint64, entry *raft.Log) error {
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
	entry.Data, entry.Extensions = buffer[:size], entry.Extensions[:crc32.Size]
	_, err = io.ReadFull(file, entry.Data)
	return err
}

// open reads a record again, as it may have been deleted or replaced since, and opens its
// file if it has one.
func (f *filed) open(index uint64, record *raft.Log) (*os.File, error) {
	f.deleting.RLock()
	defer f.deleting.RUnlock()
	err := f.LogStore.GetLog(index, record)
	if err != nil || !hasFile(record) {
		return nil, err
	}
	return os.Open(f.path(fileName{index, record.Term}))
}

func (f *filed) DeleteRange(from, to uint64) error {
	f.deleting.Lock()
	err := f.LogStore.DeleteRange(from, to)
	f.deleting.Unlock()
	if err != nil {
		return err
	}
	return f.removeFiles(func(name fileName) bool { return from <= name.index && name.index <= to })
}

func (f *filed) removeFiles(match func(fileName) bool) error {
	files, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		var name fileName
		_, foreign := fmt.Sscanf(file.Name(), fileNameLayout, &name.index, &name.term)
		if foreign == nil && match(name) {
			err = errors.Join(err, os.RemoveAll(f.path(name)))
		}
	}
	return err
}

// sweepEntryFiles removes those that no record refers to, as after a crash.
func (s *Store) sweepEntryFiles() error {
	return s.files.removeFiles(func(name fileName) bool {
		_, known := s.entries.lookUp(name.index)
		return known.size < minFiledBytes || known.term != name.term
	})
}
