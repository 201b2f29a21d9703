package store

import (
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/versions"
)

// SetMemory changes the settings about memory.
func (tx *Tx) SetMemory(c eviction.Config) {
	if !tx.ClusterVersion.Has(versions.Eviction) {
		return
	}
	switch was := &tx.Shared.Memory; {
	case !c.Evicts() || tx.Shared.Following.IsOn():
		tx.Headroom = 0
	case c.MaxMemory != was.MaxMemory || c.Policy != was.Policy: // the leader has yet to look for keys to evict under these
		tx.Headroom = max(tx.dataSize()-c.MaxMemory, 0) + MemoryLeeway
	}
	tx.Shared.Memory, tx.MaxMemory = c, c.Limit()
}

// A Victim is a key that the leader has chosen to evict.
type Victim struct {
	DB  int
	Key string
}

// Evict deletes victims, in their order, for as long as the data is past maxmemory. It passes over those that have
// gained protection since the leader chose them.
func (tx *Tx) Evict(victims []Victim) {
	tx.Headroom, tx.Journal.Author = 0, 0
	tx.AllowWrites(true)
	for i, v := range victims {
		if tx.Excess() <= 0 || tx.Shared.Following.IsOn() {
			return
		}
		tx.Select(v.DB)
		if i%keyspace.PrefetchWidth == 0 {
			tx.prefetchVictims(victims[i:min(len(victims), i+keyspace.PrefetchWidth)])
		}
		if tx.IsEvictable(v.Key) {
			tx.Delete(v.Key)
			tx.Shared.Evicted++
			tx.Journal.Evicted(v.DB, v.Key)
			tx.EnforcePolicies()
		}
	}
}

// prefetchVictims speeds up the lookups of those that are in the selected database.
func (tx *Tx) prefetchVictims(victims []Victim) {
	keys := make([]string, 0, keyspace.PrefetchWidth)
	for _, v := range victims {
		if v.DB == tx.Selected() {
			keys = append(keys, v.Key)
		}
	}
	tx.Prefetch(keys)
}

// IsEvictable reports whether a key of the selected database exists, and may be evicted.
func (tx *Tx) IsEvictable(key string) bool {
	policy := tx.Shared.Memory.Policy
	return policy != eviction.NoEviction && !tx.Policies().Spares(key) && tx.IsCandidate(key, policy)
}
