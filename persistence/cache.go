package persistence

import (
	"maps"
	"sync"

	"github.com/hashicorp/raft"
)

const (
	// cachedEntries is enough for the entries that are being replicated and applied at one time.
	cachedEntries = 8
	// maxCachedBytes is the size of the largest entry that is cached. Ordinary entries hold up to about 1 MiB.
	maxCachedBytes = 2 << 20
)

// A cachedLog is the top layer of the log in raft.db. It keeps in memory the latest entries, and the term and
// size of every large entry. raft.LogCache is not used, because it keeps entries of any size.
type cachedLog struct {
	checksummedLog
	files *entryFileLog // the layer below the checksummedLog

	mu     sync.RWMutex
	recent [cachedEntries]*raft.Log // by index, modulo cachedEntries
	stubs  stubTable
}

// newCachedLog stacks the layers of the log on db. stubs must describe the large entries that db
// holds. allowFiles may be nil if the log will only be read.
func newCachedLog(dir dataDir, db raft.LogStore, stubs stubTable, allowFiles func() bool) *cachedLog {
	files := &entryFileLog{LogStore: spacedLog{db}, dir: dir.path(entriesDir), allowed: allowFiles}
	return &cachedLog{checksummedLog: checksummedLog{files}, files: files, stubs: stubs}
}

// GetLog implements raft.LogStore.
func (l *cachedLog) GetLog(index uint64, entry *raft.Log) error {
	cached, stub := l.lookUp(index)
	if cached != nil {
		*entry = *cached
		return nil
	}
	return l.read(index, entry, make([]byte, stub.size))
}

// lookUp returns the entry if it is cached, and its stubInfo if it is large.
func (l *cachedLog) lookUp(index uint64) (*raft.Log, stubInfo) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	cached := l.recent[index%cachedEntries]
	if cached != nil && cached.Index != index {
		cached = nil
	}
	return cached, l.stubs[index]
}

// StoreLog implements raft.LogStore.
func (l *cachedLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore.
func (l *cachedLog) StoreLogs(entries []*raft.Log) error {
	// The stubs are updated first, because a reader can find an entry in the file before its sync returns.
	l.mu.Lock()
	for _, entry := range entries {
		l.stubs.update(entry)
		l.recent[entry.Index%cachedEntries] = nil
	}
	l.mu.Unlock()

	if err := l.checksummedLog.StoreLogs(entries); err != nil {
		return err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, entry := range entries {
		if len(entry.Data) <= maxCachedBytes {
			// The cache takes a copy. On a leader, entry points into Raft's future for it, and would
			// keep that future in memory with all the entry's replies.
			l.recent[entry.Index%cachedEntries] = new(*entry)
		}
	}
	return nil
}

// DeleteRange implements raft.LogStore.
func (l *cachedLog) DeleteRange(from, to uint64) error {
	deleted := func(index uint64) bool { return from <= index && index <= to }
	err := l.checksummedLog.DeleteRange(from, to)

	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.stubs, func(index uint64, _ stubInfo) bool { return deleted(index) })
	for i, entry := range l.recent {
		if entry != nil && deleted(entry.Index) {
			l.recent[i] = nil
		}
	}
	return err
}

// removeOrphanedFiles removes the files in entries/ that belong to no entry of the log. A crash can
// leave such files, and so can replacing an entry.
func (l *cachedLog) removeOrphanedFiles() error {
	return l.files.removeFiles(func(name entryFileName) bool {
		_, stub := l.lookUp(name.index)
		return stub.size < minEntryFileBytes || stub.term != name.term
	})
}
