package lua

import (
	"context"
	"time"

	glua "github.com/yuin/gopher-lua"
)

// A thread is a Lua stack on which one protected call runs: the script itself, a pcall, or the body of
// a coroutine. Protected calls cannot share a stack in gopher-lua. There an error detaches every
// closure on the stack from its local variables, even in the calls that survive the error.
type thread struct {
	l     *glua.LState
	meter *meter

	caller     *thread // the thread that is waiting for this one
	nesting    int     // how many threads are waiting, directly or not
	callsBelow int     // how many calls are in progress on those threads

	coroutine    *coroutine    // set if the thread runs the body of a coroutine
	reservations []reservation // innermost call last
}

// A reservation is the memory that one library call in progress has declared with Alloc. Only that
// call's Go code refers to the memory, so a walk of Lua's values would miss it.
type reservation struct {
	depth int // of the call, on its thread
	bytes int
}

// reserve adds to the reservation of the running call.
func (t *thread) reserve(bytes int) {
	t.releaseReservations()
	depth := callDepth(t.l)
	last := len(t.reservations) - 1
	if last >= 0 && t.reservations[last].depth == depth {
		t.reservations[last].bytes += bytes
	} else {
		t.reservations = append(t.reservations, reservation{depth, bytes})
	}
}

// releaseReservations drops the reservations of calls that have returned.
func (t *thread) releaseReservations() {
	depth := callDepth(t.l)
	for len(t.reservations) > 0 && t.reservations[len(t.reservations)-1].depth > depth {
		t.reservations = t.reservations[:len(t.reservations)-1]
	}
}

// A hook is the context.Context of a thread. gopher-lua has no instruction hook, but it calls Done on
// a thread's context before every instruction, which serves as one.
type hook struct{ *thread }

// Done counts one step.
func (h hook) Done() <-chan struct{} {
	if len(h.reservations) > 0 {
		h.releaseReservations()
	}
	m := h.meter
	m.steps++
	if m.steps >= pollSteps {
		m.poll()
	}
	return m.done
}

// Err stops the script. gopher-lua calls it once Done's channel is closed, and would raise its result
// as an ordinary error, which the script could catch.
func (h hook) Err() error {
	h.meter.stop(context.Cause(h.meter.ctx))
	return nil
}

func (hook) Deadline() (time.Time, bool) { return time.Time{}, false }
func (hook) Value(any) any               { return nil }
