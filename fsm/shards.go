package fsm

import "github.com/tenuredb/tenure/fsm/shard"

// Shard returns the state of the shard, or nil if the cluster has no shards.
func (m *Machine) Shard() *shard.State {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.shared.Shard
}
