package fsm

import (
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

type (
	// A KeyHash tells another node which key was used.
	KeyHash = keyspace.KeyHash
	// Lookups counts the keys that reads have found, and those that they have not.
	Lookups = keyspace.Lookups
)

// HashKey returns the KeyHash of a key.
func HashKey(db int, key string) KeyHash { return keyspace.HashKey(db, key) }

// MaxUnsharedUses bounds the uses that wait to be sent to the other nodes. Any more are dropped.
const MaxUnsharedUses = 1 << 17

// A ReadRecorder has what a node knows of its reads, beyond the record of use in each key. It is no part of the state, and
// a machine shares it with its forks. It is safe for concurrent use.
type ReadRecorder struct {
	hits, misses atomic.Uint64
	// Unshared has a value when there are uses to take.
	Unshared chan struct{}

	mu       sync.Mutex
	unshared []KeyHash
}

func newReadRecorder() *ReadRecorder { return &ReadRecorder{Unshared: make(chan struct{}, 1)} }

// Count adds to the node's hits and misses.
func (r *ReadRecorder) Count(more Lookups) {
	if more.Hits > 0 {
		r.hits.Add(more.Hits)
	}
	if more.Misses > 0 {
		r.misses.Add(more.Misses)
	}
}

// Lookups returns the node's hits and misses.
func (r *ReadRecorder) Lookups() Lookups {
	return Lookups{Hits: r.hits.Load(), Misses: r.misses.Load()}
}

func (r *ReadRecorder) share(keys []KeyHash) {
	if len(keys) == 0 {
		return
	}
	r.mu.Lock()
	r.unshared = append(r.unshared, keys[:min(len(keys), MaxUnsharedUses-len(r.unshared))]...)
	r.mu.Unlock()
	select {
	case r.Unshared <- struct{}{}:
	default:
	}
}

// TakeUnshared returns the keys that reads outside the log have used since the last call. There are none unless the
// eviction policy goes by reads.
func (r *ReadRecorder) TakeUnshared() (keys []KeyHash) {
	r.mu.Lock()
	defer r.mu.Unlock()
	keys, r.unshared = r.unshared, nil
	return keys
}

// Reads returns the machine's ReadRecorder.
func (m *Machine) Reads() *ReadRecorder { return m.reads }

// usesAtOnce is how many keys the methods below look up before they let a write in.
const usesAtOnce = 1024

// visitUses calls visit for each of n keys, in steps.
func (m *Machine) visitUses(n int, now int64, visit func(tx *keyspace.Tx, i int)) {
	for first := 0; first < n; first += usesAtOnce {
		m.mu.RLock()
		tx := m.keys.Read(m.time, now)
		tx.RecordUsesBy(&m.shared.Memory.Settings)
		for i := first; i < min(n, first+usesAtOnce); i++ {
			visit(tx, i)
		}
		m.mu.RUnlock()
	}
}

// RecordUses records that another node's reads have used some keys. Its random choices follow from seed.
func (m *Machine) RecordUses(keys []KeyHash, now int64, seed uint64) {
	m.visitUses(len(keys), now, func(tx *keyspace.Tx, i int) { tx.RecordSharedUse(keys[i], seed+uint64(i)) })
}

// KnownUses returns this node's record of the use of each key, or zero if it has none.
func (m *Machine) KnownUses(keys []KeyHash) []eviction.Use {
	uses := make([]eviction.Use, len(keys))
	m.visitUses(len(keys), 0, func(tx *keyspace.Tx, i int) { uses[i] = tx.KnownUse(keys[i]) })
	return uses
}

// MergeUses takes those of another node's KnownUses that are more recent than this node's.
func (m *Machine) MergeUses(keys []KeyHash, uses []eviction.Use, now int64) {
	m.visitUses(min(len(keys), len(uses)), now, func(tx *keyspace.Tx, i int) { tx.MergeUse(keys[i], uses[i]) })
}
