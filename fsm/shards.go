package fsm

import (
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/feed"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/steps"
	"github.com/tenuredb/tenure/fsm/shard"
)

// A shard's node makes its steps from what the methods in this file tell of the state.

// Shard returns the state of the shard, or nil if the cluster has no shards.
func (m *Machine) Shard() *shard.State {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.shared.Shard
}

// CheckJoinable returns why a cluster without shards cannot be added to a sharded one, or nil.
func (m *Machine) CheckJoinable() error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return steps.CheckJoinable(m.keys, m.shared)
}

// Adoption returns the step that brings another shard up to date with this one, which must be the first. It lacks the field To.
func (m *Machine) Adoption() shard.Adopt {
	m.mu.RLock()
	s, common, version := m.shared.Shard, m.shared.Common(), m.clusterVersion
	m.mu.RUnlock()
	return shard.Adopt{Cluster: s.Cluster, Roster: s.Roster, Map: s.Map, Common: common.Encode(version)}
}

// Ledger returns the numbers of the shard's outboxes and feeds.
func (m *Machine) Ledger() shard.Ledger {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.shared.Ledger
}

// One delivery has up to so many expiries, or about so many bytes.
const deliveryItems, deliveryBytes = 2048, 256 << 10

// Delivery returns the step that takes the oldest expiries of an outbox to their feed. It reports false if the outbox is empty.
func (m *Machine) Delivery(key string) (shard.Deliver, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	id, held := feed.ID{Key: key}, &m.shared.Held
	if !held.Has(id) {
		return shard.Deliver{}, false
	}
	return shard.Deliver{
		From: m.shared.Shard.Self, Feed: key, First: m.shared.Ledger.Removed(key) + 1,
		Expiries: held.Oldest(id, deliveryItems, deliveryBytes), Backlog: uint64(held.Count(id)),
	}, true
}

// MovingKeys are the keys of a move from this shard, as they were at one moment, with what else belongs to their
// slots. The zero MovingKeys has none.
type MovingKeys struct {
	Shard     *shard.State
	LastToken int64
	Receipts  []shard.Receipt

	keys *keyspace.Keyspace
}

// MovingKeys returns a copy of them, at a cost that does not depend on the amount of data.
func (m *Machine) MovingKeys() MovingKeys {
	fork := m.Fork()
	s := fork.shared.Shard
	staying := func(r shard.Receipt) bool { return s.Outgoing == nil || !s.Outgoing.Slots.HasKey(r.Feed) }
	return MovingKeys{s, fork.shared.LastToken, slices.DeleteFunc(slices.Clone(fork.shared.Ledger.Receipts), staying), fork.keys.Moving()}
}

// ChangesSince yields the batches for [shard.Load] that turn an earlier copy into this one.
func (k MovingKeys) ChangesSince(earlier MovingKeys) iter.Seq[string] {
	if earlier.keys == nil {
		earlier.keys = keyspace.New()
	}
	return k.keys.EncodeChanges(earlier.keys)
}
