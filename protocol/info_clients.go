package protocol

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/protocol/internal/catalog"
)

// These sections of INFO count this node's clients and their commands.

func (r *report) clientsSection() {
	s := r.server
	largest, watching := s.sampler.latest.Load().recentLargest(), 0
	s.clients.eachOpen(func(c *client) {
		p, _ := c.inspect()
		watching += bit(p.watched > 0)
	})
	r.field("connected_clients", s.clients.count().clients)
	r.field("maxclients", s.clients.limits.count.Load())
	r.field("client_recent_max_input_buffer", largest.input)
	r.field("client_recent_max_output_buffer", largest.output)
	r.field("blocked_clients", int64(r.node.BlockedClients())+s.pauser.waiting.Load())
	r.field("tracking_clients", s.invalidator.table.Stats().Clients)
	r.field("pubsub_clients", s.broker.hub.Stats().Subscribers)
	r.field("watching_clients", watching)

	actions, left := "none", time.Duration(0)
	if p := s.pauser.current.Load(); p != nil {
		actions, left = "write", max(time.Until(p.until), 0)
		if p.all {
			actions = "all"
		}
	}
	r.field("paused_actions", actions)
	r.field("paused_timeout_milliseconds", left.Milliseconds())
}

func (r *report) statsSection() {
	s, data := r.server, r.stats()
	for _, c := range s.counters(data) {
		r.field(c.name, s.stats.baseline.since(c))
	}
	_, errors := s.stats.errors.Counts()
	r.field("total_error_replies", errors)
	slow := s.stats.slowlog.totals()
	r.field("slowlog_commands_count", slow.count)
	r.field("slowlog_commands_time_ms_max", fmt.Sprintf("%.2f", slow.longest.Seconds()*1000))
	r.field("slowlog_commands_time_ms_sum", fmt.Sprintf("%.2f", slow.sum.Seconds()*1000))

	rates := s.sampler.latest.Load()
	r.field("instantaneous_ops_per_sec", int64(math.Round(rates.commands)))
	r.field("instantaneous_input_kbps", fmt.Sprintf("%.2f", rates.bytesIn/1024))
	r.field("instantaneous_output_kbps", fmt.Sprintf("%.2f", rates.bytesOut/1024))

	overdue := 0
	for _, db := range data.Databases {
		overdue += db.Overdue
	}
	r.field("feed_held_expiries", data.HeldExpiries)
	r.field("overdue_keys", overdue)
	r.field("expiry_lag_ms", data.Lateness)
	hub := s.broker.hub.Stats()
	r.field("pubsub_channels", hub.Channels)
	r.field("pubsub_patterns", hub.Patterns)
	r.field("pubsubshard_channels", hub.ShardChannels)
	tracked := s.invalidator.table.Stats()
	r.field("tracking_total_keys", tracked.Keys)
	r.field("tracking_total_items", tracked.Items)
	r.field("tracking_total_prefixes", tracked.Prefixes)
}

func (r *report) commandsSection() {
	for _, u := range r.server.stats.usage.all() {
		micros := u.Time.Microseconds()
		r.field("cmdstat_"+u.Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			u.Calls, micros, float64(micros)/float64(max(u.Calls, 1)), u.Rejected, u.Failed))
	}
}

func (r *report) errorsSection() {
	counts, _ := r.server.stats.errors.Counts()
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		r.field("errorstat_"+code, fmt.Sprintf("count=%d", counts[code]))
	}
}

func (r *report) latencySection() {
	percents := r.server.stats.percentiles.load()
	if len(percents) == 0 {
		return
	}
	for spec, waits := range r.server.stats.usage.waits(catalog.Rows()) {
		var shown []string
		for _, percent := range percents {
			shown = append(shown, fmt.Sprintf("p%s=%.3f", formatPercentile(percent), waits.Percentile(percent).Seconds()*1e6))
		}
		r.field("latency_percentiles_usec_"+spec.Name, strings.Join(shown, ","))
	}
}
