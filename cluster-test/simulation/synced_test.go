package simulation

import (
	"maps"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/internal/simdisk"
)

// A syncedState is what a process has been told is on its disk. The next process must find just that,
// give or take the changes that were under way. It is safe for concurrent use.
type syncedState struct {
	mu      sync.Mutex
	term    uint64
	entries map[uint64]uint64 // the term of each, by index
	end     uint64            // the last index that the log may have
	dropped uint64            // the last index that the latest conflict dropped
}

func newSyncedState(store *simdisk.Store) *syncedState {
	first, _ := store.FirstIndex()
	last, _ := store.LastIndex()
	s := &syncedState{term: store.Term(), entries: map[uint64]uint64{}, end: last}
	for index := max(first, 1); index <= last; index++ {
		var entry raft.Log
		_ = store.GetLog(index, &entry)
		s.entries[index] = entry.Term
	}
	return s
}

func (s *syncedState) setTerm(term uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.term = term
}

func (s *syncedState) beginAppend(entries []*raft.Log) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end = max(s.end, entries[len(entries)-1].Index)
}

func (s *syncedState) endAppend(entries []*raft.Log) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range entries {
		s.entries[entry.Index] = entry.Term
	}
}

// forget allows the entries from an index on to be gone.
func (s *syncedState) forget(from uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.entries, func(index, _ uint64) bool { return index >= from })
}

// endTruncation requires the entries to be gone.
func (s *syncedState) endTruncation(from, to uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end, s.dropped = from-1, to
}

// check compares the store that the next process has opened.
func (s *syncedState) check(p *process, store *simdisk.Store) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if store.Term() < s.term {
		p.violate(keepsSynced, "%s is back in term %d, from term %d", p.name, store.Term(), s.term)
	}
	last, _ := store.LastIndex()
	if last > s.end {
		p.violate(keepsSynced, "the log of %s ends at entry %d, after it ended at entry %d", p.name, last, s.end)
	}
	if last < s.dropped {
		p.tally.addEffect(conflictRestart)
	}
	snapshot := store.Snapshot()
	if term, ok := s.entries[snapshot.Index]; ok && term != snapshot.Term {
		return // the leader's snapshot has taken the place of the whole log
	}
	for index, term := range s.entries {
		var entry raft.Log
		if index > snapshot.Index && (store.GetLog(index, &entry) != nil || entry.Term != term) {
			p.violate(keepsSynced, "%s has lost entry %d of term %d", p.name, index, term)
		}
	}
}
