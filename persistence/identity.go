package persistence

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// The versions of the data directory's layout.
const (
	formatPlain      = 1 // all entries are in raft.db
	formatEntryFiles = 2 // the largest entries have files of their own
	formatJournal    = 3 // the latest entries and the vote are in the journal
)

// Identity says which node a data directory belongs to. It is stored in the same file as the log,
// so a node cannot lose its log and keep its identity.
type Identity struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	// Incarnation is chosen at random when the directory is created. It makes a node whose disk was
	// erased a new server to Raft, so that the node cannot vote as if it still held its log.
	Incarnation string `json:"incarnation"`
	// Cluster is the cluster's ID. It is empty until the node has formed a cluster or been added to one.
	Cluster string `json:"cluster"`
	// Boot counts the times that the directory has been opened.
	Boot uint64 `json:"boot"`
	// Addrs are the latest peer addresses at which a node has run with this directory.
	Addrs []string `json:"addrs,omitempty"`
}

func (Identity) key() string { return "identity" }

// NewID returns 60 random bits as text, for use as an incarnation or a cluster ID.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// An identityStore keeps the Identity in raft.db, with a copy in memory.
type identityStore struct {
	dir     dataDir
	records recordWriter
	current atomic.Pointer[Identity]
	mu      sync.Mutex // orders changes
}

// Identity returns the node's identity.
func (s *identityStore) Identity() Identity { return *s.current.Load() }

// SetCluster records the cluster that the node belongs to.
func (s *identityStore) SetCluster(cluster string) {
	s.changeIdentity(func(id *Identity) { id.Cluster = cluster })
}

// maxAddrs bounds [Identity.Addrs].
const maxAddrs = 16

// NoteAddr adds a peer address to [Identity.Addrs], dropping the oldest if there are too many.
func (s *identityStore) NoteAddr(addr string) {
	if !slices.Contains(s.Identity().Addrs, addr) {
		s.changeIdentity(func(id *Identity) {
			id.Addrs = slices.Concat(id.Addrs[max(0, len(id.Addrs)+1-maxAddrs):], []string{addr})
		})
	}
}

// AllowEntryFiles upgrades the directory to the format in which the largest entries have files of
// their own. Older releases refuse that format, so call it only once a downgrade is ruled out.
func (s *identityStore) AllowEntryFiles() {
	if !s.allowsEntryFiles() {
		s.changeIdentity(func(id *Identity) { id.Format = formatEntryFiles })
	}
}

func (s *identityStore) allowsEntryFiles() bool { return s.current.Load().Format > formatPlain }

func (s *identityStore) changeIdentity(change func(*Identity)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.Identity()
	change(&id)
	s.dir.mustWrite(s.records.write(id))
	s.current.Store(&id)
}
