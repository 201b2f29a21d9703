package simdisk

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/hashicorp/raft"
)

// minStubbedBytes is the size from which the real store gives a stub in place of a command.
const minStubbedBytes = 64 << 10

func (s *Store) extent() (first, last uint64) {
	s.locked(func() { first, last = s.visible.extent() })
	return first, last
}

// FirstIndex implements raft.LogStore.
func (s *Store) FirstIndex() (uint64, error) {
	first, _ := s.extent()
	return first, nil
}

// LastIndex implements raft.LogStore.
func (s *Store) LastIndex() (uint64, error) {
	_, last := s.extent()
	return last, nil
}

// Empty reports whether the node has never held an entry or a snapshot.
func (s *Store) Empty() bool { return read(s, func() bool { return s.reached == 0 }) }

// GetLog implements raft.LogStore. The entry at which the snapshot ends is always found, if only as a stub.
func (s *Store) GetLog(index uint64, entry *raft.Log) error {
	s.disk.mu.Lock()
	defer s.disk.mu.Unlock()
	if stored, ok := s.visible.log.Get(index); ok {
		*entry = *stored
		return nil
	}
	if base := s.visible.snapshot.meta; index == base.Index && index > 1 {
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

// StoreLogs implements raft.LogStore. The entries can be read at once, and are synced when it returns.
func (s *Store) StoreLogs(entries []*raft.Log) error {
	began := time.Now()
	s.locked(func() { s.appendingSince = began })
	defer s.logTurn.take()()

	w := new(write)
	var size int64
	for _, entry := range entries {
		w.entries = append(w.entries, new(*entry))
		size += entrySize(entry)
	}
	w.change = func(c *contents) { c.put(w.entries) }
	if err := s.checkSpace(size); err != nil {
		_ = s.Close()
		s.fatal(err)
	}
	s.locked(func() { w.change(s.visible) })
	s.sync(w)
	s.noteWriteTime(began)
	s.locked(func() { s.reached, s.appendingSince = entries[len(entries)-1].Index, time.Time{} })
	return nil
}

// DeleteRange implements raft.LogStore.
func (s *Store) DeleteRange(from, to uint64) error {
	s.locked(func() {
		if to >= s.reached {
			s.reached = max(from, 1) - 1
		}
	})
	s.deleteRange(from, to)
	return nil
}

func (s *Store) deleteRange(from, to uint64) {
	defer s.logTurn.take()()
	s.commit(func(c *contents) { c.deleteRange(from, to) })
}

// Compact deletes the entries up to index, as far as the snapshot covers them.
func (s *Store) Compact(index uint64) {
	index = min(index, s.Snapshot().Index)
	if first, _ := s.extent(); first != 0 && first <= index {
		s.deleteRange(first, index)
	}
}

// Reconcile drops the log, unless that leads up to the snapshot or on from it.
func (s *Store) Reconcile() {
	if read(s, s.visible.logFitsSnapshot) {
		return
	}
	s.locked(func() { s.reached = s.visible.snapshot.meta.Index })
	if first, last := s.extent(); last != 0 {
		s.deleteRange(first, last)
	}
}
