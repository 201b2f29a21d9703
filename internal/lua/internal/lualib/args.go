package lualib

import (
	"fmt"

	glua "github.com/yuin/gopher-lua"
)

// These functions read arguments and raise errors as Lua 5.1 does. gopher-lua has its own, but they
// convert numbers differently, and word their errors differently.

// AsString converts a value for a place where Lua wants a string. It accepts a string or a number.
func AsString(value glua.LValue) (string, bool) {
	switch value := value.(type) {
	case glua.LString:
		return string(value), true
	case glua.LNumber:
		return FormatNumber(float64(value)), true
	}
	return "", false
}

// AsNumber converts a value for a place where Lua wants a number. It accepts a number or a numeral.
func AsNumber(value glua.LValue) (float64, bool) {
	switch value := value.(type) {
	case glua.LNumber:
		return float64(value), true
	case glua.LString:
		return ParseNumber(string(value))
	}
	return 0, false
}

// CheckString returns argument n as a string, or raises an error.
func CheckString(l *glua.LState, n int) string {
	s, ok := AsString(l.Get(n))
	if !ok {
		TypeError(l, n, "string")
	}
	return s
}

// CheckNumber returns argument n as a number, or raises an error.
func CheckNumber(l *glua.LState, n int) float64 {
	f, ok := AsNumber(l.Get(n))
	if !ok {
		TypeError(l, n, "number")
	}
	return f
}

// Fail raises an error from a library function, and does not return. If Lua code made the call, the
// message begins with the position of that code.
func Fail(l *glua.LState, format string, args ...any) {
	l.Error(glua.LString(callerPosition(l)+fmt.Sprintf(format, args...)), 0)
}

// ArgError is like Fail, for an error about argument n.
func ArgError(l *glua.LState, n int, problem string) {
	Fail(l, "bad argument #%d to '%s' (%s)", n, calledName(l), problem)
}

// TypeError is like Fail, for an argument that is not of the type named by want.
func TypeError(l *glua.LState, n int, want string) {
	got := "no value"
	if n <= l.GetTop() {
		got = l.Get(n).Type().String()
	}
	ArgError(l, n, want+" expected, got "+got)
}

// callerPosition returns "chunk:line: " for the running function's caller, or "" if that is not Lua code.
func callerPosition(l *glua.LState) string {
	where := l.Where(1)
	if where == "" || where == "[G]:" {
		return ""
	}
	return where + " "
}

// calledName returns the name by which Lua code called the running function, or "?".
func calledName(l *glua.LState) string {
	frame, ok := l.GetStack(0)
	if !ok || callerPosition(l) == "" {
		return "?"
	}
	_, err := l.GetInfo("n", frame, glua.LNil)
	if err != nil || frame.Name == "(anonymous)" {
		return "?"
	}
	return frame.Name
}
