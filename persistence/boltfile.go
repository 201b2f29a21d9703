package persistence

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

// A boltFile is raft.db, open for writing, as a raft.LogStore. bbolt reuses its free pages but never
// returns them to the file system, so a boltFile can replace itself with a copy that has none.
type boltFile struct {
	path string

	writing  sync.Mutex   // held for each change, and while the file is copied
	swapping sync.RWMutex // held for each read, and while the copy takes the file's place
	db       *raftboltdb.BoltStore
}

// copySuffix ends the name of a copy that has not yet replaced the file.
const copySuffix = ".new"

// lockTimeout is how long to wait for the file's lock, in case the process that holds it is just
// exiting. Without a timeout bbolt waits for ever, in silence.
const lockTimeout = 200 * time.Millisecond

func openBolt(path string) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{
		Path:                    path,
		MsgpackUseNewTimeFormat: true,
		BoltOptions: &bbolt.Options{
			Timeout: lockTimeout,
			// By default every commit rewrites the list of free pages, which is long after a
			// compaction. With this option bbolt rebuilds the list at start instead.
			NoFreelistSync: true,
			FreelistType:   bbolt.FreelistMapType,
			// Remapping a growing file holds up readers. A large mapping costs only address space.
			InitialMmapSize: 1 << 30,
		},
	})
}

func (f *boltFile) FirstIndex() (uint64, error) {
	f.swapping.RLock()
	defer f.swapping.RUnlock()
	return f.db.FirstIndex()
}

func (f *boltFile) LastIndex() (uint64, error) {
	f.swapping.RLock()
	defer f.swapping.RUnlock()
	return f.db.LastIndex()
}

func (f *boltFile) GetLog(index uint64, entry *raft.Log) error {
	f.swapping.RLock()
	defer f.swapping.RUnlock()
	return f.db.GetLog(index, entry)
}

// freeBytes returns the size of the free pages, which later entries will reuse.
func (f *boltFile) freeBytes() int64 {
	f.swapping.RLock()
	defer f.swapping.RUnlock()
	stats := f.db.Stats()
	return int64(stats.FreePageN+stats.PendingPageN) * int64(os.Getpagesize())
}

func (f *boltFile) StoreLog(entry *raft.Log) error { return f.StoreLogs([]*raft.Log{entry}) }

func (f *boltFile) StoreLogs(entries []*raft.Log) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.db.StoreLogs(entries)
}

func (f *boltFile) DeleteRange(from, to uint64) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.db.DeleteRange(from, to)
}

func (f *boltFile) Set(key, value []byte) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.db.Set(key, value)
}

func (f *boltFile) Close() error {
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.db.Close()
}

// rewrite replaces the file with a copy that has no free pages. Reads go on meanwhile, and writes
// wait. If it returns an error, the file is unchanged. A failure after the copy has been renamed
// cannot be undone, and is passed to mustWrite instead.
func (f *boltFile) rewrite(mustWrite func(error)) error {
	path := f.path + copySuffix
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	next, err := openBolt(path)
	if err != nil {
		return errors.Join(err, os.RemoveAll(path))
	}

	old, err := f.replaceBy(next, mustWrite)
	if err != nil {
		return errors.Join(err, next.Close(), os.RemoveAll(path))
	}
	_ = old.Close() // this frees the old file's space, which is too slow to do under the locks
	return nil
}

func (f *boltFile) replaceBy(next *raftboltdb.BoltStore, mustWrite func(error)) (old *raftboltdb.BoltStore, err error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	if err := copyBolt(next, f.db); err != nil {
		return nil, err
	}
	if err := os.Rename(f.path+copySuffix, f.path); err != nil {
		return nil, err
	}
	mustWrite(syncDir(filepath.Dir(f.path)))

	f.swapping.Lock()
	defer f.swapping.Unlock()
	old, f.db = f.db, next
	return old, nil
}

// copyBolt copies the records and the entries unchanged, with their checksums.
func copyBolt(to, from *raftboltdb.BoltStore) error {
	for _, key := range []string{Identity{}.key(), vote{}.key()} {
		value, err := from.Get([]byte(key))
		if err == nil {
			err = to.Set([]byte(key), value)
		}
		if err != nil {
			return err
		}
	}
	source := spacedLog{from}
	first, last, err := indexRange(source)
	if err != nil || last == 0 {
		return err
	}
	entries := make([]*raft.Log, 0, last-first+1)
	for index := first; index <= last; index++ {
		entry := new(raft.Log)
		if err := catchFaults(func() error { return source.GetLog(index, entry) }); err != nil {
			return err
		}
		entries = append(entries, entry)
	}
	return spacedLog{to}.StoreLogs(entries)
}
