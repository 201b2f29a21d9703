package lualib

import (
	"maps"
	"slices"

	glua "github.com/yuin/gopher-lua"
)

// maxStack is how many values, arguments included, a library function may hold in Redis.
const maxStack = 8000

// A call is one invocation of a library function: the thread that holds its arguments, and the meter
// that it reports to.
type call struct {
	L *glua.LState
	Meter
}

// A function is a library function. It pushes its results, and returns how many there are.
type function func(call) int

// bind turns f into a Lua function. kept lists the Lua values that f refers to. They become upvalues,
// so that a count of the script's memory finds them.
func (f function) bind(l *glua.LState, m Meter, kept ...glua.LValue) *glua.LFunction {
	return l.NewClosure(func(thread *glua.LState) int { return f(call{thread, m}) }, kept...)
}

// newLibrary fills a table in sorted order, so that pairs gives the same order on every node.
func newLibrary(l *glua.LState, m Meter, functions map[string]function) *glua.LTable {
	lib := l.CreateTable(0, len(functions))
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		lib.RawSetString(name, functions[name].bind(l, m))
	}
	return lib
}

// results pushes values and returns their number.
func (c call) results(values ...glua.LValue) int {
	for _, v := range values {
		c.L.Push(v)
	}
	return len(values)
}

// needStack raises an error unless n more values fit on the stack.
func (c call) needStack(n int, what string) {
	if c.L.GetTop()+n > maxStack {
		c.fail("stack overflow (%s)", what)
	}
}

func (c call) fail(format string, args ...any) { Fail(c.L, format, args...) }
func (c call) failArg(n int, problem string)   { ArgError(c.L, n, problem) }

func (c call) str(n int) string     { return CheckString(c.L, n) }
func (c call) number(n int) float64 { return CheckNumber(c.L, n) }

// cString returns argument n up to its first zero byte.
func (c call) cString(n int) string {
	s := BeforeNUL(c.str(n))
	c.scan(len(s))
	return s
}

func (c call) integer(n int) int64 { return ToLong(c.number(n)) }

func (c call) optInteger(n int, otherwise int64) int64 {
	if c.L.Get(n) == glua.LNil {
		return otherwise
	}
	return c.integer(n)
}
