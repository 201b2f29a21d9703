package fsm

import (
	"encoding/hex"
	"maps"
	"strings"
	"sync"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/internal/executor"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/versions"
)

// ErrNewerRelease reports an entry or a snapshot that this release cannot read.
var ErrNewerRelease = versions.ErrNewerRelease

// A Machine is the replicated state. It is safe for concurrent use.
type Machine struct {
	mu sync.RWMutex
	state

	// These are no part of the state.
	self         BatchID // the node and boot of this process
	listsChanges bool
	recording    effects.Options
	reads        *ReadRecorder
}

// state is what a snapshot holds.
type state struct {
	index          uint64
	time           int64
	era            uint64
	clusterVersion versions.Version
	lastBatches    map[string]BatchID // the last applied batch of each member
	keys           *keyspace.Keyspace
	shared         *store.Shared
}

// New returns the state before the first entry: no data and no members.
func New() *Machine {
	empty := state{clusterVersion: versions.First, lastBatches: map[string]BatchID{}, keys: keyspace.New(), shared: store.NewShared()}
	return &Machine{state: empty, reads: newReadRecorder()}
}

// Fork returns an independent copy, at a cost that does not depend on the amount
// of data. It serves to stream a snapshot while writes go on, or to try an entry
// and throw the result away.
func (m *Machine) Fork() *Machine {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.fork()
}

func (m *Machine) fork() *Machine {
	fork := &Machine{state: m.state, reads: m.reads}
	fork.lastBatches, fork.keys, fork.shared = maps.Clone(m.lastBatches), m.keys.Fork(), m.shared.Fork()
	return fork
}

// SetSelf names the node and boot of this process, to whose clients the machine attributes changes, hits and misses.
func (m *Machine) SetSelf(self BatchID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.self = self
}

// ReportChanges makes Apply list its [events.Changes], or stops that. Once it has returned, every entry is
// either listed or visible to every read.
func (m *Machine) ReportChanges(on bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listsChanges = on
}

// SetMembers applies a change of membership at a log index. Only members' batches are applied, so the
// last batch of a node that leaves can be forgotten.
func (m *Machine) SetMembers(index uint64, nodes []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if index <= m.index {
		return
	}
	last := make(map[string]BatchID, len(nodes))
	for _, node := range nodes {
		node = strings.Clone(node)
		last[node] = BatchID{Node: node, Boot: m.lastBatches[node].Boot, Seq: m.lastBatches[node].Seq}
	}
	for node := range m.lastBatches {
		if _, stays := last[node]; !stays {
			m.keys.DropWatches(node)
		}
	}
	m.index, m.lastBatches = index, last
}

// Progress is how far a machine has come.
type Progress struct {
	Index uint64 // of the last entry or change of membership
	Time  int64  // state time, in Unix milliseconds
	// Era counts the rewinds. Times of different eras do not compare.
	Era            uint64
	ClusterVersion versions.Version
	Bytes          int64  // what the data counts for against maxmemory
	Held           int    // expiries that wait for room in their feeds
	InOutboxes     int    // expiries that wait to be taken to feeds in other shards
	Expired        uint64 // how many keys and elements have been deleted for their deadlines
	Evicted        uint64 // how many keys have been deleted for maxmemory
	// Memory is the settings in force, and LeaderFlags are the latest leader's. Both need [versions.Eviction].
	Memory      eviction.Settings
	LeaderFlags eviction.Flags
	// Following is set while the cluster follows a source. Nothing is then evicted, and there is no NextDeadline.
	Following bool
	// NextDeadline is the earliest deadline of any key or element, in Unix
	// milliseconds, if HasDeadline. The item is overdue from the next millisecond on.
	NextDeadline int64
	HasDeadline  bool
	// Shard is nil unless the cluster is a shard.
	Shard *shard.State
}

// Overdue reports whether anything awaits deletion at now.
func (p Progress) Overdue(now int64) bool { return p.HasDeadline && p.NextDeadline < now }

// MemorySettings returns the settings in force. A cluster without [versions.Eviction] does not record the leader's flag,
// so the caller's own maxmemory stands in for that.
func (p Progress) MemorySettings(ownMaxMemory int64) eviction.Settings {
	settings := p.Memory
	if !p.ClusterVersion.Has(versions.Eviction) {
		settings = eviction.Defaults()
		settings.MaxMemory = ownMaxMemory
	}
	return settings
}

// Progress returns how far the machine has come.
func (m *Machine) Progress() Progress {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.progress()
}

// dataSize returns what maxmemory limits.
func (s *state) dataSize() int64 { return int64(s.keys.Bytes() + s.shared.Held.Bytes()) }

func (s *state) progress() Progress {
	p := Progress{Index: s.index, Time: s.time, Era: s.era, ClusterVersion: s.clusterVersion, Bytes: s.dataSize()}
	p.Held, p.InOutboxes = s.shared.CountHeld()
	p.Evicted, p.Memory, p.LeaderFlags = s.shared.Evicted, s.shared.Memory.Settings, s.shared.Memory.Flags()
	p.Expired = s.keys.Expired().Keys + s.keys.Expired().Elements
	p.Following, p.Shard = s.shared.Following.IsOn(), s.shared.Shard
	if next := s.keys.NextDeadline(); next != keyspace.Never && !p.Following {
		p.NextDeadline, p.HasDeadline = next.Millis(), true
	}
	return p
}

// Users returns the users.
func (m *Machine) Users() *acl.Users {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.shared.Users
}

// CanRelease reports whether an entry with a [Budget] would pass held expiries to their feed, under that maxmemory.
func (m *Machine) CanRelease(maxMemory int64) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	x := executor.New(m.keys.Read(m.time, m.time), m.shared)
	x.MaxMemory, x.ClusterVersion = maxMemory, m.clusterVersion
	return x.CanRelease()
}

// Digest identifies the keys, values and deadlines that the machine holds, overdue
// or not, in 40 hex digits. They are all zeros if it holds none. Writes go on
// while it is computed.
func (m *Machine) Digest() string {
	digest := m.Fork().keys.Digest()
	return hex.EncodeToString(digest[:])
}
