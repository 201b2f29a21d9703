package persistence

import "fmt"

// vote is all that Raft keeps in its stable store, as one checksummed record.
type vote struct {
	Term     uint64 `json:"term"`
	VoteTerm uint64 `json:"vote_term"`
	VotedFor string `json:"voted_for"`
}

func (vote) key() string { return "vote" }

// The keys that Raft uses.
const (
	keyTerm     = "CurrentTerm"
	keyVoteTerm = "LastVoteTerm"
	keyVotedFor = "LastVoteCand"
)

// Term returns the node's current term. It rises here before Raft acts on it.
func (s *Store) Term() uint64 { return s.vote.Load().Term }

// RaiseTerm makes the current term at least term. Raft must not be running.
func (s *Store) RaiseTerm(term uint64) {
	s.changeVote(func(v *vote) { v.Term = max(v.Term, term) })
}

func (s *Store) changeVote(change func(*vote)) {
	s.records.Lock()
	defer s.records.Unlock()
	v := *s.vote.Load()
	if change(&v); v != *s.vote.Load() {
		s.mustWrite(writeRecord(s, v))
		s.vote.Store(&v)
	}
}

// SetUint64 implements raft.StableStore.
func (s *Store) SetUint64(key []byte, n uint64) error {
	switch string(key) {
	case keyTerm:
		s.changeVote(func(v *vote) { v.Term = n })
	case keyVoteTerm:
		// Raft sets the term of a vote, then the candidate. One write for both halves the wait,
		// and leaves no moment at which the previous candidate would pass for this term's.
		s.records.Lock()
		defer s.records.Unlock()
		s.nextVoteTerm = n
	default:
		return errUnknownKey(key)
	}
	return nil
}

// GetUint64 implements raft.StableStore.
func (s *Store) GetUint64(key []byte) (uint64, error) {
	switch string(key) {
	case keyTerm:
		return s.Term(), nil
	case keyVoteTerm:
		return s.vote.Load().VoteTerm, nil
	}
	return 0, errUnknownKey(key)
}

// Set implements raft.StableStore.
func (s *Store) Set(key, value []byte) error {
	if string(key) != keyVotedFor {
		return errUnknownKey(key)
	}
	s.changeVote(func(v *vote) { v.VoteTerm, v.VotedFor = s.nextVoteTerm, string(value) })
	return nil
}

// Get implements raft.StableStore.
func (s *Store) Get(key []byte) ([]byte, error) {
	if string(key) != keyVotedFor {
		return nil, errUnknownKey(key)
	}
	if votedFor := s.vote.Load().VotedFor; votedFor != "" {
		return []byte(votedFor), nil
	}
	return nil, nil
}

func errUnknownKey(key []byte) error { return fmt.Errorf("the vote record has no place for %q", key) }
