package protocol

import (
	"runtime/metrics"
	"sync"
	"time"
)

// memoryUse is the memory of the process in bytes, as Go's runtime counts it. Each size includes
// the one before.
type memoryUse struct {
	allocated    int64 // the heap's objects, with garbage that has not yet been collected
	active       int64 // the heap's pages that hold any object
	heapResident int64 // with the free pages that the system has not been given back
	resident     int64 // with stacks and the runtime's own tables
}

func readMemory() memoryUse {
	sizes := readRuntime("/memory/classes/heap/objects:bytes", "/memory/classes/heap/unused:bytes",
		"/memory/classes/heap/free:bytes", "/memory/classes/heap/released:bytes", "/memory/classes/total:bytes")
	objects, unused, free, released, total := sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]
	return memoryUse{objects, objects + unused, objects + unused + free, total - released}
}

// readRuntime returns integer metrics of package runtime/metrics.
func readRuntime(names ...string) []int64 {
	samples, values := make([]metrics.Sample, len(names)), make([]int64, len(names))
	for i, name := range names {
		samples[i].Name = name
	}
	metrics.Read(samples)
	for i, sample := range samples {
		values[i] = int64(sample.Value.Uint64())
	}
	return values
}

// An overhead compares one size of memory with a smaller one that it includes.
type overhead struct {
	infoName, statsName string // as INFO and MEMORY STATS begin the names of its fields
	whole, part         int64
}

func (o overhead) ratio() float64 { return float64(o.whole) / float64(max(o.part, 1)) }

func (o overhead) bytes() int64 { return o.whole - o.part }

// steps returns the overhead of each size over the one before.
func (m memoryUse) steps() []overhead {
	return []overhead{
		{"allocator_frag", "allocator-fragmentation", m.active, m.allocated},
		{"allocator_rss", "allocator-rss", m.heapResident, m.active},
		{"rss_overhead", "rss-overhead", m.resident, m.heapResident},
	}
}

// fragmentation is all the steps together.
func (m memoryUse) fragmentation() overhead {
	return overhead{"mem_fragmentation", "fragmentation", m.resident, m.allocated}
}

func percentOf(part, whole int64) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

// A memoryPeak is the most that has been seen allocated. It is safe for concurrent use.
type memoryPeak struct {
	mu    sync.Mutex
	bytes int64
	at    time.Time
}

// observe notes the present use, and returns the peak.
func (p *memoryPeak) observe(use memoryUse) (bytes int64, at time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if use.allocated > p.bytes {
		p.bytes, p.at = use.allocated, time.Now()
	}
	return p.bytes, p.at
}
