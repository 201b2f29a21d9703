package lua

import (
	"context"
	"fmt"
	"runtime/metrics"
)

// Go cannot say what one goroutine has allocated, or what of it is garbage. So a script's
// memory is what a census finds: all that it can reach, and what the library calls in
// progress have declared with Alloc. A census is slow, and is taken only when enough has
// been allocated since the last one for the script to be over its limit. That is judged by
// Alloc and by the allocation of the whole process, so other goroutines can bring a census
// forward, but add nothing to its result.

const (
	// pollSteps is how many instructions, or steps of a library function, pass between polls.
	pollSteps = 2048
	// bytesPerStep makes allocation bring the next poll nearer.
	bytesPerStep = 128
)

// A meter holds one run to its limits.
type meter struct {
	ctx     context.Context
	done    <-chan struct{}
	stopped error
	steps   int // since the last poll

	live     int    // bytes, at the last census
	declared int    // bytes, since then
	watching bool   // whether the run has been long enough to be polled
	mark     uint64 // the process's allocation at the last census, or the first poll
}

// A hold is the memory that a library call has declared. Only the call can reach it.
type hold struct{ depth, bytes int }

func newMeter(ctx context.Context) meter { return meter{ctx: ctx, done: ctx.Done()} }

func errLimit(format string, args ...any) error {
	return fmt.Errorf("ERR the script "+format+": it changed nothing", args...)
}

func errCallDepth(limit int) error {
	return errLimit("nested calls deeper than the limit of %d", limit)
}

// stop ends the run, which returns err.
func (v *vm) stop(err error) {
	v.stopped = err
	panic(err)
}

// Step accounts for work that takes about as long as n instructions.
func (v *vm) Step(n int) {
	v.checkContext() // each time: a step may be the call of a slow function
	if v.steps += min(n, pollSteps); v.steps >= pollSteps {
		v.poll()
	}
}

// Alloc accounts for memory that the running library call is about to allocate.
func (v *vm) Alloc(bytes int) {
	if bytes < 0 || bytes > v.maxMemory {
		v.stopForMemory()
	}
	if t := v.current; t != nil {
		t.releaseHolds()
		depth := callDepth(t.l)
		if last := len(t.holds) - 1; last >= 0 && t.holds[last].depth == depth {
			t.holds[last].bytes += bytes
		} else {
			t.holds = append(t.holds, hold{depth, bytes})
		}
	}
	if v.declared += bytes; v.declared > v.headroom() {
		v.checkMemory()
	}
	v.Step(1 + bytes/bytesPerStep)
}

// releaseHolds forgets the holds of calls that have returned.
func (t *thread) releaseHolds() {
	for depth := callDepth(t.l); len(t.holds) > 0 && t.holds[len(t.holds)-1].depth > depth; {
		t.holds = t.holds[:len(t.holds)-1]
	}
}

// headroom is how much may be allocated before the next census. Its floor keeps a script
// that is near its limit from spending all its time in them.
func (v *vm) headroom() int { return max(v.maxMemory-v.live, v.maxMemory/4) }

func (v *vm) poll() {
	v.steps = 0
	v.checkDepth()
	if !v.watching {
		v.watching, v.mark = true, processAllocation()
	} else if processAllocation()-v.mark > uint64(v.headroom()) {
		v.checkMemory()
	}
}

func (v *vm) checkContext() {
	if v.ctx.Err() != nil {
		v.stop(context.Cause(v.ctx))
	}
}

func (v *vm) checkMemory() {
	if v.live = v.takeCensus(); v.live > v.maxMemory {
		v.stopForMemory()
	}
	v.declared, v.watching, v.mark = 0, true, processAllocation()
}

func (v *vm) stopForMemory() {
	v.stop(errLimit("needed more than the memory limit of %d bytes", v.maxMemory))
}

func processAllocation() uint64 {
	sample := [...]metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample[:])
	return sample[0].Value.Uint64()
}
