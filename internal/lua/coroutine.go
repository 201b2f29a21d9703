package lua

import (
	"errors"
	"iter"

	lua "github.com/yuin/gopher-lua"
)

// A coroutine is a thread that runs on one of Go's coroutines. Those of gopher-lua leave
// registers unset when given too few values, and lose the Go calls that a yield crosses.
//
// To a script it is its thread's LState, whose stack holds the body until it starts.
type coroutine struct {
	thread  *thread
	status  status
	resume  func() (struct{}, bool)
	end     func()
	yield   func(struct{}) bool
	failure lua.LValue
}

type status lua.LString

const (
	suspended status = "suspended"
	running   status = "running"
	normal    status = "normal"
	dead      status = "dead"
)

var errEnded = errors.New("the script has ended")

func (v *vm) coroutineFunctions() functions {
	return functions{
		"create":  func(l *lua.LState) int { return push(l, v.newCoroutine(l).thread.l) },
		"status":  func(l *lua.LState) int { return push(l, lua.LString(checkCoroutine(l).status)) },
		"resume":  v.resume,
		"wrap":    v.wrap,
		"yield":   v.yield,
		"running": v.runningCoroutine,
	}
}

func (v *vm) newCoroutine(l *lua.LState) *coroutine {
	body, ok := l.Get(1).(*lua.LFunction)
	if !ok || body.IsG {
		argError(l, 1, "Lua function expected")
	}
	v.Alloc(threadSize)
	t := v.newThread(maxCoroutineCalls)
	t.coroutine = &coroutine{thread: t, status: suspended}
	t.l.Push(body)
	return t.coroutine
}

func checkCoroutine(l *lua.LState) *coroutine {
	if state, ok := l.Get(1).(*lua.LState); ok {
		if h, ok := state.Context().(hook); ok {
			return h.coroutine
		}
	}
	argError(l, 1, "coroutine expected")
	return nil
}

// innermost returns the coroutine that is running, if any, even within a pcall.
func (v *vm) innermost() *coroutine {
	for t := v.current; t != nil; t = t.caller {
		if t.coroutine != nil {
			return t.coroutine
		}
	}
	return nil
}

func (v *vm) runningCoroutine(l *lua.LState) int {
	if co := v.innermost(); co != nil {
		return push(l, co.thread.l)
	}
	return push(l, lua.LNil)
}

func (v *vm) resume(l *lua.LState) int {
	if failure := v.switchTo(l, checkCoroutine(l), l.GetTop()-1); failure != nil {
		return push(l, lua.LFalse, failure)
	}
	l.Replace(1, lua.LTrue)
	return l.GetTop()
}

func (v *vm) wrap(l *lua.LState) int {
	co := v.newCoroutine(l)
	resume := func(l *lua.LState) int {
		if failure := v.switchTo(l, co, l.GetTop()); failure != nil {
			v.raiseAt(l, failure, 1)
		}
		return l.GetTop()
	}
	return push(l, l.NewClosure(resume, co.thread.l)) // the upvalue is for the census
}

// switchTo gives co the top n values of L, and replaces them with what it yields or returns.
func (v *vm) switchTo(l *lua.LState, co *coroutine, n int) (failure lua.LValue) {
	if co.status != suspended {
		return lua.LString("cannot resume " + co.status + " coroutine")
	}
	if outer := v.innermost(); outer != nil {
		outer.status = normal
		defer func() { outer.status = running }()
	}
	t := co.thread
	l.XMoveTo(t.l, n)
	if co.resume == nil {
		v.start(co)
	} else {
		v.enter(t)
	}
	co.status = running
	if _, yielded := co.resume(); yielded {
		co.status, v.current = suspended, t.caller
	} else {
		co.status = dead
		delete(v.coroutines, t.l)
	}
	t.caller = nil
	if failure, co.failure = co.failure, nil; failure == nil {
		t.l.XMoveTo(l, t.l.GetTop())
	}
	return failure
}

func (v *vm) start(co *coroutine) {
	co.resume, co.end = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if errors.Is(v.stopped, errEnded) {
				_ = recover() // the panic of yield
			}
		}()
		co.yield = yield
		co.failure = v.protect(co.thread)
	})
	if v.coroutines == nil {
		v.coroutines = map[*lua.LState]*coroutine{}
	}
	v.coroutines[co.thread.l] = co
}

// yield's arguments are the whole of its stack, and so are its results.
func (v *vm) yield(l *lua.LState) int {
	co := v.current.coroutine
	if co == nil {
		raise(l, lua.LString("attempt to yield across metamethod/C-call boundary"))
		return 0
	}
	v.Alloc(goFrameSize * callDepth(l)) // the process's count of allocation leaves out stacks
	if !co.yield(struct{}{}) {
		panic(errEnded)
	}
	return l.GetTop()
}

// endCoroutines unwinds those that the script left suspended, so that their goroutines exit.
func (v *vm) endCoroutines() {
	v.stopped = errEnded
	for _, co := range v.coroutines {
		co.end()
	}
}
