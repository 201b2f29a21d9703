package main

import (
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// setMemoryLimit makes the garbage collector keep the heap well below the memory that the process is
// allowed, unless GOMEMLIMIT is set. By default Go lets the heap double between collections, so a few
// large commands could kill a node that has ample memory for them.
func setMemoryLimit() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	target := uint64(math.MaxInt64)
	// This fails if the process is in no cgroup, or in one without a limit.
	if limit, err := memlimit.FromCgroup(); err == nil {
		target = min(target, limit/4*3)
	}
	// `ulimit -d` needs a wider margin, because it also counts the unused gaps in the heap's address space.
	var data syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &data) == nil {
		target = min(target, data.Cur/2)
	}
	debug.SetMemoryLimit(int64(target))
}

// idleAllocationRate is the allocation, in bytes a second, below which the process counts as idle.
const idleAllocationRate = 8 << 20

// releaseMemoryAfterBursts returns the garbage from a burst of writes to the operating system once the
// burst is over. Go lets the heap grow to twice the live data, and would keep that memory for minutes.
// It runs for the life of the process.
//
// The cost of a collection grows with the live data, so it collects only after bursts that have
// allocated more than a quarter as much.
func releaseMemoryAfterBursts() {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var before, burst uint64
	for range time.Tick(time.Second) {
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		rate := allocated - before
		if rate > idleAllocationRate {
			burst += rate
		} else if burst > live/4 {
			debug.FreeOSMemory()
			burst = 0
		}
		before = allocated
	}
}
