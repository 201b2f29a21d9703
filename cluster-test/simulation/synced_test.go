package simulation

import (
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
	unsure  map[entryID]bool  // the entries that are being appended or dropped
	dropped uint64            // the last index that the latest conflict dropped
}

type entryID struct{ index, term uint64 }

func newSyncedState(store *simdisk.Store) *syncedState {
	first, _ := store.FirstIndex()
	last, _ := store.LastIndex()
	s := &syncedState{term: store.Term(), entries: map[uint64]uint64{}, unsure: map[entryID]bool{}}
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
	for _, entry := range entries {
		s.unsure[entryID{entry.Index, entry.Term}] = true
	}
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
	for index, term := range s.entries {
		if index >= from {
			s.unsure[entryID{index, term}] = true
			delete(s.entries, index)
		}
	}
}

// endTruncation requires the entries to be gone.
func (s *syncedState) endTruncation(to uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.unsure)
	s.dropped = to
}

// check compares the store that the next process has opened.
func (s *syncedState) check(p *process, store *simdisk.Store) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if store.Term() < s.term {
		p.violate(keepsSynced, "%s is back in term %d, from term %d", p.name, store.Term(), s.term)
	}
	last, _ := store.LastIndex()
	if last < s.dropped {
		p.tally.addEffect(conflictRestart)
	}
	snapshot := store.Snapshot()
	for index := snapshot.Index + 1; index <= last; index++ {
		var entry raft.Log
		_ = store.GetLog(index, &entry)
		if entry.Term != s.entries[index] && !s.unsure[entryID{index, entry.Term}] {
			p.violate(keepsSynced, "%s has an entry %d of term %d, which it had dropped or never had", p.name, index, entry.Term)
		}
	}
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
