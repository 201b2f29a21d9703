package lua

import (
	"sort"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (v *vm) tableFunctions() functions {
	return functions{
		"insert": v.insert, "remove": v.remove, "concat": v.concatList, "sort": v.sortList,
		"maxn": maxn, "foreach": v.foreach, "foreachi": v.foreachi,
		"getn": func(l *lua.LState) int { return pushNumber(l, float64(border(checkTable(l)))) },
		"setn": func(l *lua.LState) int {
			checkTable(l)
			fail(l, "'setn' is obsolete")
			return 0
		},
	}
}

func (v *vm) insert(l *lua.LState) int {
	t := v.checkWritable(l)
	end := border(t) + 1
	at := end
	if l.GetTop() == 3 {
		at = checkInt(l, 2)
	} else if l.GetTop() != 2 {
		fail(l, "wrong number of arguments to 'insert'")
	}
	for i := end; i > at; i-- {
		v.Step(1)
		v.putAt(t, i, item(t, i-1))
	}
	v.putAt(t, at, l.Get(-1))
	return 0
}

func (v *vm) remove(l *lua.LState) int {
	t := v.checkWritable(l)
	end := border(t)
	at := optInt(l, 2, end)
	if at < 1 || at > end {
		return 0
	}
	removed := item(t, at)
	if array := *arrayOf(t); end <= len(array) {
		copy(array[at-1:], array[at:end])
	} else {
		for i := at; i < end; i++ {
			v.Step(1)
			v.putAt(t, i, item(t, i+1))
		}
	}
	v.putAt(t, end, lua.LNil)
	return push(l, removed)
}

func (v *vm) concatList(l *lua.LState) int {
	separator, t := optString(l, 2, ""), checkTable(l)
	first, last := optInt(l, 3, 1), optInt(l, 4, border(t))
	var parts []string
	for i := first; i <= last; i++ {
		s, ok := asString(item(t, i))
		if !ok {
			fail(l, "invalid value (%s) at index %d in table for 'concat'", item(t, i).Type(), i)
		}
		v.Alloc(slotSize + len(s) + len(separator))
		parts = append(parts, s)
	}
	return push(l, lua.LString(strings.Join(parts, separator)))
}

func (v *vm) sortList(l *lua.LState) int {
	s := sorter{vm: v, l: l, t: v.checkWritable(l)}
	if l.Get(2) != lua.LNil {
		s.less = checkFunction(l, 2)
	}
	sort.Sort(s)
	return 0
}

// A sorter sorts a list in place, so the comparison may do to it what it likes.
type sorter struct {
	vm   *vm
	l    *lua.LState
	t    *lua.LTable
	less *lua.LFunction
}

func (s sorter) Len() int { return border(s.t) }

func (s sorter) Swap(i, j int) {
	a, b := item(s.t, i+1), item(s.t, j+1)
	s.vm.putAt(s.t, i+1, b)
	s.vm.putAt(s.t, j+1, a)
}

func (s sorter) Less(i, j int) bool {
	a, b := item(s.t, i+1), item(s.t, j+1)
	s.vm.Step(1)
	if s.less != nil {
		return lua.LVAsBool(call(s.l, s.less, a, b))
	}
	if kind := a.Type(); kind != b.Type() || !lua.LVCanConvToString(a) && metamethod(a, "__lt") == lua.LNil {
		raise(s.l, lua.LString(incomparable(kind.String(), b.Type().String())))
	}
	return s.l.LessThan(a, b)
}

func maxn(l *lua.LState) int {
	t := checkTable(l)
	most := lua.LNumber(t.Len())
	for _, key := range keysOf(t) {
		if n, ok := key.(lua.LNumber); ok && n > most && t.RawGetH(n) != lua.LNil {
			most = n
		}
	}
	return push(l, most)
}

func (v *vm) foreach(l *lua.LState) int {
	t, fn := checkTable(l), checkFunction(l, 2)
	for key, value := t.Next(lua.LNil); key != lua.LNil; key, value = nextEntry(t, key) {
		v.Step(1)
		if result := call(l, fn, key, value); result != lua.LNil {
			return push(l, result)
		}
	}
	return 0
}

func (v *vm) foreachi(l *lua.LState) int {
	t, fn := checkTable(l), checkFunction(l, 2)
	for i := range border(t) {
		v.Step(1)
		if result := call(l, fn, lua.LNumber(i+1), item(t, i+1)); result != lua.LNil {
			return push(l, result)
		}
	}
	return 0
}
