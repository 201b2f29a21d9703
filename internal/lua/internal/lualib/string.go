package lualib

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// String returns Lua 5.1's string library. The caller makes it the __index of strings.
func String(l *lua.LState, m Meter) *lua.LTable {
	lib := newLibrary(l, m, map[string]function{
		"byte":    stringByte,
		"char":    stringChar,
		"dump":    stringDump,
		"find":    stringFind,
		"format":  stringFormat,
		"gmatch":  stringGmatch,
		"gsub":    stringGsub,
		"len":     func(c call) int { return c.results(lua.LNumber(len(c.str(1)))) },
		"lower":   rewriteBytes(func(s string, i int) byte { return toLower(s[i]) }),
		"match":   stringMatch,
		"rep":     stringRep,
		"reverse": rewriteBytes(func(s string, i int) byte { return s[len(s)-1-i] }),
		"sub":     stringSub,
		"upper":   rewriteBytes(func(s string, i int) byte { return toUpper(s[i]) }),
	})
	lib.RawSetString("gfind", lib.RawGetString("gmatch"))
	return lib
}

// fromStart resolves a position that counts from 1, or from the end if negative.
func fromStart(position int64, s string) int64 {
	if position < 0 {
		position += int64(len(s)) + 1
	}
	return max(position, 0)
}

// between returns the bytes of s from position first to last, as far as they exist.
func between(s string, first, last int64) string {
	first, last = max(fromStart(first, s), 1), min(fromStart(last, s), int64(len(s)))
	if first > last {
		return ""
	}
	return s[first-1 : last]
}

func stringSub(c call) int {
	return c.results(c.excerpt(between(c.str(1), c.integer(2), c.optInteger(3, -1))))
}

func stringByte(c call) int {
	s := c.str(1)
	first := fromStart(c.optInteger(2, 1), s)
	s = between(s, first, c.optInteger(3, first))
	c.needStack(len(s), "string slice too long")
	c.Step(len(s))
	for i := range len(s) {
		c.L.Push(lua.LNumber(s[i]))
	}
	return len(s)
}

func stringChar(c call) int {
	out := c.newBuffer()
	for n := 1; n <= c.L.GetTop(); n++ {
		c.Step(1)
		code := int32(c.integer(n))
		if code < 0 || code > math.MaxUint8 {
			c.failArg(n, "invalid value")
		}
		out.addByte(byte(code))
	}
	return c.results(out.value())
}

// stringDump always fails: there is no bytecode that a script could load again.
func stringDump(c call) int {
	if c.L.Get(1).Type() != lua.LTFunction {
		c.failType(1, "function")
	}
	c.fail("unable to dump given function")
	return 0
}

func stringRep(c call) int {
	s, count := c.str(1), max(int(int32(c.integer(2))), 0)
	size := int(min(int64(len(s))*int64(count), math.MaxInt))
	c.Alloc(size)
	c.scan(size)
	return c.results(lua.LString(strings.Repeat(s, count)))
}

// rewriteBytes makes a function whose result is as long as its argument.
func rewriteBytes(byteOf func(s string, i int) byte) function {
	return func(c call) int {
		s, out := c.str(1), c.newBuffer()
		out.reserve(len(s))
		for i := range len(s) {
			if i%bytesPerStep == 0 {
				c.Step(1)
			}
			out.addByte(byteOf(s, i))
		}
		return c.results(out.value())
	}
}
