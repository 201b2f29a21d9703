package protocol

import (
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm"
)

// A counter is a field of INFO stats that rises, until CONFIG RESETSTAT.
type counter struct {
	name  string
	value int64
}

// counters returns the counters as they would be without CONFIG RESETSTAT. data is the node's Stats.
func (s *Server) counters(data fsm.Stats) []counter {
	connections, traffic, lookups := s.clients.count(), s.clients.traffic(), s.node.Lookups()
	counters := []counter{
		{"total_connections_received", connections.accepted},
		{"total_commands_processed", traffic.Commands},
		{"total_net_input_bytes", traffic.BytesIn},
		{"total_net_output_bytes", traffic.BytesOut},
		{"total_reads_processed", traffic.Reads},
		{"total_writes_processed", traffic.Writes},
		{"rejected_connections", connections.rejected},
		{"expired_subkeys", int64(data.Expired.Elements)},
		{"expired_keys", int64(data.Expired.Keys)},
		{"evicted_keys", int64(data.Evicted)},
		{"keyspace_hits", int64(lookups.Hits)},
		{"keyspace_misses", int64(lookups.Misses)},
		{"evicted_clients", s.stats.evicted.Load()},
		{"client_output_buffer_limit_disconnections", s.overflows()},
	}
	var lostLines uint64
	if s.cfg.DroppedLogLines != nil {
		lostLines = s.cfg.DroppedLogLines()
	}
	counters = append(counters, counter{"log_lines_dropped", int64(lostLines)})
	for _, d := range denialReasons {
		counters = append(counters, counter{"acl_access_denied_" + d.field, s.users.denials.total(d.reason)})
	}
	return counters
}

// resetStats serves CONFIG RESETSTAT.
func (s *Server) resetStats() {
	s.stats.baseline.set(s.counters(s.node.Stats()))
	s.stats.usage.reset()
	s.stats.errors.Reset()
	s.stats.slowlog.resetTotals()
}

// A baseline is the counters at the latest CONFIG RESETSTAT. INFO subtracts it, so that their owners
// need not know of resets. It is safe for concurrent use.
type baseline struct {
	values atomic.Pointer[map[string]int64] // nil before the first
}

func (b *baseline) set(counters []counter) {
	values := map[string]int64{}
	for _, c := range counters {
		values[c.name] = c.value
	}
	b.values.Store(&values)
}

// since returns by how much a counter has risen. Those of the data can fall, as at a restore.
func (b *baseline) since(c counter) int64 {
	values := b.values.Load()
	if values == nil {
		return c.value
	}
	return max(c.value-(*values)[c.name], 0)
}
