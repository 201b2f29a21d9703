package lua

import (
	"math"
	"slices"
	"sort"

	lua "github.com/yuin/gopher-lua"
)

const errReadOnly lua.LString = "Attempt to modify a readonly table"

// checkWritable returns the first argument of a library function that will change it.
func (v *vm) checkWritable(l *lua.LState) *lua.LTable {
	t := checkTable(l)
	if v.isReadOnly(t) {
		raise(l, errReadOnly)
	}
	return t
}

func checkKey(l *lua.LState, key lua.LValue) {
	if n, ok := key.(lua.LNumber); ok && math.IsNaN(float64(n)) {
		fail(l, "table index is NaN")
	} else if key == lua.LNil {
		fail(l, "table index is nil")
	}
}

// arrayIndex returns key if tables keep it in their arrays, and otherwise 0.
func arrayIndex(key lua.LValue) int {
	if n, ok := key.(lua.LNumber); ok && n >= 1 && n < maxArray && n == lua.LNumber(int(n)) {
		return int(n)
	}
	return 0
}

// put is the raw write to a table, which the caller has found writable.
func (v *vm) put(t *lua.LTable, key, value lua.LValue) {
	if i := arrayIndex(key); i > 0 {
		v.putAt(t, i, value)
		return
	}
	if key.Type() == lua.LTString {
		startSmall(t)
	}
	t.RawSetH(key, value)
}

func (v *vm) putAt(t *lua.LTable, i int, value lua.LValue) {
	array := arrayOf(t)
	switch gap := i - len(*array); {
	case i < 1 || i >= maxArray:
	case value == lua.LNil && gap >= 0:
		// Nils left at the end would make a table that is used as a stack quadratic.
		*array = (*array)[:min(i-1, len(*array))]
		for n := len(*array); n > 0 && (*array)[n-1] == lua.LNil; n-- {
			*array = (*array)[:n-1]
		}
		if gap == 0 {
			(*array)[:i][i-1] = lua.LNil
		}
		return
	case gap > 1:
		v.Alloc(slotSize * gap)
		*array = slices.Grow(*array, gap)
	case *array == nil:
		*array = make([]lua.LValue, 0, 4) // rather than 32
	}
	t.RawSetInt(i, value)
}

// item is t[i], without metamethods.
func item(t *lua.LTable, i int) lua.LValue {
	if i >= 1 && i < maxArray {
		return t.RawGetInt(i)
	}
	return t.RawGetH(lua.LNumber(i))
}

// border is #t, even of a list that goes on beyond the array.
func border(t *lua.LTable) int {
	n := t.Len()
	if n < maxArray-1 {
		return n
	}
	return n + sort.Search(len(keysOf(t)), func(i int) bool { return item(t, n+1+i) == lua.LNil })
}

// nextEntry is t.Next, which loses its place if the array has shrunk below key.
func nextEntry(t *lua.LTable, key lua.LValue) (lua.LValue, lua.LValue) {
	if n := len(*arrayOf(t)); arrayIndex(key) > n {
		if key = lua.LNumber(n); n == 0 {
			key = lua.LNil
		}
	}
	return t.Next(key)
}
