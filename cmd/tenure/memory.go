package main

import (
	"math"
	"os"
	"runtime/debug"
	"syscall"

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
