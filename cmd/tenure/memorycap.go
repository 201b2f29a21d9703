package main

import (
	"math"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// collectBelowCap makes the garbage collector keep the heap well within the memory that the
// process may have, unless GOMEMLIMIT says otherwise. By itself Go lets the heap double
// between collections, so a few large commands would end a node in which they fit well.
func collectBelowCap() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	target := uint64(math.MaxInt64)
	// This fails if the process has no cgroup, or that has no limit.
	if limit, err := memlimit.FromCgroup(); err == nil {
		target = min(target, limit/4*3)
	}
	// `ulimit -d` also counts the gaps in the heap, which take no memory.
	var data syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &data) == nil {
		target = min(target, data.Cur/2)
	}
	debug.SetMemoryLimit(int64(target))
}
