package persistence

import (
	"maps"
	"sync"

	"github.com/hashicorp/raft"
)

const (
	// cachedEntries covers the entries that are being replicated and applied.
	cachedEntries = 8
	// maxCachedBytes is the largest entry that is cached. Ordinary ones hold up to about 1 MiB.
	maxCachedBytes = 2 << 20
)

// An entryLog is the log's file, with what is worth keeping in memory: the latest entries,
// and an outline of each large one. Raft's own cache counts entries, whatever their size.
type entryLog struct {
	checksummed

	mu       sync.RWMutex
	recent   [cachedEntries]*raft.Log
	outlines outlines
}

// GetLog implements raft.LogStore.
func (l *entryLog) GetLog(index uint64, entry *raft.Log) error {
	cached, known := l.lookUp(index)
	if cached != nil {
		*entry = *cached
		return nil
	}
	return l.read(index, entry, make([]byte, known.size))
}

// lookUp returns the entry if it is cached, and its outline if it is large.
func (l *entryLog) lookUp(index uint64) (*raft.Log, outline) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	cached := l.recent[index%cachedEntries]
	if cached != nil && cached.Index != index {
		cached = nil
	}
	return cached, l.outlines[index]
}

// StoreLog implements raft.LogStore.
func (l *entryLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore.
func (l *entryLog) StoreLogs(entries []*raft.Log) error {
	// The outlines come first, as the file shows an entry before its sync returns.
	l.mu.Lock()
	for _, entry := range entries {
		l.outlines.note(entry)
		l.recent[entry.Index%cachedEntries] = nil
	}
	l.mu.Unlock()

	if err := l.checksummed.StoreLogs(entries); err != nil {
		return err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, entry := range entries {
		if len(entry.Data) <= maxCachedBytes {
			// On a leader the entry is part of Raft's future, which goes on to hold all its replies.
			l.recent[entry.Index%cachedEntries] = new(*entry)
		}
	}
	return nil
}

// DeleteRange implements raft.LogStore.
func (l *entryLog) DeleteRange(from, to uint64) error {
	deleted := func(index uint64) bool { return from <= index && index <= to }
	err := l.checksummed.DeleteRange(from, to)

	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.outlines, func(index uint64, _ outline) bool { return deleted(index) })
	for i, entry := range l.recent {
		if entry != nil && deleted(entry.Index) {
			l.recent[i] = nil
		}
	}
	return err
}
