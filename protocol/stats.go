package protocol

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
	"github.com/tenuredb/tenure/protocol/internal/latency"
	"github.com/tenuredb/tenure/protocol/internal/resp"
)

// stats is what a server counts for INFO and the metrics. It is safe for concurrent use.
type stats struct {
	started     time.Time
	runID       string
	usage       usage
	slowlog     *slowlog
	onRoundTrip func(wrote bool, took time.Duration) // may be nil

	evicted     atomic.Int64 // clients
	unavailable atomic.Int64 // round trips that ended in CLUSTERDOWN or UNCERTAIN

	errors      resp.ErrorCounts
	spikes      latency.Monitor
	percentiles percentiles
	peakMemory  memoryPeak
	baseline    baseline
}

// A recorder enters one connection's calls in the server's stats.
type recorder struct {
	stats *stats
	// These name the client in the slow log.
	socket   *clientio.Socket
	settings *settings
}

// record counts calls that were answered together, and shares the time out among them.
func (r *recorder) record(calls []command.Call, replies []reply.Value, took time.Duration) {
	r.stats.usage.countAll(calls, replies, took)
	for i, call := range calls {
		r.stats.usage.countGuards(call, replies[i])
		if call.IsTransaction() {
			for j, value := range replies[i].Items {
				r.stats.usage.count(call.Body.Calls[j].Spec, value)
				r.stats.usage.countGuards(call.Body.Calls[j], value)
			}
		}
	}
	if r.stats.slowlog.isSlow(took) {
		// One entry stands for all the calls. The first that is not Fast is the likeliest cause.
		cause := max(0, slices.IndexFunc(calls, mayBeCostly))
		r.stats.slowlog.add(calls[cause], took, r.socket.RemoteAddr().String(), r.settings.name)
	}
	if r.stats.spikes.IsSpike(took) {
		event := fastCommandEvent
		if slices.ContainsFunc(calls, mayBeCostly) {
			event = commandEvent
		}
		r.stats.spikes.Add(event, time.Now(), took)
	}
}

func mayBeCostly(call command.Call) bool { return !call.Spec.Is(command.Fast) }

// recordRoundTrip is record for calls that went through the cluster.
func (r *recorder) recordRoundTrip(calls []command.Call, replies []reply.Value, took time.Duration) {
	r.record(calls, replies, took)
	if r.stats.onRoundTrip != nil {
		wrote := slices.ContainsFunc(calls, command.Call.IsLogged)
		r.stats.onRoundTrip(wrote, took)
	}
	code := replies[len(replies)-1].Code()
	if code == reply.ClusterDown || code == reply.Uncertain {
		r.stats.unavailable.Add(1)
	}
}
