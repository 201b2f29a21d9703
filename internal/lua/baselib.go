package lua

import (
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// maxResults is how many values unpack may return, as in Redis.
const maxResults = 8000

func (v *vm) baseFunctions() functions {
	next, nextItem := v.root.NewFunction(baseNext), v.root.NewFunction(ipairsNext)
	return functions{
		"assert": v.assert, "error": v.raiseError, "pcall": v.pcall, "xpcall": v.xpcall,
		"load": v.load, "loadstring": v.loadstring,
		"getmetatable": v.getmetatable, "setmetatable": v.setmetatable, "rawset": v.rawset,
		"next": baseNext, "select": baseSelect, "unpack": unpack, "tonumber": tonumber, "tostring": tostring,
		"collectgarbage": v.collectgarbage,

		"gcinfo":   func(l *lua.LState) int { return pushNumber(l, float64(v.takeCensus()>>10)) },
		"pairs":    func(l *lua.LState) int { return push(l, next, checkTable(l), lua.LNil) },
		"ipairs":   func(l *lua.LState) int { return push(l, nextItem, checkTable(l), lua.LNumber(0)) },
		"rawget":   func(l *lua.LState) int { return push(l, checkTable(l).RawGet(checkAny(l, 2))) },
		"rawequal": func(l *lua.LState) int { return push(l, lua.LBool(checkAny(l, 1) == checkAny(l, 2))) },
		"type":     func(l *lua.LState) int { return push(l, lua.LString(checkAny(l, 1).Type().String())) },
	}
}

func (v *vm) assert(l *lua.LState) int {
	if lua.LVIsFalse(checkAny(l, 1)) {
		v.raiseAt(l, lua.LString(optString(l, 2, "assertion failed!")), 1)
	}
	return l.GetTop()
}

func (v *vm) raiseError(l *lua.LState) int {
	v.raiseAt(l, l.Get(1), optInt(l, 2, 1))
	return 0
}

// raiseAt raises a value, after the position of a level if it is a string or a number.
func (v *vm) raiseAt(l *lua.LState, value lua.LValue, level int) {
	if message, ok := asString(value); ok && level > 0 {
		v.Alloc(len(message))
		value = lua.LString(position(l, min(level, maxThreads)) + message)
	}
	raise(l, value)
}

// try makes a protected call of the whole of L's stack, and moves the results there after true.
func (v *vm) try(l *lua.LState) (failure lua.LValue) {
	t := v.takeThread()
	l.XMoveTo(t.l, l.GetTop())
	if failure = v.protect(t); failure == nil {
		l.Push(lua.LTrue)
		t.l.XMoveTo(l, t.l.GetTop())
		v.releaseThread(t)
	}
	return failure
}

// pcall gives the error of a redis.call as a string, as Redis's does.
func (v *vm) pcall(l *lua.LState) int {
	checkAny(l, 1)
	failure := v.try(l)
	if failure == nil {
		return l.GetTop()
	}
	if t, ok := failure.(*lua.LTable); ok && lua.LVCanConvToString(t.RawGetString("err")) {
		failure = t.RawGetString("err")
	}
	return push(l, lua.LFalse, failure)
}

// xpcall calls the handler after the stack has unwound. Only a debug library could tell.
func (v *vm) xpcall(l *lua.LState) int {
	handler := checkAny(l, 2)
	body := l.Get(1)
	l.SetTop(0)
	l.Push(body)
	failure := v.try(l)
	if failure == nil {
		return l.GetTop()
	}
	push(l, handler, failure)
	if v.try(l) != nil {
		return push(l, lua.LFalse, lua.LString("error in error handling"))
	}
	return push(l, lua.LFalse, l.Get(2))
}

func (v *vm) getmetatable(l *lua.LState) int {
	if checkAny(l, 1).Type() == lua.LTString {
		return push(l, v.stringMeta)
	}
	return push(l, l.GetMetatable(l.Get(1)))
}

func (v *vm) setmetatable(l *lua.LState) int {
	t, meta := checkTable(l), l.Get(2)
	if l.GetTop() < 2 || meta != lua.LNil && meta.Type() != lua.LTTable {
		argError(l, 2, "nil or table expected")
	}
	if metamethod(t, "__metatable") != lua.LNil {
		fail(l, "cannot change a protected metatable")
	}
	v.checkWritable(l).Metatable = meta
	return push(l, t)
}

func (v *vm) rawset(l *lua.LState) int {
	t, key, value := v.checkWritable(l), checkAny(l, 2), checkAny(l, 3)
	checkKey(l, key)
	v.put(t, key, value)
	return push(l, t)
}

func baseNext(l *lua.LState) int {
	key, value := nextEntry(checkTable(l), l.Get(2))
	if key == lua.LNil {
		return push(l, lua.LNil)
	}
	return push(l, key, value)
}

func ipairsNext(l *lua.LState) int {
	i := checkInt(l, 2) + 1
	value := item(checkTable(l), i)
	if value == lua.LNil {
		return 0
	}
	return push(l, lua.LNumber(i), value)
}

func baseSelect(l *lua.LState) int {
	top := l.GetTop()
	if s, ok := l.Get(1).(lua.LString); ok && strings.HasPrefix(string(s), "#") {
		return pushNumber(l, float64(top-1))
	}
	i := min(checkInt(l, 1), top)
	if i < 0 {
		i += top
	}
	if i < 1 {
		argError(l, 1, "index out of range")
	}
	return top - i
}

func unpack(l *lua.LState) int {
	t := checkTable(l)
	first, last := optInt(l, 2, 1), optInt(l, 3, border(t))
	count := max(last-first+1, 0)
	if count+l.GetTop() > maxResults {
		fail(l, "too many results to unpack")
	}
	for i := range count {
		l.Push(item(t, first+i))
	}
	return count
}

func tonumber(l *lua.LState) int {
	base := optInt(l, 2, 10)
	if base == 10 {
		if n, ok := asNumber(checkAny(l, 1)); ok {
			return pushNumber(l, n)
		}
		return push(l, lua.LNil)
	}
	digits := strings.Trim(checkString(l, 1), " \t\n\v\f\r")
	if base < 2 || base > 36 {
		argError(l, 2, "base out of range")
	}
	if n, ok := parseUnsigned(digits, base); ok {
		return pushNumber(l, float64(n))
	}
	return push(l, lua.LNil)
}

// parseUnsigned reads as C's strtoul does: it saturates, and a minus sign wraps around.
func parseUnsigned(s string, base int) (uint64, bool) {
	digits, negative := strings.CutPrefix(s, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if base == 16 && len(digits) > 2 && strings.EqualFold(digits[:2], "0x") {
		digits = digits[2:]
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if negative && err == nil {
		n = -n
	}
	return n, err == nil || n != 0
}

func tostring(l *lua.LState) int {
	value := checkAny(l, 1)
	if handler := metamethod(value, "__tostring"); handler != lua.LNil {
		return push(l, call(l, handler, value))
	}
	return push(l, lua.LString(plainString(value)))
}

// collectgarbage leaves collecting to Go.
func (v *vm) collectgarbage(l *lua.LState) int {
	switch option := optString(l, 1, "collect"); option {
	case "count":
		return pushNumber(l, float64(v.takeCensus())/1024)
	case "step":
		return push(l, lua.LTrue)
	case "collect", "stop", "restart", "setpause", "setstepmul":
	default:
		argError(l, 1, "invalid option '"+option[:min(len(option), 128)]+"'")
	}
	return pushNumber(l, 0)
}
