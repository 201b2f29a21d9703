package fsm

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/executor"
	"github.com/tenuredb/tenure/fsm/internal/feed"
	"github.com/tenuredb/tenure/fsm/internal/following"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// Stats counts the data.
type Stats struct {
	Databases [command.Databases]keyspace.DatabaseStats
	Expired   keyspace.Expired
	Evicted   uint64 // keys
	Bytes     int64
	// HeldExpiries counts the expiries that wait for room in their feeds, and OutboxExpiries those that wait to be
	// taken to feeds in other shards. HeldBytes is the part of Bytes that both take.
	HeldExpiries, OutboxExpiries, HeldBytes int
	// UnfitExpiries is the part of HeldExpiries whose feed's key holds another type, or a stream that has used up its IDs.
	// UnfitFeed is one of those keys.
	UnfitExpiries int
	UnfitFeed     string
	// MovingKeys and MovingBytes count what a move of slots has gathered or staged, or has yet to merge.
	MovingKeys, MovingBytes int
	// Lateness is how many milliseconds ago the oldest overdue item fell due.
	Lateness int64
	// Import describes following mode. While that is on, nothing counts as late.
	Import following.Summary
}

// Stats counts the data as it stands at now, or at state time if that is later.
func (m *Machine) Stats(now int64) Stats {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.stats(now)
}

// TryStats is Stats, but reports false rather than wait for an entry to be applied.
func (m *Machine) TryStats(now int64) (Stats, bool) {
	if !m.mu.TryRLock() {
		return Stats{}, false
	}
	defer m.mu.RUnlock()
	return m.stats(now), true
}

func (m *Machine) stats(now int64) Stats {
	stats := Stats{Expired: m.keys.Expired(), Bytes: m.dataSize(), HeldBytes: m.shared.Held.Bytes()}
	stats.HeldExpiries, stats.OutboxExpiries = m.shared.CountHeld()
	for _, id := range m.unfitFeeds() {
		stats.UnfitExpiries, stats.UnfitFeed = stats.UnfitExpiries+m.shared.Held.Count(id), id.Key
	}
	stats.Evicted, stats.Import = m.shared.Evicted, m.shared.Following.Summary()
	stats.MovingKeys, stats.MovingBytes = m.keys.CountMoving()
	if next := m.keys.NextDeadline(); next.Passed(now) && !m.shared.Following.IsOn() {
		stats.Lateness = now - next.Millis()
	}
	for db := range stats.Databases {
		stats.Databases[db] = m.keys.DatabaseStats(db, max(now, m.time))
	}
	return stats
}

func (m *Machine) unfitFeeds() []feed.ID {
	if m.shared.Held.Len() == 0 {
		return nil
	}
	x := executor.New(m.keys.Read(m.time, m.time), m.shared)
	x.ClusterVersion = m.clusterVersion
	return x.UnfitFeeds()
}
