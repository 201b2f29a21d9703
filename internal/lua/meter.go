package lua

import (
	"context"
	"runtime/metrics"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	// pollSteps is how many steps pass between two polls. A step is an instruction, or a similar amount
	// of a library function's work.
	pollSteps = 2048
	// bytesPerStep is how many allocated bytes count as one step.
	bytesPerStep = 128
)

// A meter enforces the limits on a script's time, memory and depth of calls. It is a lualib.Meter.
//
// Go cannot say how much one goroutine has allocated, or how much of that is garbage. So the meter
// counts a script's memory by walking every value that the script can reach, and adds what the library
// calls in progress have declared with Alloc.
//
// Such a count is slow. It is made only when so much has been allocated since the last count that the
// script could be over its limit. The meter judges that by the calls to Alloc, and by polling the
// allocation of the whole process. Other goroutines can therefore cause an early count, but they add
// nothing to its result.
type meter struct {
	maxMemory int
	// A count of memory starts from these.
	globals *glua.LTable
	threads *liveThreads

	usage
}

// usage is the meter's state for one run of a script.
type usage struct {
	ctx     context.Context // ends when the time is up, or the script is killed
	done    <-chan struct{} // ctx.Done()
	stopped error           // why the script is being stopped, or nil
	steps   int             // since the last poll
	held    glua.LValue     // what a library has registered so far, or nil

	counted  int // the result of the last count, in bytes
	declared int // the bytes passed to Alloc since the last count

	// polled says that the script has run long enough for a poll or a count. From then on, baseline is
	// the allocation of the process at the last count, or else at the first poll.
	polled   bool
	baseline uint64
}

func (m *meter) start(ctx context.Context) { m.usage = usage{ctx: ctx, done: ctx.Done()} }
func (m *meter) reset()                    { m.usage = usage{} }

// errLimit returns the error for a script that was stopped. format says what the script did.
func errLimit(format string, args ...any) error {
	return reply.Generic.Errorf("the script "+format+": it changed nothing", args...)
}

func errCallDepth(limit int) error {
	return errLimit("nested calls deeper than the limit of %d", limit)
}

// stop ends the script with a panic that only vm.supervise recovers. That then returns err.
func (m *meter) stop(err error) {
	m.stopped = err
	panic(err)
}

// Step accounts for work that takes about as long as n instructions.
func (m *meter) Step(n int) {
	m.checkContext() // at every call, because one step may hide a slow function
	m.steps += min(n, pollSteps)
	if m.steps >= pollSteps {
		m.poll()
	}
}

// Alloc accounts for memory that the running library call is about to allocate.
func (m *meter) Alloc(bytes int) {
	if bytes < 0 || bytes > m.maxMemory {
		m.stopForMemory()
	}
	if t := m.threads.current; t != nil {
		t.reserve(bytes)
	}
	m.declared += bytes
	if m.declared > m.headroom() {
		m.checkMemory()
	}
	m.Step(1 + bytes/bytesPerStep)
}

// headroom is how much may be allocated before the next count. It is at least a quarter of the
// limit, so that a script near its limit does not spend all its time being counted.
func (m *meter) headroom() int { return max(m.maxMemory-m.counted, m.maxMemory/4) }

// poll makes the checks that are too slow to make at every step.
func (m *meter) poll() {
	m.steps = 0
	m.checkDepth()
	if !m.polled {
		m.setBaseline()
	} else if processAllocation()-m.baseline > uint64(m.headroom()) {
		m.checkMemory()
	}
}

func (m *meter) setBaseline() {
	m.polled = true
	m.baseline = processAllocation()
}

func (m *meter) checkContext() {
	if m.ctx.Err() != nil {
		m.stop(context.Cause(m.ctx))
	}
}

func (m *meter) checkDepth() {
	if t := m.threads.current; t != nil && t.callsBelow+callDepth(t.l) > maxCalls {
		m.stop(errCallDepth(maxCalls))
	}
}

func (m *meter) checkMemory() {
	m.counted = m.countMemory()
	if m.counted > m.maxMemory {
		m.stopForMemory()
	}
	m.declared = 0
	m.setBaseline()
}

// countMemory returns the bytes that the script can reach. It stops counting once they exceed the limit.
func (m *meter) countMemory() int {
	c := newMemoryCounter()
	c.add(m.globals)
	c.add(m.held)
	for t := m.threads.current; t != nil; t = t.caller {
		c.addThread(t)
	}
	for _, co := range m.threads.coroutines {
		if co.status == suspended {
			c.addThread(co.thread)
		}
	}
	for n := 0; len(c.pending) > 0 && c.bytes <= m.maxMemory; n++ {
		if n%pollSteps == 0 {
			m.checkContext()
		}
		c.visitNext()
	}
	return c.bytes
}

func (m *meter) stopForMemory() {
	m.stop(errLimit("needed more than the memory limit of %d bytes", m.maxMemory))
}

// processAllocation returns the bytes that the process has allocated since it started, freed or not.
func processAllocation() uint64 {
	sample := [...]metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample[:])
	return sample[0].Value.Uint64()
}
