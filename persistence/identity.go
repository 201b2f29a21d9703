package persistence

import (
	"crypto/rand"
	"slices"
	"strings"
)

// The versions of the data directory's layout.
const (
	plainFormat = 1 // all entries are in bbolt
	format      = 2 // the largest have files of their own
)

// Identity says whose data directory this is. It is stored in the log's file, so
// a node cannot lose its log and keep its identity.
type Identity struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	// Incarnation is drawn when the directory is created. To Raft, a node with an
	// erased disk is a stranger: it must not vote as if it still held its log.
	Incarnation string `json:"incarnation"`
	// Cluster is empty until the node has formed a cluster or been called into one.
	Cluster string `json:"cluster"`
	// Boot counts the times that the directory has been opened.
	Boot uint64 `json:"boot"`
	// Addrs are the latest peer addresses at which the directory has run.
	Addrs []string `json:"addrs,omitempty"`
}

func (Identity) key() string { return "identity" }

// NewID returns 60 random bits, as text. Incarnations and clusters are named so.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// Identity returns the node's identity.
func (s *Store) Identity() Identity { return *s.identity.Load() }

// SetCluster records the cluster that the node belongs to.
func (s *Store) SetCluster(cluster string) {
	s.changeIdentity(func(id *Identity) { id.Cluster = cluster })
}

// maxAddrs bounds [Identity.Addrs].
const maxAddrs = 16

// NoteAddr records that the directory runs, or has run, at a peer address.
func (s *Store) NoteAddr(addr string) {
	if !slices.Contains(s.Identity().Addrs, addr) {
		s.changeIdentity(func(id *Identity) {
			id.Addrs = slices.Concat(id.Addrs[max(0, len(id.Addrs)+1-maxAddrs):], []string{addr})
		})
	}
}

// AllowEntryFiles raises the directory to the format in which the largest entries have files
// of their own. Older releases refuse that, so it must wait until there is no way back to them.
func (s *Store) AllowEntryFiles() {
	if !s.hasEntryFiles() {
		s.changeIdentity(func(id *Identity) { id.Format = format })
	}
}

func (s *Store) hasEntryFiles() bool { return s.identity.Load().Format > plainFormat }

func (s *Store) changeIdentity(change func(*Identity)) {
	s.records.Lock()
	defer s.records.Unlock()
	id := s.Identity()
	change(&id)
	s.mustWrite(writeRecord(s, id))
	s.identity.Store(&id)
}

// boot counts a start, and gives a new directory its identity. That is written
// last, so a directory that has one is complete.
func (s *Store) boot(name string) error {
	id := Identity{Format: plainFormat, Name: name, Incarnation: NewID()}
	if stored := s.identity.Load(); stored != nil {
		id = *stored
	} else {
		s.vote.Store(&vote{})
		if err := writeRecord(s, vote{}); err != nil {
			return err
		}
	}
	id.Boot++
	s.identity.Store(&id)
	return writeRecord(s, id)
}
