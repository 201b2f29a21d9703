package protocol

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

const (
	sampleInterval = time.Second
	// recentSamples is for how many samples a client's large buffer counts as recent.
	recentSamples = 8
)

// A sample is what INFO shows of the latest seconds.
type sample struct {
	// These are per second, since the sample before.
	commands, bytesIn, bytesOut float64
	// largest are the largest buffers of any client at each recent sample, newest first.
	largest [recentSamples]largestBuffers

	taken   time.Time
	traffic clientio.Traffic
}

type largestBuffers struct{ input, output int64 }

func (b largestBuffers) with(other largestBuffers) largestBuffers {
	return largestBuffers{max(b.input, other.input), max(b.output, other.output)}
}

// recentLargest returns the largest buffers in all the recent samples.
func (s *sample) recentLargest() (all largestBuffers) {
	for _, b := range s.largest {
		all = all.with(b)
	}
	return all
}

// A sampler looks at the connections and the memory once a second, which spares each command any work
// for rates and peaks. Any goroutine may load the latest sample.
type sampler struct {
	clients *registry
	peak    *memoryPeak
	latest  atomic.Pointer[sample]
}

func newSampler(clients *registry, peak *memoryPeak) *sampler {
	s := &sampler{clients: clients, peak: peak}
	s.latest.Store(&sample{taken: time.Now()})
	return s
}

// run takes samples until ctx ends.
func (s *sampler) run(ctx context.Context) {
	for notify.Sleep(ctx, sampleInterval) {
		s.take(time.Now())
	}
}

func (s *sampler) take(now time.Time) {
	s.peak.observe(readMemory())
	before := s.latest.Load()
	next := &sample{taken: now, traffic: s.clients.traffic()}
	added, seconds := next.traffic.Minus(before.traffic), now.Sub(before.taken).Seconds()
	next.commands, next.bytesIn, next.bytesOut = float64(added.Commands)/seconds, float64(added.BytesIn)/seconds, float64(added.BytesOut)/seconds
	copy(next.largest[1:], before.largest[:])
	s.clients.eachOpen(func(c *client) {
		buffers := c.socket.Buffers()
		next.largest[0] = next.largest[0].with(largestBuffers{buffers.Input(), buffers.Output()})
	})
	s.latest.Store(next)
}
