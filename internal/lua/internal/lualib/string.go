package lualib

import (
	"math"
	"strings"

	glua "github.com/yuin/gopher-lua"
)

// String returns Lua 5.1's string library. The caller makes it the __index of strings.
func String(l *glua.LState, m Meter) *glua.LTable {
	lib := newLibrary(l, m, map[string]function{
		"byte":    stringByte,
		"char":    stringChar,
		"dump":    stringDump,
		"find":    stringFind,
		"format":  stringFormat,
		"gmatch":  stringGmatch,
		"gsub":    stringGsub,
		"len":     func(c call) int { return c.results(glua.LNumber(len(c.str(1)))) },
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

// fromStart converts a negative position, which counts from the end of s, to one that counts from 1.
func fromStart(position int64, s string) int64 {
	if position < 0 {
		position += int64(len(s)) + 1
	}
	return max(position, 0)
}

// between returns the bytes of s from position first to last, as far as they exist.
func between(s string, first, last int64) string {
	first = max(fromStart(first, s), 1)
	last = min(fromStart(last, s), int64(len(s)))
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
		c.L.Push(glua.LNumber(s[i]))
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
	if c.L.Get(1).Type() != glua.LTFunction {
		TypeError(c.L, 1, "function")
	}
	c.fail("unable to dump given function")
	return 0
}

func stringRep(c call) int {
	s := c.str(1)
	count := max(int(int32(c.integer(2))), 0)
	size := int(min(int64(len(s))*int64(count), math.MaxInt))
	c.Alloc(size)
	c.scan(size)
	return c.results(glua.LString(strings.Repeat(s, count)))
}

// rewriteBytes returns a function from a string to another of the same length, whose byte i is byteOf(s, i).
func rewriteBytes(byteOf func(s string, i int) byte) function {
	return func(c call) int {
		s := c.str(1)
		out := c.newBuffer()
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
