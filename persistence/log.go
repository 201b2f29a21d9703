package persistence

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence/journal"
)

// compactionStep is how many entries one transaction of Compact deletes. It bounds how long any
// other write to raft.db has to wait.
const compactionStep = 1024

// A logStore is the log as Raft sees it. It keeps the entries consistent with the high-water mark
// and with the latest snapshot, and stops the node if the disk fails.
type logStore struct {
	dir        dataDir
	entries    *journal.Log
	stored     *cachedLog // the layer below entries
	highWater  *highWaterMark
	snapshot   func() SnapshotInfo // describes the latest snapshot
	writeTimes *writeTimes
	onSync     func(took time.Duration) // may be nil

	appendBegan atomic.Pointer[time.Time] // nil unless an append is in progress
}

// openLogStore opens the high-water mark, and checks that no entry up to it has been lost.
func openLogStore(dir dataDir, entries *journal.Log, stored *cachedLog, snapshot func() SnapshotInfo, times *writeTimes) (*logStore, error) {
	highWater, err := openHighWaterMark(dir.path(highWaterFile))
	if err != nil {
		return nil, dir.unwritable(err)
	}
	_, last, err := checkComplete(entries, snapshot(), highWater.index.Load())
	if err != nil {
		_ = highWater.close()
		return nil, dir.damaged(err)
	}
	highWater.index.Store(max(last, snapshot().Index)) // the file may lag behind the log
	return &logStore{dir: dir, entries: entries, stored: stored, highWater: highWater, snapshot: snapshot, writeTimes: times}, nil
}

// FirstIndex implements raft.LogStore.
func (l *logStore) FirstIndex() (uint64, error) { return l.entries.FirstIndex() }

// LastIndex implements raft.LogStore.
func (l *logStore) LastIndex() (uint64, error) { return l.entries.LastIndex() }

// Empty reports whether the node has never held an entry or a snapshot.
func (l *logStore) Empty() bool { return l.highWater.index.Load() == 0 }

// GetLog implements raft.LogStore.
//
// It finds the last entry that the snapshot covers even after compaction has deleted it, by making
// up a no-op with that entry's term. Raft looks the entry up to check the append that follows it,
// and would otherwise reject that append for ever. The no-op is marked as a stub, which Load
// refuses, so it is never sent to a follower in place of the real entry.
func (l *logStore) GetLog(index uint64, entry *raft.Log) error {
	err := l.entries.GetLog(index, entry)
	if !errors.Is(err, raft.ErrLogNotFound) {
		if err != nil {
			l.dir.fatal(l.dir.damaged(err))
		}
		return nil
	}
	// Entry 1 is never made up. Raft would try to send it to a new follower, instead of the snapshot.
	if snapshot := l.snapshot(); index == snapshot.Index && index > 1 {
		*entry = raft.Log{Index: index, Term: snapshot.Term, Type: raft.LogNoop, Extensions: stubExtensions(0)}
		return nil
	}
	return err
}

// GetLogOrStub is like GetLog, but gives a stub for a large entry. It does so even if the entry is
// cached, because Raft's queue would keep the data in memory long after the cache had dropped it.
func (l *logStore) GetLogOrStub(index uint64, entry *raft.Log) error {
	stub := l.stubInfo(index)
	if stub.size == 0 {
		return l.GetLog(index, entry)
	}
	*entry = raft.Log{Index: index, Term: stub.term, Type: raft.LogCommand, Extensions: stubExtensions(stub.size)}
	return nil
}

// stubInfo returns the zero value unless the entry at index is large.
func (l *logStore) stubInfo(index uint64) stubInfo {
	if entry := l.entries.Unstored(index); entry != nil {
		return stubInfoOf(entry)
	}
	_, stub := l.stored.lookUp(index)
	return stub
}

