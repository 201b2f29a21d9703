package lua

import (
	"errors"
	"iter"

	glua "github.com/yuin/gopher-lua"
)

const (
	// maxCalls is how deep calls may nest, over all threads. It also bounds the Go stack.
	maxCalls = 20_000
	// maxCoroutineCalls is that limit within one coroutine. It is lower because gopher-lua allocates
	// in proportion to a thread's limit as soon as the thread is created.
	maxCoroutineCalls = 2_000
	// maxThreads is how deep protected calls and coroutines may nest.
	maxThreads = 200
	// maxRegisters is how many values the calls on one thread may hold.
	maxRegisters = 1 << 18
	// maxIdle is how many threads are kept for reuse.
	maxIdle = 4
)

// errEnded unwinds the coroutines that are still suspended when their script ends.
var errEnded = errors.New("the script has ended")

// liveThreads are the threads that the running script is using. The scheduler changes them, and the
// meter reads them.
type liveThreads struct {
	current    *thread                     // is running; the waiting threads are linked from it
	coroutines map[*glua.LState]*coroutine // those that have started and not finished
}

// A scheduler creates threads, runs protected calls on them, and switches between coroutines.
type scheduler struct {
	*liveThreads
	root  *glua.LState
	meter *meter
	idle  []*thread

	// inCommand is set while a Redis command runs, and stays set if the command panics. Such a panic
	// may have left a write half done, so nothing in this package recovers it.
	inCommand bool
}

func (s *scheduler) newThread(callLimit int) *thread {
	// NewThread takes no options, but copies those of its parent.
	s.root.Options = glua.Options{
		CallStackSize: callLimit, MinimizeStackMemory: true,
		RegistrySize: 128, RegistryGrowStep: 4096, RegistryMaxSize: maxRegisters,
	}
	l, _ := s.root.NewThread()
	t := &thread{l: l, meter: s.meter}
	l.SetContext(hook{t})
	// The default Panic builds a traceback, which has a line for every tail call ever made.
	l.Panic = func(l *glua.LState) { panic(&glua.ApiError{Type: glua.ApiErrorRun, Object: l.Get(-1)}) }
	return t
}

// take returns an empty thread for a protected call.
func (s *scheduler) take() *thread {
	if len(s.idle) == 0 {
		return s.newThread(maxCalls)
	}
	last := len(s.idle) - 1
	t := s.idle[last]
	s.idle = s.idle[:last]
	return t
}

// release keeps a thread for reuse. The call on it must have succeeded.
func (s *scheduler) release(t *thread) {
	if len(s.idle) < maxIdle {
		t.l.SetTop(0)
		t.caller = nil
		t.reservations = t.reservations[:0]
		s.idle = append(s.idle, t)
	}
}

// enter makes t the current thread. The thread that was current becomes its caller.
func (s *scheduler) enter(t *thread) {
	t.caller = s.current
	t.nesting, t.callsBelow = 0, 0
	if t.caller != nil {
		t.nesting = t.caller.nesting + 1
		t.callsBelow = t.caller.callsBelow + callDepth(t.caller.l)
	}
	if t.nesting > maxThreads {
		s.meter.stop(errLimit("nested pcalls and coroutines deeper than the limit of %d", maxThreads))
	}
	s.current = t
	s.meter.checkDepth()
}

// protect makes a protected call on t, whose stack holds a function and then its arguments. On success
// it returns nil, and the stack holds the results. On failure it returns the Lua error, and the stack
// stays as it was when the error was raised.
func (s *scheduler) protect(t *thread) (failure glua.LValue) {
	s.enter(t)
	defer func() {
		s.current = t.caller
		if s.meter.stopped != nil || s.inCommand {
			return // a script must not catch either of these panics
		}
		if cause := recover(); cause != nil {
			failure = errorValue(t, cause)
		}
	}()
	t.l.Call(t.l.GetTop()-1, glua.MultRet)
	return nil
}

// try moves the whole of l's stack to another thread, and makes a protected call there. On success it
// returns nil, and l's stack holds true and then the results. On failure l's stack is empty.
func (s *scheduler) try(l *glua.LState) (failure glua.LValue) {
	t := s.take()
	l.XMoveTo(t.l, l.GetTop())
	failure = s.protect(t)
	if failure == nil {
		l.Push(glua.LTrue)
		t.l.XMoveTo(l, t.l.GetTop())
		s.release(t)
	}
	return failure
}

// runningCoroutine returns the innermost coroutine that is running, or nil. It looks through pcalls.
func (s *scheduler) runningCoroutine() *coroutine {
	for t := s.current; t != nil; t = t.caller {
		if t.coroutine != nil {
			return t.coroutine
		}
	}
	return nil
}

// resume moves the top n values of l's stack to co, and runs co until it yields or ends. Unless co
// fails, the values that it yields or returns take their place.
func (s *scheduler) resume(l *glua.LState, co *coroutine, n int) (failure glua.LValue) {
	if co.status != suspended {
		return glua.LString("cannot resume " + co.status + " coroutine")
	}
	if outer := s.runningCoroutine(); outer != nil {
		outer.status = normal
		defer func() { outer.status = running }()
	}
	t := co.thread
	l.XMoveTo(t.l, n)
	if co.next == nil {
		s.start(co)
	} else {
		s.enter(t)
	}

	co.status = running
	_, yielded := co.next()
	if yielded {
		co.status = suspended
		s.current = t.caller
	} else {
		co.status = dead
		delete(s.coroutines, t.l)
	}
	t.caller = nil

	failure, co.failure = co.failure, nil
	if failure == nil {
		t.l.XMoveTo(l, t.l.GetTop())
	}
	return failure
}

// start gives co a goroutine. Its body begins to run at the first call of co.next.
func (s *scheduler) start(co *coroutine) {
	co.next, co.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if errors.Is(s.meter.stopped, errEnded) {
				_ = recover() // the panic of coroutineLib.yield
			}
		}()
		co.yield = yield
		co.failure = s.protect(co.thread)
	})
	if s.coroutines == nil {
		s.coroutines = map[*glua.LState]*coroutine{}
	}
	s.coroutines[co.thread.l] = co
}

// reset ends the coroutines that a script has left suspended, so that their goroutines exit. It must
// be called before the meter is reset.
func (s *scheduler) reset() {
	s.inCommand = false
	s.meter.stopped = errEnded
	for _, co := range s.coroutines {
		co.stop()
	}
	*s.liveThreads = liveThreads{}
	if s.meter.polled {
		// After a long script the idle stacks may have grown, and their stale frames may keep much alive.
		s.idle = nil
	}
}
