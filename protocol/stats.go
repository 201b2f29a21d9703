package protocol

import (
	"context"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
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

	// These are kept by sample.
	commandsPerSecond atomic.Int64
	peakMemory        atomic.Uint64
}

// sample updates the rate of commands and the peak of memory once a second, until ctx ends.
func (s *stats) sample(ctx context.Context, clients *registry) {
	var before int64
	for notify.Sleep(ctx, time.Second) {
		commands := clients.traffic().Commands
		used, _ := readMemory()
		s.commandsPerSecond.Store(commands - before)
		s.peakMemory.Store(max(used, s.peakMemory.Load()))
		before = commands
	}
}

// readMemory returns two sizes in bytes. used is the heap's objects, with garbage that has not yet
// been collected. resident is all that the runtime has taken from the system and not given back.
func readMemory() (used, resident uint64) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	return samples[0].Value.Uint64(), samples[1].Value.Uint64() - samples[2].Value.Uint64()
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
	r.stats.usage.countAll(calls, replies, took/time.Duration(len(calls)))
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
		cause := max(0, slices.IndexFunc(calls, func(call command.Call) bool { return !call.Spec.Is(command.Fast) }))
		r.stats.slowlog.add(calls[cause], took, r.socket.RemoteAddr().String(), r.settings.name)
	}
}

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
