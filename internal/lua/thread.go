package lua

import (
	"context"
	"time"

	lua "github.com/yuin/gopher-lua"
)

const (
	// maxCalls is how deep calls may nest, over all threads. It bounds the Go stack too.
	maxCalls = 20_000
	// maxCoroutineCalls is lower, because a thread pays for its limit in advance.
	maxCoroutineCalls = 2_000
	// maxThreads is how deep protected calls and coroutines may nest.
	maxThreads = 200
	// maxRegisters is how many values the calls of one thread may hold.
	maxRegisters = 1 << 18
	maxIdle      = 4
)

// A thread is a stack on which one protected call runs. An error in gopher-lua detaches the
// closures of every call on its stack from their locals, even of those that go on.
type thread struct {
	l      *lua.LState
	vm     *vm
	caller *thread
	// nesting counts the threads that wait for this one, and callsBelow their calls.
	nesting, callsBelow int
	coroutine           *coroutine // whose body this is, if any
	holds               []hold
}

func (v *vm) newThread(calls int) *thread {
	v.root.Options = lua.Options{
		CallStackSize: calls, MinimizeStackMemory: true,
		RegistrySize: 128, RegistryGrowStep: 4096, RegistryMaxSize: maxRegisters,
	}
	l, _ := v.root.NewThread()
	t := &thread{l: l, vm: v}
	l.SetContext(hook{t})
	// The default builds a traceback, with a line for every tail call ever made.
	l.Panic = func(l *lua.LState) { panic(&lua.ApiError{Type: lua.ApiErrorRun, Object: l.Get(-1)}) }
	return t
}

func (v *vm) takeThread() *thread {
	if last := len(v.idle) - 1; last >= 0 {
		t := v.idle[last]
		v.idle = v.idle[:last]
		return t
	}
	return v.newThread(maxCalls)
}

// releaseThread takes back a thread whose call succeeded.
func (v *vm) releaseThread(t *thread) {
	if len(v.idle) < maxIdle {
		t.l.SetTop(0)
		t.caller, t.holds = nil, t.holds[:0]
		v.idle = append(v.idle, t)
	}
}

// enter makes t the running thread, on top of the one that was.
func (v *vm) enter(t *thread) {
	t.caller, t.nesting, t.callsBelow = v.current, 0, 0
	if c := v.current; c != nil {
		t.nesting, t.callsBelow = c.nesting+1, c.callsBelow+callDepth(c.l)
	}
	if t.nesting > maxThreads {
		v.stop(errLimit("nested pcalls and coroutines deeper than the limit of %d", maxThreads))
	}
	v.current = t
	v.checkDepth()
}

func (v *vm) checkDepth() {
	if t := v.current; t != nil && t.callsBelow+callDepth(t.l) > maxCalls {
		v.stop(errCallDepth(maxCalls))
	}
}

// protect calls the function at the bottom of t's stack with the values above it. It leaves
// the results there and returns Go's nil, or returns the error and leaves t as it then was.
func (v *vm) protect(t *thread) (failure lua.LValue) {
	v.enter(t)
	defer func() {
		v.current = t.caller
		if v.stopped != nil || v.inCommand {
			return // that panic is not Lua's to catch
		}
		if cause := recover(); cause != nil {
			failure = v.errorValue(cause, t)
		}
	}()
	t.l.Call(t.l.GetTop()-1, lua.MultRet)
	return nil
}

// A hook is the context of a thread. The machine calls Done before every instruction.
type hook struct{ *thread }

func (h hook) Done() <-chan struct{} {
	v := h.vm
	if len(h.holds) > 0 {
		h.releaseHolds()
	}
	if v.steps++; v.steps >= pollSteps {
		v.poll()
	}
	return v.done
}

// Err is called when the channel is closed, to raise an error that a script could catch.
func (h hook) Err() error {
	h.vm.stop(context.Cause(h.vm.ctx))
	return nil
}

func (hook) Deadline() (time.Time, bool) { return time.Time{}, false }
func (hook) Value(any) any               { return nil }
