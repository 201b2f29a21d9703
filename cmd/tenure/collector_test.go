package main

import "testing"

func TestTheHeapGrowsWithWhatThereIsToScan(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		what string
		heap heapSample
		want int
	}{
		{"before the first collection", heapSample{}, 400},
		{"little data", heapSample{live: 96 * mib, scannable: 4 * mib}, 50},
		{"pages of keys", heapSample{live: 1024 * mib, scannable: 50 * mib}, 25},
		{"large collections", heapSample{live: 1024 * mib, scannable: 512 * mib}, 50},
	} {
		if got := c.heap.gcPercent(); got != c.want {
			t.Errorf("%s: GOGC is %d, want %d", c.what, got, c.want)
		}
	}
}
