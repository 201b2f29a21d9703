package lua

import (
	"math"
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// operators are the Go functions that compiled code calls in place of some of gopher-lua's
// instructions. Package compiler says what each one does.
type operators struct {
	meter  *meter
	tables *tableWriter
}

func (o *operators) functions() functions {
	return functions{
		compiler.Concat: o.concat, compiler.Modulo: arithmetic("__mod", modulo), compiler.Length: length,
		compiler.Store: o.store, compiler.Key: o.key, compiler.Extend: o.extend, compiler.Pack: o.pack,
		compiler.ForValue: forValue,
	}
}

// stringArithmetic returns the metamethods for arithmetic on strings. Without them gopher-lua would
// convert the strings itself, and it reads "010" as 8.
func stringArithmetic() functions {
	return functions{
		"__add": arithmetic("__add", func(a, b float64) float64 { return a + b }),
		"__sub": arithmetic("__sub", func(a, b float64) float64 { return a - b }),
		"__mul": arithmetic("__mul", func(a, b float64) float64 { return a * b }),
		"__div": arithmetic("__div", func(a, b float64) float64 { return a / b }),
		"__pow": arithmetic("__pow", math.Pow),
		"__unm": func(l *glua.LState) int {
			n, ok := lualib.AsNumber(l.Get(1))
			if !ok {
				operandError(l, attemptArithmetic, 1, l.Get(1))
			}
			return pushNumber(l, -n)
		},
	}
}

// modulo is Lua's a % b. The conversion to float64 stops Go from fusing the multiplication and the
// subtraction into one operation, which would round differently.
func modulo(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) }

// arithmetic returns a binary operator. It applies op to numbers and numerals, and tries the metamethod
// named by event for any other operands.
func arithmetic(event string, op func(a, b float64) float64) glua.LGFunction {
	return func(l *glua.LState) int {
		x, aIsNumber := lualib.AsNumber(l.Get(1))
		y, bIsNumber := lualib.AsNumber(l.Get(2))
		if aIsNumber && bIsNumber {
			return pushNumber(l, op(x, y))
		}
		return push(l, callMetamethod(l, event, 1, aIsNumber, attemptArithmetic))
	}
}

// metamethod returns a table's handler for an event, or Lua's nil. It ignores the metamethods of
// strings, because those are the functions of this file.
func metamethod(value glua.LValue, event string) glua.LValue {
	if t, ok := value.(*glua.LTable); ok {
		if meta, ok := t.Metatable.(*glua.LTable); ok {
			return meta.RawGetString(event)
		}
	}
	return glua.LNil
}

// callMetamethod applies a metamethod to arguments n and n+1, at least one of which has the wrong type
// for the plain operation. If neither has the metamethod, it raises an error about the first argument,
// or about the second if firstFits.
func callMetamethod(l *glua.LState, event string, n int, firstFits bool, attempt string) glua.LValue {
	a, b := l.Get(n), l.Get(n+1)
	for _, operand := range [...]glua.LValue{a, b} {
		if handler := metamethod(operand, event); handler != glua.LNil {
			return call(l, handler, a, b)
		}
	}
	if firstFits {
		n++
	}
	operandError(l, attempt, n, l.Get(n))
	return nil
}

// concat concatenates its arguments from the right, as Lua does. It joins each run of strings and
// numbers in one step.
func (o *operators) concat(l *glua.LState) int {
	for top := l.GetTop(); top > 1; top = l.GetTop() {
		first := top + 1
		for first > 1 && glua.LVCanConvToString(l.Get(first-1)) {
			first--
		}
		if first < top {
			l.Replace(first, o.join(l, first, top))
		} else {
			first = top - 1
			l.Replace(first, callMetamethod(l, "__concat", first, glua.LVCanConvToString(l.Get(first)), "concatenate"))
		}
		l.SetTop(first)
	}
	return 1
}

// join concatenates the arguments from first to last, which must be strings or numbers.
func (o *operators) join(l *glua.LState, first, last int) glua.LString {
	parts := make([]string, 0, 8)
	size := 0
	for i := first; i <= last; i++ {
		s, _ := lualib.AsString(l.Get(i))
		parts = append(parts, s)
		size += len(s)
	}
	o.meter.Alloc(size)
	return glua.LString(strings.Join(parts, ""))
}

// length is the # operator. It ignores __len, as Lua 5.1 does for tables.
func length(l *glua.LState) int {
	switch value := l.Get(1).(type) {
	case glua.LString:
		return pushNumber(l, float64(len(value)))
	case *glua.LTable:
		return pushNumber(l, float64(tableLength(value)))
	}
	operandError(l, "get length of", 1, l.Get(1))
	return 0
}

// store is the assignment t[k] = v. It follows __newindex, and refuses a read-only table.
func (o *operators) store(l *glua.LState) int {
	target, key, value := l.Get(1), l.Get(2), l.Get(3)
	for range glua.MaxTableGetLoop {
		t, ok := target.(*glua.LTable)
		if !ok {
			operandError(l, "index", 1, target)
		}
		if o.tables.isReadOnly(t) {
			lualib.Fail(l, "%s", errReadOnly)
		}
		handler := metamethod(t, "__newindex")
		if handler == glua.LNil || t.RawGet(key) != glua.LNil {
			checkKey(l, key)
			o.tables.backup.beforeWrite(t, o.meter)
			o.tables.put(t, key, value)
			return 0
		}
		if handler.Type() == glua.LTFunction {
			call(l, handler, t, key, value)
			return 0
		}
		target = handler
	}
	lualib.Fail(l, "loop in settable")
	return 0
}

// key returns its argument, which is about to be a key in a table constructor. It accounts for the
// array part that a large index would allocate.
func (o *operators) key(l *glua.LState) int {
	o.meter.Alloc(slotSize * arrayIndex(l.Get(1)))
	return 1
}

// extend appends the values of a call or of "...", when that ends a table constructor.
func (o *operators) extend(l *glua.LState) int {
	t := l.ToTable(1)
	o.putArguments(l, t, l.ToInt(2), 3)
	return push(l, t)
}

// pack builds the table "arg" of a function that takes variable arguments.
func (o *operators) pack(l *glua.LState) int {
	t := l.CreateTable(0, 1)
	o.putArguments(l, t, 0, 1)
	t.RawSetString("n", glua.LNumber(l.GetTop()))
	return push(l, t)
}

// putArguments stores the arguments from number first onward in t, starting at index after+1.
func (o *operators) putArguments(l *glua.LState, t *glua.LTable, after, first int) {
	o.meter.Alloc(slotSize * l.GetTop())
	for i := first; i <= l.GetTop(); i++ {
		after++
		t.RawSetInt(after, l.Get(i))
	}
}

// forValue converts the initial value, the limit or the step of a numeric for loop to a number.
func forValue(l *glua.LState) int {
	n, ok := lualib.AsNumber(l.Get(1))
	if !ok {
		lualib.Fail(l, "'for' %s must be a number", l.Get(2).String())
	}
	return pushNumber(l, n)
}
