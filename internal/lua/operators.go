package lua

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
)

// operators are the functions that compiled code calls in place of instructions.
func (v *vm) operators() functions {
	return functions{
		compiler.Concat: v.concat, compiler.Modulo: arithmetic("__mod", modulo), compiler.Length: length,
		compiler.Store: v.store, compiler.Key: v.key, compiler.Extend: v.extend, compiler.Pack: v.pack,
		compiler.ForValue: forValue,
	}
}

// stringArithmetic keeps the machine from converting strings itself: it reads "010" as 8.
func stringArithmetic() functions {
	return functions{
		"__add": arithmetic("__add", func(a, b float64) float64 { return a + b }),
		"__sub": arithmetic("__sub", func(a, b float64) float64 { return a - b }),
		"__mul": arithmetic("__mul", func(a, b float64) float64 { return a * b }),
		"__div": arithmetic("__div", func(a, b float64) float64 { return a / b }),
		"__pow": arithmetic("__pow", math.Pow),
		"__unm": func(l *lua.LState) int {
			n, ok := asNumber(l.Get(1))
			if !ok {
				operandError(l, attemptArithmetic, 1, l.Get(1))
			}
			return pushNumber(l, -n)
		},
	}
}

// modulo's conversion forbids a fused multiply-add, which would round otherwise.
func modulo(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) }

func arithmetic(event string, op func(a, b float64) float64) lua.LGFunction {
	return func(l *lua.LState) int {
		x, aIsNumber := asNumber(l.Get(1))
		y, bIsNumber := asNumber(l.Get(2))
		if aIsNumber && bIsNumber {
			return pushNumber(l, op(x, y))
		}
		return push(l, callMetamethod(l, event, 1, aIsNumber, attemptArithmetic))
	}
}

// metamethod looks only at tables: those of strings are this file's own.
func metamethod(value lua.LValue, event string) lua.LValue {
	if t, ok := value.(*lua.LTable); ok {
		if meta, ok := t.Metatable.(*lua.LTable); ok {
			return meta.RawGetString(event)
		}
	}
	return lua.LNil
}

// callMetamethod does an operation on the arguments n and n+1, which do not both fit it.
func callMetamethod(l *lua.LState, event string, n int, firstFits bool, attempt string) lua.LValue {
	a, b := l.Get(n), l.Get(n+1)
	for _, operand := range [...]lua.LValue{a, b} {
		if handler := metamethod(operand, event); handler != lua.LNil {
			return call(l, handler, a, b)
		}
	}
	if firstFits {
		n++
	}
	operandError(l, attempt, n, l.Get(n))
	return nil
}

// concat works from the right, and joins each run of strings and numbers at once.
func (v *vm) concat(l *lua.LState) int {
	for top := l.GetTop(); top > 1; top = l.GetTop() {
		first := top + 1
		for first > 1 && lua.LVCanConvToString(l.Get(first-1)) {
			first--
		}
		if first < top {
			l.Replace(first, v.join(l, first, top))
		} else {
			first = top - 1
			l.Replace(first, callMetamethod(l, "__concat", first, lua.LVCanConvToString(l.Get(first)), "concatenate"))
		}
		l.SetTop(first)
	}
	return 1
}

func (v *vm) join(l *lua.LState, first, last int) lua.LString {
	parts, size := make([]string, 0, 8), 0
	for i := first; i <= last; i++ {
		s, _ := asString(l.Get(i))
		parts, size = append(parts, s), size+len(s)
	}
	v.Alloc(size)
	return lua.LString(strings.Join(parts, ""))
}

// length ignores __len, as Lua 5.1 does for tables.
func length(l *lua.LState) int {
	switch value := l.Get(1).(type) {
	case lua.LString:
		return pushNumber(l, float64(len(value)))
	case *lua.LTable:
		return pushNumber(l, float64(border(value)))
	}
	operandError(l, "get length of", 1, l.Get(1))
	return 0
}

// store is an assignment to a field.
func (v *vm) store(l *lua.LState) int {
	target, key, value := l.Get(1), l.Get(2), l.Get(3)
	for range lua.MaxTableGetLoop {
		t, ok := target.(*lua.LTable)
		if !ok {
			operandError(l, "index", 1, target)
		}
		if v.isReadOnly(t) {
			fail(l, "%s", errReadOnly)
		}
		handler := metamethod(t, "__newindex")
		if handler == lua.LNil || t.RawGet(key) != lua.LNil {
			checkKey(l, key)
			v.put(t, key, value)
			return 0
		}
		if handler.Type() == lua.LTFunction {
			call(l, handler, t, key, value)
			return 0
		}
		target = handler
	}
	fail(l, "loop in settable")
	return 0
}

func (v *vm) key(l *lua.LState) int {
	v.Alloc(slotSize * arrayIndex(l.Get(1)))
	return 1
}

func (v *vm) extend(l *lua.LState) int {
	t := l.ToTable(1)
	v.putArguments(l, t, l.ToInt(2), 3)
	return push(l, t)
}

func (v *vm) pack(l *lua.LState) int {
	t := l.CreateTable(0, 1)
	v.putArguments(l, t, 0, 1)
	t.RawSetString("n", lua.LNumber(l.GetTop()))
	return push(l, t)
}

// putArguments stores the arguments from the first-th in a new table, after an index.
func (v *vm) putArguments(l *lua.LState, t *lua.LTable, after, first int) {
	v.Alloc(slotSize * l.GetTop())
	for i := first; i <= l.GetTop(); i++ {
		after++
		t.RawSetInt(after, l.Get(i))
	}
}

func forValue(l *lua.LState) int {
	n, ok := asNumber(l.Get(1))
	if !ok {
		fail(l, "'for' %s must be a number", l.Get(2).String())
	}
	return pushNumber(l, n)
}
