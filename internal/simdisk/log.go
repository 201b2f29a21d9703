package simdisk

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/hashicorp/raft"
)

// minStubbedBytes is the size from which the real store gives a stub in place of a command.
const minStubbedBytes = 64 << 10

// FirstIndex implements raft.LogStore.
func (s *Store) FirstIndex() (uint64, error) { return s.journal.FirstIndex() }

// LastIndex implements raft.LogStore.
func (s *Store) LastIndex() (uint64, error) { return s.journal.LastIndex() }

func (s *Store) extent() (first, last uint64) {
	first, _ = s.FirstIndex()
	last, _ = s.LastIndex()
	return first, last
}

// IsJournaled reports whether the entry at index is in the journal, and not yet in the model of raft.db.
func (s *Store) IsJournaled(index uint64) bool { return s.journal.Unstored(index) != nil }

// Empty reports whether the node has never held an entry or a snapshot.
func (s *Store) Empty() bool { return read(s, func() bool { return s.reached == 0 }) }

// GetLog implements raft.LogStore. The entry at which the snapshot ends is always found, if only as a stub.
func (s *Store) GetLog(index uint64, entry *raft.Log) error {
	if s.journal.GetLog(index, entry) == nil {
		return nil
	}
	if base := s.Snapshot(); index == base.Index && index > 1 {
		*entry = stub(index, base.Term, raft.LogNoop, 0)
		return nil
	}
	return raft.ErrLogNotFound
}

// GetLogOrStub is GetLog, except that it gives a stub for a large command.
func (s *Store) GetLogOrStub(index uint64, entry *raft.Log) error {
	err := s.GetLog(index, entry)
	if err == nil && entry.Type == raft.LogCommand && len(entry.Data) >= minStubbedBytes {
		*entry = stub(index, entry.Term, raft.LogCommand, len(entry.Data))
	}
	return err
}

func stub(index, term uint64, kind raft.LogType, size int) raft.Log {
	return raft.Log{Index: index, Term: term, Type: kind, Extensions: binary.BigEndian.AppendUint64(nil, uint64(size))}
}

// Load returns the entry that a stub stands for, and any other entry as it is.
func (s *Store) Load(entry *raft.Log) (*raft.Log, error) {
	if len(entry.Extensions) == 0 {
		return entry, nil
	}
	whole := new(raft.Log)
	err := s.GetLog(entry.Index, whole)
	if err != nil || whole.Term != entry.Term || whole.Type != raft.LogCommand {
		return nil, fmt.Errorf("loading entry %d of term %d: %w", entry.Index, entry.Term, raft.ErrLogNotFound)
	}
	return whole, nil
}

// StoreLog implements raft.LogStore.
func (s *Store) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore. The entries are synced when it returns.
func (s *Store) StoreLogs(entries []*raft.Log) error {
	began := time.Now()
	s.locked(func() { s.appendingSince = began })
	defer s.appendTurn.take()()

	s.locked(func() { s.appending = entries })
	s.must(s.journal.StoreLogs(entries))
	s.noteWriteTime(began)
	s.locked(func() { s.reached, s.appending, s.appendingSince = entries[len(entries)-1].Index, nil, time.Time{} })
	return nil
}

// DeleteRange implements raft.LogStore.
func (s *Store) DeleteRange(from, to uint64) error {
	s.locked(func() {
		if to >= s.reached {
			s.reached = max(from, 1) - 1
		}
	})
	s.must(s.journal.DeleteRange(from, to))
	return nil
}

// Compact deletes the entries up to index, as far as the snapshot covers them.
func (s *Store) Compact(index uint64) {
	index = min(index, s.Snapshot().Index)
	if first, _ := s.extent(); first != 0 && first <= index {
		s.must(s.journal.DeleteRange(first, index))
	}
}

// Reconcile drops the log, unless that leads up to the snapshot or on from it.
func (s *Store) Reconcile() {
	first, last := s.extent()
	base := s.Snapshot()
	var entry raft.Log
	if first > base.Index || s.journal.GetLog(base.Index, &entry) == nil && entry.Term == base.Term {
		return
	}
	s.locked(func() { s.reached = base.Index })
	if last != 0 {
		s.must(s.journal.DeleteRange(first, last))
	}
}
