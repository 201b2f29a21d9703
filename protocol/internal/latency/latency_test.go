package latency

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestBucketsAdjoin(t *testing.T) {
	for bucket := range buckets - 1 {
		if end := endOf(bucket); bucketOf(end-1) != bucket || bucketOf(end) != bucket+1 {
			t.Fatalf("bucket %d ends at %v, between buckets %d and %d", bucket, end, bucketOf(end-1), bucketOf(end))
		}
	}
	if bucketOf(-1) != 0 || bucketOf(math.MaxInt64) != buckets-1 {
		t.Error("a time beyond the range is not in the nearest bucket")
	}
}

func TestPercentilesAreWithinASixteenth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var h Histogram
	waits := make([]time.Duration, 1000)
	for i := range waits {
		waits[i] = time.Duration(1024 * math.Pow(2, 25*random.Float64()))
		h.Add(1, waits[i], time.Second)
	}
	slices.Sort(waits)
	d := h.Distribution()
	if d.Calls != 1000 || d.Spent != 1000*time.Second {
		t.Errorf("%d calls took %v", d.Calls, d.Spent)
	}
	for percent, rank := range map[float64]int{0: 1, 50: 500, 99: 990, 99.9: 999, 100: 1000} {
		if got, want := d.Percentile(percent), waits[rank-1]; got <= want || got > want+want/16 {
			t.Errorf("p%v is %v, want just above %v", percent, got, want)
		}
	}
}

func TestStepsAreCumulative(t *testing.T) {
	var h Histogram
	h.Add(2, 1023, 0)
	h.Add(3, 5000, 0)
	h.Add(1, 8191, 0)
	if got, want := h.Distribution().Steps(), []Step{{1024, 2}, {8192, 6}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAMonitorKeepsTheLongestOfEachRecentSecond(t *testing.T) {
	var m Monitor
	m.Add("a", time.Unix(0, 0), time.Second)
	for second := range int64(MaxSpikes) {
		for _, took := range []time.Duration{5 * time.Millisecond, 9 * time.Millisecond, 7 * time.Millisecond} {
			m.Add("a", time.Unix(1+second, 0), took)
		}
	}
	m.Add("b", time.Unix(0, 0), time.Second)
	a := m.Events()[0]
	if len(a.Spikes) != MaxSpikes || a.Spikes[0] != (Spike{1, 9}) || a.Latest() != (Spike{MaxSpikes, 9}) || a.Longest != 1000 {
		t.Errorf("got %+v", a)
	}
	if m.Reset([]string{"b", "c", "b"}) != 1 || m.Reset(nil) != 1 || m.Events() != nil {
		t.Errorf("after a reset: %v", m.Events())
	}
}
