package web

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// RequestDurations is a histogram of how long pipelines wait for the cluster, with one series for
// reads and one for writes.
type RequestDurations struct {
	*prometheus.HistogramVec
	reads, writes prometheus.Observer // looked up once, because every pipeline is observed
}

// durationBuckets go from 125 µs to 8 s.
var durationBuckets = prometheus.ExponentialBuckets(125e-6, 2, 17)

// NewRequestDurations returns an empty histogram.
func NewRequestDurations() RequestDurations {
	vec := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "tenure_request_duration_seconds",
		Help:    "Measures how long each pipeline of commands waited for the cluster, by whether it read or wrote.",
		Buckets: durationBuckets,
	}, []string{"kind"})
	return RequestDurations{vec, vec.WithLabelValues("read"), vec.WithLabelValues("write")}
}

// Observe records one pipeline's wait. It is meant for [protocol.Config.OnRoundTrip].
func (d RequestDurations) Observe(wrote bool, took time.Duration) {
	if wrote {
		d.writes.Observe(took.Seconds())
	} else {
		d.reads.Observe(took.Seconds())
	}
}

// SyncDurations is a histogram of how long the disk takes to store an append to the Raft log.
type SyncDurations struct{ prometheus.Histogram }

// NewSyncDurations returns an empty histogram.
func NewSyncDurations() SyncDurations {
	return SyncDurations{prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "tenure_log_sync_duration_seconds",
		Help:    "Measures how long each append to this node's Raft log took to be written and synced.",
		Buckets: durationBuckets,
	})}
}

// Observe records one append. It is meant for [raftnode.Config.OnSync].
func (d SyncDurations) Observe(took time.Duration) { d.Histogram.Observe(took.Seconds()) }
