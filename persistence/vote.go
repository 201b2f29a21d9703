package persistence

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/persistence/journal"
)

// A vote is everything that Raft keeps in its stable store. It is stored as one record.
type vote struct {
	Term     uint64 `json:"term"`
	VoteTerm uint64 `json:"vote_term"`
	VotedFor string `json:"voted_for"`
}

func (vote) key() string { return "vote" }

// A voteStore is a raft.StableStore that keeps the vote in the journal, or in raft.db while there is no
// journal. It has a copy in memory.
type voteStore struct {
	dir     dataDir
	records recordWriter
	journal *journal.Log
	current atomic.Pointer[vote]

	mu           sync.Mutex // orders changes, and guards nextVoteTerm
	nextVoteTerm uint64     // the term of the vote that Raft is about to cast
}

// The keys that Raft uses in its stable store.
const (
	keyTerm     = "CurrentTerm"
	keyVoteTerm = "LastVoteTerm"
	keyVotedFor = "LastVoteCand"
)

// Term returns the node's current term. Raft stores a new term here before it acts in that term.
func (s *voteStore) Term() uint64 { return s.current.Load().Term }

// RaiseTerm makes the current term at least term. Raft must not be running.
func (s *voteStore) RaiseTerm(term uint64) {
	s.changeVote(func(v *vote) { v.Term = max(v.Term, term) })
}

func (s *voteStore) changeVote(change func(*vote)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := *s.current.Load()
	change(&v)
	if v != *s.current.Load() {
		s.dir.mustWrite(s.save(v))
		s.current.Store(&v)
	}
}

func (s *voteStore) save(v vote) error {
	if !s.journal.Started() {
		return s.records.write(v)
	}
	defer s.records.times.add(time.Now(), journal.SectorSize)
	return s.journal.SaveVote(journal.Vote(v))
}

// SetUint64 implements raft.StableStore.
func (s *voteStore) SetUint64(key []byte, n uint64) error {
	switch string(key) {
	case keyTerm:
		s.changeVote(func(v *vote) { v.Term = n })
	case keyVoteTerm:
		// Raft sets the term of a vote and then the candidate. The term is held back here, and Set
		// writes both. That halves the wait, and a crash cannot pair the new term with the old candidate.
		s.mu.Lock()
		defer s.mu.Unlock()
		s.nextVoteTerm = n
	default:
		return errUnknownKey(key)
	}
	return nil
}

// GetUint64 implements raft.StableStore.
func (s *voteStore) GetUint64(key []byte) (uint64, error) {
	switch string(key) {
	case keyTerm:
		return s.Term(), nil
	case keyVoteTerm:
		return s.current.Load().VoteTerm, nil
	}
	return 0, errUnknownKey(key)
}

// Set implements raft.StableStore.
func (s *voteStore) Set(key, value []byte) error {
	if string(key) != keyVotedFor {
		return errUnknownKey(key)
	}
	s.changeVote(func(v *vote) { v.VoteTerm, v.VotedFor = s.nextVoteTerm, string(value) })
	return nil
}

// Get implements raft.StableStore.
func (s *voteStore) Get(key []byte) ([]byte, error) {
	if string(key) != keyVotedFor {
		return nil, errUnknownKey(key)
	}
	if votedFor := s.current.Load().VotedFor; votedFor != "" {
		return []byte(votedFor), nil
	}
	return nil, nil
}

func errUnknownKey(key []byte) error { return fmt.Errorf("the vote record has no place for %q", key) }
