package lualib

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// maxStack is how many values, arguments included, a library function may hold in Redis.
const maxStack = 8000

// A call is one invocation of a library function. Its methods read arguments and
// raise errors as Lua 5.1 does; gopher-lua's own convert numbers and word errors differently.
type call struct {
	L *lua.LState
	Meter
}

// A function returns the number of results that it pushed.
type function func(call) int

// bind makes a Lua function. The values that f keeps alive become its upvalues,
// so that they are found when a script's memory is counted.
func (f function) bind(l *lua.LState, m Meter, kept ...lua.LValue) *lua.LFunction {
	return l.NewClosure(func(thread *lua.LState) int { return f(call{thread, m}) }, kept...)
}

// newLibrary fills a table in sorted order, so that pairs gives the same order on every node.
func newLibrary(l *lua.LState, m Meter, functions map[string]function) *lua.LTable {
	lib := l.CreateTable(0, len(functions))
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		lib.RawSetString(name, functions[name].bind(l, m))
	}
	return lib
}

// results pushes values and returns their number.
func (c call) results(values ...lua.LValue) int {
	for _, v := range values {
		c.L.Push(v)
	}
	return len(values)
}

// needStack raises unless n more values fit on the stack.
func (c call) needStack(n int, what string) {
	if c.L.GetTop()+n > maxStack {
		c.fail("stack overflow (%s)", what)
	}
}

// position returns the prefix that names the calling line, or "" if the caller is not Lua code.
func (c call) position() string {
	where := c.L.Where(1)
	if where == "" || where == "[G]:" {
		return ""
	}
	return where + " "
}

// fail raises an error. It does not return.
func (c call) fail(format string, args ...any) {
	c.L.Error(lua.LString(c.position()+fmt.Sprintf(format, args...)), 0)
}

// failArg raises an error about argument n. It does not return.
func (c call) failArg(n int, problem string) {
	name := "?"
	if frame, ok := c.L.GetStack(0); ok && c.position() != "" {
		if _, err := c.L.GetInfo("n", frame, lua.LNil); err == nil && frame.Name != "(anonymous)" {
			name = frame.Name
		}
	}
	c.fail("bad argument #%d to '%s' (%s)", n, name, problem)
}

func (c call) failType(n int, want string) {
	got := "no value"
	if n <= c.L.GetTop() {
		got = c.L.Get(n).Type().String()
	}
	c.failArg(n, want+" expected, got "+got)
}

func (c call) str(n int) string {
	s, ok := asString(c.L.Get(n))
	if !ok {
		c.failType(n, "string")
	}
	return s
}

// cString returns argument n up to its first zero byte.
func (c call) cString(n int) string {
	s := untilZero(c.str(n))
	c.scan(len(s))
	return s
}

func (c call) number(n int) float64 {
	f, ok := asNumber(c.L.Get(n))
	if !ok {
		c.failType(n, "number")
	}
	return f
}

func (c call) integer(n int) int64 { return toLong(c.number(n)) }

func (c call) optInteger(n int, otherwise int64) int64 {
	if c.L.Get(n) == lua.LNil {
		return otherwise
	}
	return c.integer(n)
}

func asString(v lua.LValue) (string, bool) {
	switch v := v.(type) {
	case lua.LString:
		return string(v), true
	case lua.LNumber:
		return FormatNumber(float64(v)), true
	}
	return "", false
}

func asNumber(v lua.LValue) (float64, bool) {
	switch v := v.(type) {
	case lua.LNumber:
		return float64(v), true
	case lua.LString:
		return ParseNumber(string(v))
	}
	return 0, false
}

func untilZero(s string) string {
	s, _, _ = strings.Cut(s, "\x00")
	return s
}

// byteAt reads s as C does: there is a zero after its end.
func byteAt(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}
