package lua

import (
	"math"
	"slices"
	"sort"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

const errReadOnly glua.LString = "Attempt to modify a readonly table"

// A tableWriter makes a script's writes to tables. It knows which tables are read-only, and it accounts
// for the memory that a write can take.
type tableWriter struct {
	meter    *meter
	readOnly map[*glua.LTable]struct{}
	backup   tableBackup
}

// freeze makes a table read-only, along with every table that it leads to.
func (w *tableWriter) freeze(value glua.LValue) {
	if t, ok := value.(*glua.LTable); ok && !w.isReadOnly(t) {
		w.readOnly[t] = struct{}{}
		w.freeze(t.Metatable)
		t.ForEach(func(_, item glua.LValue) { w.freeze(item) })
	}
}

func (w *tableWriter) isReadOnly(t *glua.LTable) bool {
	_, ok := w.readOnly[t]
	return ok
}

// checkWritable returns the first argument, which must be a table that is not read-only, ready to be written to.
func (w *tableWriter) checkWritable(l *glua.LState) *glua.LTable {
	t := checkTable(l)
	if w.isReadOnly(t) {
		raise(l, errReadOnly)
	}
	w.backup.beforeWrite(t, w.meter)
	return t
}

func checkKey(l *glua.LState, key glua.LValue) {
	if n, ok := key.(glua.LNumber); ok && math.IsNaN(float64(n)) {
		lualib.Fail(l, "table index is NaN")
	} else if key == glua.LNil {
		lualib.Fail(l, "table index is nil")
	}
}

// arrayIndex returns key as an int if it belongs in a table's array part, and 0 otherwise.
func arrayIndex(key glua.LValue) int {
	if n, ok := key.(glua.LNumber); ok && n >= 1 && n < maxArray && n == glua.LNumber(int(n)) {
		return int(n)
	}
	return 0
}

// put sets t[key], without metamethods. The caller must have checked that t is not read-only.
func (w *tableWriter) put(t *glua.LTable, key, value glua.LValue) {
	if i := arrayIndex(key); i > 0 {
		w.putAt(t, i, value)
		return
	}
	if key.Type() == glua.LTString {
		initStringKeys(t)
	}
	t.RawSetH(key, value)
}

// putAt is like put, for an integer key.
func (w *tableWriter) putAt(t *glua.LTable, i int, value glua.LValue) {
	array := arrayOf(t)
	growth := i - len(*array)
	switch {
	case i < 1 || i >= maxArray: // the key goes in the hash part
	case value == glua.LNil && growth >= 0:
		if growth == 0 {
			(*array)[i-1] = glua.LNil
		}
		trimNils(array)
		return
	case growth > 1:
		w.meter.Alloc(slotSize * growth)
		*array = slices.Grow(*array, growth)
	case *array == nil:
		*array = make([]glua.LValue, 0, 4) // gopher-lua would make room for 32
	}
	t.RawSetInt(i, value)
}

// trimNils removes the nils at the end of a table's array part. gopher-lua would scan them whenever it
// takes the table's length, so emptying a table that is used as a stack would take quadratic time.
func trimNils(array *[]glua.LValue) {
	n := len(*array)
	for n > 0 && (*array)[n-1] == glua.LNil {
		n--
	}
	*array = (*array)[:n]
}

// item returns t[i], without metamethods.
func item(t *glua.LTable, i int) glua.LValue {
	if i >= 1 && i < maxArray {
		return t.RawGetInt(i)
	}
	return t.RawGetH(glua.LNumber(i))
}

// tableLength returns #t. Unlike t.Len, it follows a list that continues into the hash part.
func tableLength(t *glua.LTable) int {
	n := t.Len()
	if n < maxArray-1 {
		return n
	}
	return n + sort.Search(len(keysOf(t)), func(i int) bool { return item(t, n+1+i) == glua.LNil })
}

// nextEntry is like t.Next, but keeps its place when the array part has shrunk to below key.
func nextEntry(t *glua.LTable, key glua.LValue) (glua.LValue, glua.LValue) {
	n := len(*arrayOf(t))
	switch {
	case arrayIndex(key) <= n:
		return t.Next(key)
	case n == 0:
		return t.Next(glua.LNil)
	}
	return t.Next(glua.LNumber(n))
}
