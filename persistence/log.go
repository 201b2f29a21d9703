package persistence

import (
	"errors"
	"time"

	"github.com/hashicorp/raft"
)

// compactionStep is how many entries one transaction deletes. Appends wait for it.
const compactionStep = 1024

// FirstIndex implements raft.LogStore.
func (s *Store) FirstIndex() (uint64, error) { return s.entries.FirstIndex() }

// LastIndex implements raft.LogStore.
func (s *Store) LastIndex() (uint64, error) { return s.entries.LastIndex() }

// Empty reports whether the node has never held an entry or a snapshot.
func (s *Store) Empty() bool { return s.witness.index.Load() == 0 }

// GetLog implements raft.LogStore.
//
// The entry at which the snapshot ends is always found, if only as a no-op of the
// right term. Raft looks it up to check an append that follows it, and would
// otherwise reject the append for ever. That no-op is a stub that [Store.Load] refuses,
// so it is never sent to a follower in the real entry's place.
func (s *Store) GetLog(index uint64, entry *raft.Log) error {
	err := s.entries.GetLog(index, entry)
	if !errors.Is(err, raft.ErrLogNotFound) {
		if err != nil {
			s.fatal(s.Damaged(err))
		}
		return nil
	}
	if base := s.Snapshot(); index == base.Index && index > 1 {
		*entry = raft.Log{Index: index, Term: base.Term, Type: raft.LogNoop, Extensions: stubMark(0)}
		return nil
	}
	return err
}

// StoreLog implements raft.LogStore.
func (s *Store) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore. It returns once the entries are synced.
func (s *Store) StoreLogs(entries []*raft.Log) error {
	began, size := time.Now(), 0
	s.writingSince.Store(&began)
	defer s.writingSince.Store(nil)
	s.mustWrite(s.entries.StoreLogs(entries))
	for _, entry := range entries {
		size += len(entry.Data)
	}
	s.writeTimes.note(began, size)
	s.mustWrite(s.witness.raise(entries[len(entries)-1].Index))
	return nil
}

// Replace puts an entry in the place of the one at its index, in one transaction.
func (s *Store) Replace(entry *raft.Log) {
	s.mustWrite(s.entries.StoreLog(entry))
	s.mustWrite(s.sweepEntryFiles())
}

// Stalled returns how long the append that is under way has taken so far.
func (s *Store) Stalled() time.Duration {
	if since := s.writingSince.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

// DeleteRange implements raft.LogStore, in one transaction. Raft uses it to drop a
// conflicting tail.
func (s *Store) DeleteRange(from, to uint64) error {
	s.mustWrite(s.truncate(from, to))
	return nil
}

func (s *Store) truncate(from, to uint64) error {
	if to >= s.witness.index.Load() {
		if err := s.witness.lower(max(from, 1) - 1); err != nil {
			return err
		}
	}
	return s.entries.DeleteRange(from, to)
}

// Compact deletes the entries up to index, as far as the snapshot covers them.
// Their space is reused for later entries, unless [Store.Shrink] gives it back.
func (s *Store) Compact(index uint64) {
	index = min(index, s.Snapshot().Index)
	for {
		first, err := s.FirstIndex()
		s.mustWrite(err)
		if first == 0 || first > index {
			return
		}
		s.mustWrite(s.entries.DeleteRange(first, min(index, first+compactionStep-1)))
	}
}

// Reconcile must be called when a snapshot has been received from the leader. It
// drops the log, unless that leads up to the snapshot or on from it. Raft would
// keep such entries, and might hand them out as a later leader.
func (s *Store) Reconcile() { s.mustWrite(s.reconcile()) }

func (s *Store) reconcile() error {
	first, last, err := extent(s.entries)
	base := s.Snapshot()
	if err != nil || first > base.Index {
		return err
	}
	var entry raft.Log
	if s.entries.GetLog(base.Index, &entry) == nil && entry.Term == base.Term {
		return nil
	}
	if err := s.witness.lower(base.Index); err != nil || last == 0 {
		return err
	}
	return s.entries.DeleteRange(first, last)
}

func extent(log raft.LogStore) (first, last uint64, err error) {
	if first, err = log.FirstIndex(); err == nil {
		last, err = log.LastIndex()
	}
	return first, last, err
}
