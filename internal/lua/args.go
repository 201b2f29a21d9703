package lua

import (
	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// This file holds what Lua's C API calls the auxiliary library. A check function returns an argument
// of the running library function, and raises Lua 5.1's error if the argument has the wrong type.

// plainString converts a value as tostring does, but ignores metamethods.
func plainString(value glua.LValue) string {
	if s, ok := lualib.AsString(value); ok {
		return s
	}
	if value.Type() == glua.LTUserData {
		return "userdata: (nil)" // the only userdata is cjson.null, which in Redis is a null pointer
	}
	return value.String()
}

func checkAny(l *glua.LState, n int) glua.LValue {
	if n > l.GetTop() {
		lualib.ArgError(l, n, "value expected")
	}
	return l.Get(n)
}

// checkTable returns the first argument, which must be a table.
func checkTable(l *glua.LState) *glua.LTable {
	t, ok := l.Get(1).(*glua.LTable)
	if !ok {
		lualib.TypeError(l, 1, "table")
	}
	return t
}

func checkFunction(l *glua.LState, n int) *glua.LFunction {
	fn, ok := l.Get(n).(*glua.LFunction)
	if !ok {
		lualib.TypeError(l, n, "function")
	}
	return fn
}

// checkInt returns argument n in the range of a C int, so that adding a few results cannot overflow.
func checkInt(l *glua.LState, n int) int { return int(int32(lualib.ToLong(lualib.CheckNumber(l, n)))) }

func optInt(l *glua.LState, n, otherwise int) int {
	if l.Get(n) == glua.LNil {
		return otherwise
	}
	return checkInt(l, n)
}

func optString(l *glua.LState, n int, otherwise string) string {
	if l.Get(n) == glua.LNil {
		return otherwise
	}
	return lualib.CheckString(l, n)
}

// push pushes the results of a library function, and returns their number for that function to return.
func push(l *glua.LState, values ...glua.LValue) int {
	for _, value := range values {
		l.Push(value)
	}
	return len(values)
}

func pushNumber(l *glua.LState, n float64) int { return push(l, glua.LNumber(n)) }

// call calls a Lua function, and returns its first result.
func call(l *glua.LState, fn glua.LValue, args ...glua.LValue) glua.LValue {
	l.Push(fn)
	l.Call(push(l, args...), 1)
	result := l.Get(-1)
	l.Pop(1)
	return result
}