// Load returns the whole entry that a stub stands for. It returns any other entry unchanged. It
// fails with raft.ErrLogNotFound if the entry has been deleted or replaced since the stub was made.
func (l *logStore) Load(entry *raft.Log) (*raft.Log, error) {
	if !isStub(entry) {
		return entry, nil
	}
	whole := new(raft.Log)
	err := l.GetLog(entry.Index, whole)
	if err != nil || whole.Term != entry.Term || whole.Type != raft.LogCommand {
		return nil, fmt.Errorf("loading entry %d of term %d: %w", entry.Index, entry.Term, raft.ErrLogNotFound)
	}
	return whole, nil
}

// StoreLog implements raft.LogStore.
func (l *logStore) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore. It returns once the entries are synced.
func (l *logStore) StoreLogs(entries []*raft.Log) error {
	began := time.Now()
	l.appendBegan.Store(&began)
	defer l.appendBegan.Store(nil)

	l.dir.mustWrite(l.entries.StoreLogs(entries))
	if l.onSync != nil {
		l.onSync(time.Since(began))
	}
	size := 0
	for _, entry := range entries {
		size += len(entry.Data)
	}
	l.writeTimes.add(began, size)
	l.dir.mustWrite(l.highWater.raise(entries[len(entries)-1].Index))
	return nil
}

// OnSync has observe called with the time that each append took to be written and synced. The journal's
// bulk writes count only if an append waits for one. OnSync must precede the first append.
func (l *logStore) OnSync(observe func(took time.Duration)) { l.onSync = observe }

// Stalled returns how long the append in progress has taken so far, or 0 if there is none.
func (l *logStore) Stalled() time.Duration {
	if began := l.appendBegan.Load(); began != nil {
		return time.Since(*began)
	}
	return 0
}

// Replace overwrites the entry that has the same index, in one transaction.
func (l *logStore) Replace(entry *raft.Log) {
	l.dir.mustWrite(l.entries.StoreLog(entry))
	l.dir.mustWrite(l.stored.removeOrphanedFiles())
}

// DeleteRange implements raft.LogStore, in one transaction. Raft uses it to drop a tail that
// conflicts with the leader's log.
func (l *logStore) DeleteRange(from, to uint64) error {
	if to >= l.highWater.index.Load() {
		l.dir.mustWrite(l.highWater.lower(max(from, 1) - 1))
	}
	l.dir.mustWrite(l.entries.DeleteRange(from, to))
	return nil
}

// Compact deletes the entries up to index, but none that the snapshot does not cover. Later entries
// reuse their space, unless [Store.Shrink] returns it to the file system.
func (l *logStore) Compact(index uint64) {
	index = min(index, l.snapshot().Index)
	for {
		first, err := l.FirstIndex()
		l.dir.mustWrite(err)
		if first == 0 || first > index {
			return
		}
		l.dir.mustWrite(l.entries.DeleteRange(first, min(index, first+compactionStep-1)))
	}
}

// Reconcile must be called after a snapshot has been received from the leader. It drops the whole
// log, unless the log contains the snapshot's last entry or begins after it. Raft itself would keep
// the stale entries, and might send them to followers if this node became leader.
func (l *logStore) Reconcile() { l.dir.mustWrite(l.dropConflictingLog()) }

func (l *logStore) dropConflictingLog() error {
	first, last, err := indexRange(l.entries)
	snapshot := l.snapshot()
	if err != nil || first > snapshot.Index {
		return err
	}
	var entry raft.Log
	if l.entries.GetLog(snapshot.Index, &entry) == nil && entry.Term == snapshot.Term {
		return nil
	}
	err = l.highWater.lower(snapshot.Index)
	if err != nil || last == 0 {
		return err
	}
	return l.entries.DeleteRange(first, last)
}

// indexRange returns the indexes of a log's first and last entries. Both are 0 if it is empty.
func indexRange(log raft.LogStore) (first, last uint64, err error) {
	first, err = log.FirstIndex()
	if err != nil {
		return 0, 0, err
	}
	last, err = log.LastIndex()
	return first, last, err
}
