package lua

import (
	"math"

	lua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// asString converts as Lua does where it wants a string.
func asString(value lua.LValue) (string, bool) {
	switch value := value.(type) {
	case lua.LString:
		return string(value), true
	case lua.LNumber:
		return lualib.FormatNumber(float64(value)), true
	}
	return "", false
}

// asNumber converts as Lua does where it wants a number.
func asNumber(value lua.LValue) (float64, bool) {
	switch value := value.(type) {
	case lua.LNumber:
		return float64(value), true
	case lua.LString:
		return lualib.ParseNumber(string(value))
	}
	return 0, false
}

// plainString is tostring, without metamethods.
func plainString(value lua.LValue) string {
	if s, ok := asString(value); ok {
		return s
	}
	if value.Type() == lua.LTUserData {
		return "userdata: (nil)" // the only one is cjson.null, a null pointer in Redis
	}
	return value.String()
}

// truncate converts as C does on x86-64, where Go leaves large values to the processor.
func truncate(n float64) int64 {
	if n >= -(1<<63) && n < 1<<63 {
		return int64(n)
	}
	return math.MinInt64
}

func argError(l *lua.LState, n int, problem string) {
	name := "?"
	if frame, ok := l.GetStack(0); ok && callDepth(l) > 1 {
		if _, _ = l.GetInfo("n", frame, lua.LNil); frame.Name != "(anonymous)" {
			name = frame.Name
		}
	}
	fail(l, "bad argument #%d to '%s' (%s)", n, name, problem)
}

func typeError(l *lua.LState, n int, want string) {
	got := "no value"
	if n <= l.GetTop() {
		got = l.Get(n).Type().String()
	}
	argError(l, n, want+" expected, got "+got)
}

func checkAny(l *lua.LState, n int) lua.LValue {
	if n > l.GetTop() {
		argError(l, n, "value expected")
	}
	return l.Get(n)
}

// checkTable returns the first argument, which must be a table.
func checkTable(l *lua.LState) *lua.LTable {
	t, ok := l.Get(1).(*lua.LTable)
	if !ok {
		typeError(l, 1, "table")
	}
	return t
}

func checkFunction(l *lua.LState, n int) *lua.LFunction {
	fn, ok := l.Get(n).(*lua.LFunction)
	if !ok {
		typeError(l, n, "function")
	}
	return fn
}

func checkString(l *lua.LState, n int) string {
	s, ok := asString(l.Get(n))
	if !ok {
		typeError(l, n, "string")
	}
	return s
}

func checkNumber(l *lua.LState, n int) float64 {
	x, ok := asNumber(l.Get(n))
	if !ok {
		typeError(l, n, "number")
	}
	return x
}

// checkInt returns a C int, so sums of a few cannot overflow.
func checkInt(l *lua.LState, n int) int { return int(int32(truncate(checkNumber(l, n)))) }

func optInt(l *lua.LState, n, otherwise int) int {
	if l.Get(n) == lua.LNil {
		return otherwise
	}
	return checkInt(l, n)
}

func optString(l *lua.LState, n int, otherwise string) string {
	if l.Get(n) == lua.LNil {
		return otherwise
	}
	return checkString(l, n)
}

// push returns values from a library function.
func push(l *lua.LState, values ...lua.LValue) int {
	for _, value := range values {
		l.Push(value)
	}
	return len(values)
}

func pushNumber(l *lua.LState, n float64) int { return push(l, lua.LNumber(n)) }

// call calls a function for one result.
func call(l *lua.LState, fn lua.LValue, args ...lua.LValue) lua.LValue {
	l.Push(fn)
	l.Call(push(l, args...), 1)
	result := l.Get(-1)
	l.Pop(1)
	return result
}
