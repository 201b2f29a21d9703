package lua

import (
	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// A coroutine is a thread that runs on a goroutine of its own, by way of iter.Pull. gopher-lua's own
// coroutines are not used: they leave registers unset when they are resumed with too few values, and
// they lose the Go calls that a yield crosses.
//
// The value that a script holds is the thread's LState. Until the coroutine starts, the thread's stack
// holds its body.
type coroutine struct {
	thread  *thread
	status  status
	failure glua.LValue // the error that ended the body, until resume returns it

	// These come from iter.Pull, and are nil until the coroutine starts.
	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool
}

// A status is a result of coroutine.status.
type status glua.LString

const (
	suspended status = "suspended"
	running   status = "running"
	normal    status = "normal" // it has resumed another coroutine
	dead      status = "dead"
)

// coroutineLib is Lua's coroutine library.
type coroutineLib struct {
	meter   *meter
	threads *scheduler
}

func (lib *coroutineLib) functions() functions {
	return functions{
		"create":  func(l *glua.LState) int { return push(l, lib.newCoroutine(l).thread.l) },
		"status":  func(l *glua.LState) int { return push(l, glua.LString(checkCoroutine(l).status)) },
		"resume":  lib.resume,
		"wrap":    lib.wrap,
		"yield":   lib.yield,
		"running": lib.running,
	}
}

// newCoroutine returns a coroutine whose body is the first argument.
func (lib *coroutineLib) newCoroutine(l *glua.LState) *coroutine {
	body, ok := l.Get(1).(*glua.LFunction)
	if !ok || body.IsG {
		lualib.ArgError(l, 1, "Lua function expected")
	}
	lib.meter.Alloc(threadSize)
	t := lib.threads.newThread(maxCoroutineCalls)
	t.coroutine = &coroutine{thread: t, status: suspended}
	t.l.Push(body)
	return t.coroutine
}

// checkCoroutine returns the first argument, which must be a coroutine.
func checkCoroutine(l *glua.LState) *coroutine {
	if state, ok := l.Get(1).(*glua.LState); ok {
		if h, ok := state.Context().(hook); ok {
			return h.coroutine
		}
	}
	lualib.ArgError(l, 1, "coroutine expected")
	return nil
}

func (lib *coroutineLib) running(l *glua.LState) int {
	if co := lib.threads.runningCoroutine(); co != nil {
		return push(l, co.thread.l)
	}
	return push(l, glua.LNil)
}

func (lib *coroutineLib) resume(l *glua.LState) int {
	failure := lib.threads.resume(l, checkCoroutine(l), l.GetTop()-1)
	if failure != nil {
		return push(l, glua.LFalse, failure)
	}
	l.Replace(1, glua.LTrue)
	return l.GetTop()
}

func (lib *coroutineLib) wrap(l *glua.LState) int {
	co := lib.newCoroutine(l)
	resume := func(l *glua.LState) int {
		failure := lib.threads.resume(l, co, l.GetTop())
		if failure != nil {
			raiseAt(l, lib.meter, failure, 1)
		}
		return l.GetTop()
	}
	// The thread is an upvalue only so that a count of the script's memory finds it.
	return push(l, l.NewClosure(resume, co.thread.l))
}

// yield suspends the running coroutine. Meanwhile scheduler.resume takes the arguments off the stack,
// and puts the results there.
func (lib *coroutineLib) yield(l *glua.LState) int {
	co := lib.threads.current.coroutine
	if co == nil {
		raise(l, glua.LString("attempt to yield across metamethod/C-call boundary"))
		return 0
	}
	// A suspended coroutine keeps its Go stack, which processAllocation does not count.
	lib.meter.Alloc(goFrameSize * callDepth(l))
	if !co.yield(struct{}{}) {
		panic(errEnded)
	}
	return l.GetTop()
}
