package lua

import (
	"strconv"
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// maxResults is how many values unpack may return, as in Redis.
const maxResults = 8000

// baseLib is Lua's base library: the functions that are globals.
type baseLib struct {
	meter      *meter
	threads    *scheduler
	tables     *tableWriter
	stringMeta *glua.LTable // what getmetatable returns for a string
}

func (lib *baseLib) functions(root *glua.LState) functions {
	next := root.NewFunction(baseNext)
	nextItem := root.NewFunction(ipairsNext)
	return functions{
		"assert": lib.assert, "error": lib.raiseError, "pcall": lib.pcall, "xpcall": lib.xpcall,
		"load": lib.load, "loadstring": lib.loadstring,
		"getmetatable": lib.getmetatable, "setmetatable": lib.setmetatable, "rawset": lib.rawset,
		"next": baseNext, "select": baseSelect, "unpack": unpack, "tonumber": tonumber, "tostring": tostring,
		"collectgarbage": lib.collectgarbage,

		"gcinfo":   func(l *glua.LState) int { return pushNumber(l, float64(lib.meter.countMemory()>>10)) },
		"pairs":    func(l *glua.LState) int { return push(l, next, checkTable(l), glua.LNil) },
		"ipairs":   func(l *glua.LState) int { return push(l, nextItem, checkTable(l), glua.LNumber(0)) },
		"rawget":   func(l *glua.LState) int { return push(l, checkTable(l).RawGet(checkAny(l, 2))) },
		"rawequal": func(l *glua.LState) int { return push(l, glua.LBool(checkAny(l, 1) == checkAny(l, 2))) },
		"type":     func(l *glua.LState) int { return push(l, glua.LString(checkAny(l, 1).Type().String())) },
	}
}

func (lib *baseLib) assert(l *glua.LState) int {
	if glua.LVIsFalse(checkAny(l, 1)) {
		raiseAt(l, lib.meter, glua.LString(optString(l, 2, "assertion failed!")), 1)
	}
	return l.GetTop()
}

func (lib *baseLib) raiseError(l *glua.LState) int {
	raiseAt(l, lib.meter, l.Get(1), optInt(l, 2, 1))
	return 0
}

// pcall returns the error of a failed redis.call as a string, not as a table. So does pcall in Redis.
func (lib *baseLib) pcall(l *glua.LState) int {
	checkAny(l, 1)
	failure := lib.threads.try(l)
	if failure == nil {
		return l.GetTop()
	}
	if t, ok := failure.(*glua.LTable); ok && glua.LVCanConvToString(t.RawGetString("err")) {
		failure = t.RawGetString("err")
	}
	return push(l, glua.LFalse, failure)
}

// xpcall calls the handler after the stack has unwound, whereas Lua calls it before. A script could tell
// the difference only with the debug library, which is not offered.
func (lib *baseLib) xpcall(l *glua.LState) int {
	handler := checkAny(l, 2)
	body := l.Get(1)
	l.SetTop(0)
	l.Push(body)
	failure := lib.threads.try(l)
	if failure == nil {
		return l.GetTop()
	}
	push(l, handler, failure)
	if lib.threads.try(l) != nil {
		return push(l, glua.LFalse, glua.LString("error in error handling"))
	}
	return push(l, glua.LFalse, l.Get(2))
}

func (lib *baseLib) getmetatable(l *glua.LState) int {
	if checkAny(l, 1).Type() == glua.LTString {
		return push(l, lib.stringMeta)
	}
	return push(l, l.GetMetatable(l.Get(1)))
}

func (lib *baseLib) setmetatable(l *glua.LState) int {
	t, meta := checkTable(l), l.Get(2)
	if l.GetTop() < 2 || meta != glua.LNil && meta.Type() != glua.LTTable {
		lualib.ArgError(l, 2, "nil or table expected")
	}
	if metamethod(t, "__metatable") != glua.LNil {
		lualib.Fail(l, "cannot change a protected metatable")
	}
	lib.tables.checkWritable(l).Metatable = meta
	return push(l, t)
}

func (lib *baseLib) rawset(l *glua.LState) int {
	t := lib.tables.checkWritable(l)
	key, value := checkAny(l, 2), checkAny(l, 3)
	checkKey(l, key)
	lib.tables.put(t, key, value)
	return push(l, t)
}

func baseNext(l *glua.LState) int {
	key, value := nextEntry(checkTable(l), l.Get(2))
	if key == glua.LNil {
		return push(l, glua.LNil)
	}
	return push(l, key, value)
}

func ipairsNext(l *glua.LState) int {
	i := checkInt(l, 2) + 1
	value := item(checkTable(l), i)
	if value == glua.LNil {
		return 0
	}
	return push(l, glua.LNumber(i), value)
}

func baseSelect(l *glua.LState) int {
	top := l.GetTop()
	if s, ok := l.Get(1).(glua.LString); ok && strings.HasPrefix(string(s), "#") {
		return pushNumber(l, float64(top-1))
	}
	i := min(checkInt(l, 1), top)
	if i < 0 {
		i += top
	}
	if i < 1 {
		lualib.ArgError(l, 1, "index out of range")
	}
	return top - i
}

func unpack(l *glua.LState) int {
	t := checkTable(l)
	first, last := optInt(l, 2, 1), optInt(l, 3, tableLength(t))
	count := max(last-first+1, 0)
	if count+l.GetTop() > maxResults {
		lualib.Fail(l, "too many results to unpack")
	}
	for i := range count {
		l.Push(item(t, first+i))
	}
	return count
}

func tonumber(l *glua.LState) int {
	base := optInt(l, 2, 10)
	if base == 10 {
		if n, ok := lualib.AsNumber(checkAny(l, 1)); ok {
			return pushNumber(l, n)
		}
		return push(l, glua.LNil)
	}
	digits := strings.Trim(lualib.CheckString(l, 1), " \t\n\v\f\r")
	if base < 2 || base > 36 {
		lualib.ArgError(l, 2, "base out of range")
	}
	if n, ok := parseUnsigned(digits, base); ok {
		return pushNumber(l, float64(n))
	}
	return push(l, glua.LNil)
}

// parseUnsigned parses as C's strtoul does: a value that is too large becomes the largest, and a minus
// sign makes the value wrap around.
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

func tostring(l *glua.LState) int {
	value := checkAny(l, 1)
	if handler := metamethod(value, "__tostring"); handler != glua.LNil {
		return push(l, call(l, handler, value))
	}
	return push(l, glua.LString(plainString(value)))
}

// collectgarbage accepts Lua's options, but only "count" does anything. Go collects the garbage.
func (lib *baseLib) collectgarbage(l *glua.LState) int {
	option := optString(l, 1, "collect")
	switch option {
	case "count":
		return pushNumber(l, float64(lib.meter.countMemory())/1024)
	case "step":
		return push(l, glua.LTrue)
	case "collect", "stop", "restart", "setpause", "setstepmul":
	default:
		lualib.ArgError(l, 1, "invalid option '"+option[:min(len(option), 128)]+"'")
	}
	return pushNumber(l, 0)
}
