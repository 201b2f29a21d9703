package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// A heapSample is what the Go runtime reports of its heap.
type heapSample struct {
	collections uint64
	allocated   uint64 // bytes, since the process began
	live        uint64 // bytes that the last collection kept
	scannable   uint64 // bytes that hold pointers, which a collection must follow
}

func sampleHeap() heapSample {
	s := []metrics.Sample{
		{Name: "/gc/cycles/total:gc-cycles"}, {Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"},
	}
	metrics.Read(s)
	return heapSample{s[0].Value.Uint64(), s[1].Value.Uint64(), s[2].Value.Uint64(), s[3].Value.Uint64()}
}

// gcPercent returns how far the heap may grow before the next collection, as GOGC would state it.
//
// Go's default lets the heap double, because it assumes that a collection's work is in proportion to
// the live bytes. Most of a node's bytes are in pages without pointers, which cost a collection little.
// So the heap grows by what there is to scan, by a quarter, or by minGrowth, whichever is most.
func (h heapSample) gcPercent() int {
	const (
		minGrowth  = 48 << 20 // with half as much, collections delay more than 1% of expiry events
		maxPercent = 400      // a small heap that suddenly grows must not take the same percentage with it
	)
	growth := max(h.scannable, h.live/4, minGrowth)
	return int(min(100*growth/max(h.live, 1), maxPercent))
}

// paceCollector sets GOGC anew after each collection, unless the environment sets it. It runs for the
// life of the process.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	var last heapSample
	for range time.Tick(100 * time.Millisecond) {
		now := sampleHeap()
		if now.collections != last.collections {
			debug.SetGCPercent(now.gcPercent())
		}
		last = now
	}
}

// idleAllocationRate is the allocation, in bytes a second, below which the process counts as idle.
const idleAllocationRate = 8 << 20

// releaseMemoryAfterBursts returns the garbage from a burst of writes to the operating system once the
// burst is over. Go would keep that memory for minutes. It runs for the life of the process.
//
// The cost of a collection grows with what there is to scan, so it collects only after bursts that have
// allocated more than half as much.
func releaseMemoryAfterBursts() {
	var before, burst uint64
	for range time.Tick(time.Second) {
		now := sampleHeap()
		rate := now.allocated - before
		if rate > idleAllocationRate {
			burst += rate
		} else if burst > now.scannable/2 {
			debug.FreeOSMemory()
			burst = 0
		}
		before = now.allocated
	}
}
