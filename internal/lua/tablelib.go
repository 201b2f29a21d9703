package lua

import (
	"sort"
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// tableLib is Lua's table library.
type tableLib struct {
	meter  *meter
	tables *tableWriter
}

func (lib *tableLib) functions() functions {
	return functions{
		"insert": lib.insert, "remove": lib.remove, "concat": lib.concatList, "sort": lib.sortList,
		"maxn": maxn, "foreach": lib.foreach, "foreachi": lib.foreachi,
		"getn": func(l *glua.LState) int { return pushNumber(l, float64(tableLength(checkTable(l)))) },
		"setn": func(l *glua.LState) int {
			checkTable(l)
			lualib.Fail(l, "'setn' is obsolete")
			return 0
		},
	}
}

func (lib *tableLib) insert(l *glua.LState) int {
	t := lib.tables.checkWritable(l)
	end := tableLength(t) + 1
	at := end
	if l.GetTop() == 3 {
		at = checkInt(l, 2)
	} else if l.GetTop() != 2 {
		lualib.Fail(l, "wrong number of arguments to 'insert'")
	}
	for i := end; i > at; i-- {
		lib.meter.Step(1)
		lib.tables.putAt(t, i, item(t, i-1))
	}
	lib.tables.putAt(t, at, l.Get(-1))
	return 0
}

func (lib *tableLib) remove(l *glua.LState) int {
	t := lib.tables.checkWritable(l)
	end := tableLength(t)
	at := optInt(l, 2, end)
	if at < 1 || at > end {
		return 0
	}
	removed := item(t, at)
	array := *arrayOf(t)
	if end <= len(array) {
		copy(array[at-1:], array[at:end])
	} else {
		for i := at; i < end; i++ {
			lib.meter.Step(1)
			lib.tables.putAt(t, i, item(t, i+1))
		}
	}
	lib.tables.putAt(t, end, glua.LNil)
	return push(l, removed)
}

func (lib *tableLib) concatList(l *glua.LState) int {
	separator := optString(l, 2, "") // Lua checks this argument first
	t := checkTable(l)
	first, last := optInt(l, 3, 1), optInt(l, 4, tableLength(t))
	var parts []string
	for i := first; i <= last; i++ {
		s, ok := lualib.AsString(item(t, i))
		if !ok {
			lualib.Fail(l, "invalid value (%s) at index %d in table for 'concat'", item(t, i).Type(), i)
		}
		lib.meter.Alloc(slotSize + len(s) + len(separator))
		parts = append(parts, s)
	}
	return push(l, glua.LString(strings.Join(parts, separator)))
}

func (lib *tableLib) sortList(l *glua.LState) int {
	s := sorter{lib: lib, l: l, t: lib.tables.checkWritable(l)}
	if l.Get(2) != glua.LNil {
		s.less = checkFunction(l, 2)
	}
	sort.Sort(s)
	return 0
}

// A sorter is the sort.Interface of a Lua list. It goes through the table at every access, so it stays
// safe if the script's comparison function changes the list.
type sorter struct {
	lib  *tableLib
	l    *glua.LState
	t    *glua.LTable
	less *glua.LFunction
}

func (s sorter) Len() int { return tableLength(s.t) }

func (s sorter) Swap(i, j int) {
	a, b := item(s.t, i+1), item(s.t, j+1)
	s.lib.tables.putAt(s.t, i+1, b)
	s.lib.tables.putAt(s.t, j+1, a)
}

func (s sorter) Less(i, j int) bool {
	a, b := item(s.t, i+1), item(s.t, j+1)
	s.lib.meter.Step(1)
	if s.less != nil {
		return glua.LVAsBool(call(s.l, s.less, a, b))
	}
	if a.Type() != b.Type() || !glua.LVCanConvToString(a) && metamethod(a, "__lt") == glua.LNil {
		raise(s.l, glua.LString(incomparable(a.Type().String(), b.Type().String())))
	}
	return s.l.LessThan(a, b)
}

func maxn(l *glua.LState) int {
	t := checkTable(l)
	most := glua.LNumber(t.Len())
	for _, key := range keysOf(t) {
		if n, ok := key.(glua.LNumber); ok && n > most && t.RawGetH(n) != glua.LNil {
			most = n
		}
	}
	return push(l, most)
}

func (lib *tableLib) foreach(l *glua.LState) int {
	t, fn := checkTable(l), checkFunction(l, 2)
	for key, value := t.Next(glua.LNil); key != glua.LNil; key, value = nextEntry(t, key) {
		lib.meter.Step(1)
		result := call(l, fn, key, value)
		if result != glua.LNil {
			return push(l, result)
		}
	}
	return 0
}

func (lib *tableLib) foreachi(l *glua.LState) int {
	t, fn := checkTable(l), checkFunction(l, 2)
	for i := range tableLength(t) {
		lib.meter.Step(1)
		result := call(l, fn, glua.LNumber(i+1), item(t, i+1))
		if result != glua.LNil {
			return push(l, result)
		}
	}
	return 0
}
