package lualib

import (
	"errors"
	"strings"
	"testing"

	glua "github.com/yuin/gopher-lua"
)

const (
	outOfSteps  = "out of steps"
	outOfMemory = "out of memory"
)

// A sandbox is an interpreter with the libraries, and their Meter.
type sandbox struct {
	state        *glua.LState
	resetJSON    func()
	steps, bytes int // left
}

func newSandbox(tb testing.TB, steps, bytes int) *sandbox {
	tb.Helper()
	l := glua.NewState(glua.Options{RegistrySize: 4 * maxStack})
	tb.Cleanup(l.Close)
	s := &sandbox{state: l, steps: steps, bytes: bytes}
	strs := String(l, s)
	l.SetGlobal("string", strs)
	l.SetField(l.GetMetatable(glua.LString("")), "__index", strs)
	l.SetGlobal("bit", Bit(l))
	l.SetGlobal("struct", Struct(l, s))
	l.SetGlobal("cmsgpack", CMsgPack(l, s))
	json, reset := CJSON(l, s)
	l.SetGlobal("cjson", json)
	s.resetJSON = reset
	return s
}

func (s *sandbox) Step(n int)  { s.spend(&s.steps, n, outOfSteps) }
func (s *sandbox) Alloc(n int) { s.spend(&s.bytes, n, outOfMemory) }

func (s *sandbox) spend(left *int, n int, message string) {
	if n < 0 {
		message = "negative charge"
	} else if *left -= n; *left >= 0 {
		return
	}
	s.state.Error(glua.LString(message), 0)
}

// run returns a program's first result, or its error message.
func (s *sandbox) run(source string) string {
	program, err := s.state.Load(strings.NewReader(source), "user_script")
	if err == nil {
		err = s.state.CallByParam(glua.P{Fn: program, NRet: 1, Protect: true})
	}
	if raised, ok := errors.AsType[*glua.ApiError](err); ok {
		return raised.Object.String()
	}
	defer s.state.Pop(1)
	return s.state.Get(-1).String()
}
