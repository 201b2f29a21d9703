package simdisk

import (
	"fmt"
	"slices"
	"time"

	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/persistence/journal"
)

// The keys that Raft uses in its stable store.
const (
	keyTerm     = "CurrentTerm"
	keyVoteTerm = "LastVoteTerm"
	keyVotedFor = "LastVoteCand"
)

const (
	// maxAddrs bounds the addresses that an identity remembers.
	maxAddrs = 16
	// entryFilesFormat is the format of a directory whose largest entries have files of their own.
	entryFilesFormat = 2
	// journalFormat is that of one which has a journal too.
	journalFormat = 3
)

// Identity returns the node's identity.
func (s *Store) Identity() persistence.Identity {
	return read(s, func() persistence.Identity { return s.visible.identity })
}

// SetCluster records the cluster that the node belongs to.
func (s *Store) SetCluster(cluster string) {
	s.changeIdentity(func(id *persistence.Identity) { id.Cluster = cluster })
}

// NoteAddr records that the node runs, or has run, at a peer address.
func (s *Store) NoteAddr(addr string) {
	if !slices.Contains(s.Identity().Addrs, addr) {
		s.changeIdentity(func(id *persistence.Identity) {
			id.Addrs = slices.Concat(id.Addrs[max(0, len(id.Addrs)+1-maxAddrs):], []string{addr})
		})
	}
}

// AllowEntryFiles raises the directory's format. The model keeps all entries alike in either.
func (s *Store) AllowEntryFiles() {
	if s.Identity().Format < entryFilesFormat {
		s.changeIdentity(func(id *persistence.Identity) { id.Format = entryFilesFormat })
	}
}

func (s *Store) changeIdentity(change func(*persistence.Identity)) {
	defer s.noteWriteTime(time.Now())
	defer s.recordTurn.take()()
	s.commit(func(c *contents) { change(&c.identity) })
}

func (s *Store) vote() journal.Vote { return read(s, func() journal.Vote { return s.visible.vote }) }

func (s *Store) changeVote(change func(*journal.Vote)) {
	began, next := time.Now(), s.vote()
	change(&next)
	if next == s.vote() {
		return
	}
	defer s.noteWriteTime(began)
	defer s.recordTurn.take()()
	if !s.journal.Started() {
		s.commit(func(c *contents) { c.vote = next })
		return
	}
	s.must(s.journal.SaveVote(next))
	s.locked(func() { s.visible.vote = next })
}

// Term returns the node's current term.
func (s *Store) Term() uint64 { return s.vote().Term }

// RaiseTerm makes the current term at least term.
func (s *Store) RaiseTerm(term uint64) {
	s.changeVote(func(v *journal.Vote) { v.Term = max(v.Term, term) })
}

// SetUint64 implements raft.StableStore. The term of a vote is written together with its candidate.
func (s *Store) SetUint64(key []byte, n uint64) error {
	switch string(key) {
	case keyTerm:
		s.changeVote(func(v *journal.Vote) { v.Term = n })
	case keyVoteTerm:
		s.locked(func() { s.nextVoteTerm = n })
	default:
		return errUnknownKey(key)
	}
	return nil
}

// GetUint64 implements raft.StableStore.
func (s *Store) GetUint64(key []byte) (uint64, error) {
	switch string(key) {
	case keyTerm:
		return s.vote().Term, nil
	case keyVoteTerm:
		return s.vote().VoteTerm, nil
	}
	return 0, errUnknownKey(key)
}

// Set implements raft.StableStore.
func (s *Store) Set(key, value []byte) error {
	if string(key) != keyVotedFor {
		return errUnknownKey(key)
	}
	term := read(s, func() uint64 { return s.nextVoteTerm })
	s.changeVote(func(v *journal.Vote) { v.VoteTerm, v.VotedFor = term, string(value) })
	return nil
}

// Get implements raft.StableStore.
func (s *Store) Get(key []byte) ([]byte, error) {
	if string(key) != keyVotedFor {
		return nil, errUnknownKey(key)
	}
	if votedFor := s.vote().VotedFor; votedFor != "" {
		return []byte(votedFor), nil
	}
	return nil, nil
}

func errUnknownKey(key []byte) error { return fmt.Errorf("the vote record has no place for %q", key) }
