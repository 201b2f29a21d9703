// Package latency keeps how long commands have taken: a [Histogram] of all the calls of one command,
// and a [Monitor] of the slowest call in each second.
package latency

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

// The first octave of a histogram is the times below 1,024 ns, and each further one ends at twice the
// previous one's end. Each is cut into equal buckets, so a time is known to within a sixteenth.
const (
	bucketBits       = 4
	bucketsPerOctave = 1 << bucketBits
	narrowestBits    = 6  // the first two octaves have buckets of 64 ns
	octaves          = 27 // the last ends at 68 s, and takes all longer times too
	buckets          = octaves * bucketsPerOctave
)

// A Histogram counts calls by how long each waited. It is safe for concurrent use.
type Histogram struct {
	// The two counters of a bucket are side by side, so that Add writes to one cache line.
	buckets [buckets]struct{ calls, spent atomic.Int64 }
}

// Add counts calls that each waited so long, and that stand for spent in the total time. That is less
// than the sum of their waits if they waited together.
func (h *Histogram) Add(calls int64, wait, spent time.Duration) {
	b := &h.buckets[bucketOf(wait)]
	b.calls.Add(calls)
	b.spent.Add(int64(spent))
}

func bucketOf(wait time.Duration) int {
	nanos := uint64(max(wait, 0))
	widthBits := max(bits.Len64(nanos)-1-bucketBits, narrowestBits)
	return min((widthBits-narrowestBits)*bucketsPerOctave+int(nanos>>widthBits), buckets-1)
}

// endOf returns the shortest time that is beyond a bucket.
func endOf(bucket int) time.Duration {
	widenings := max(bucket/bucketsPerOctave-1, 0)
	return time.Duration(bucket+1-widenings*bucketsPerOctave) << (narrowestBits + widenings)
}

// A Distribution is a copy of a Histogram.
type Distribution struct {
	Calls int64
	Spent time.Duration

	calls [buckets]int64
}

// Distribution copies the counts.
func (h *Histogram) Distribution() *Distribution {
	d := new(Distribution)
	for i := range buckets {
		d.calls[i] = h.buckets[i].calls.Load()
		d.Calls += d.calls[i]
		d.Spent += time.Duration(h.buckets[i].spent.Load())
	}
	return d
}

// Percentile returns a time within which so many percent of the calls were answered. There must be a call.
func (d *Distribution) Percentile(percent float64) time.Duration {
	wanted := min(max(int64(math.Ceil(percent*float64(d.Calls)/100)), 1), d.Calls)
	bucket := 0
	for seen := d.calls[0]; seen < wanted; seen += d.calls[bucket] {
		bucket++
	}
	return endOf(bucket)
}

// A Step says how many calls were answered within a time.
type Step struct {
	Within time.Duration
	Calls  int64
}

// Steps returns a Step for the end of each octave that has any calls, shortest first.
func (d *Distribution) Steps() (steps []Step) {
	var seen, reported int64
	for bucket, calls := range d.calls {
		seen += calls
		if (bucket+1)%bucketsPerOctave == 0 && seen > reported {
			steps, reported = append(steps, Step{endOf(bucket), seen}), seen
		}
	}
	return steps
}
