package lua

import (
	"math"
	"slices"
	"strconv"

	lua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// replySize is the bytes of a reply.Value, with room for its slice to grow.
const replySize = 96

// fromReply converts a command's reply, as it looks in the protocol that setresp chose.
func (v *vm) fromReply(l *lua.LState, r reply.Value) lua.LValue {
	v.Alloc(2*slotSize + len(r.Text))
	if v.resp3 {
		if value, ok := v.fromRESP3(l, r); ok {
			return value
		}
	}
	switch r.Kind {
	case reply.KindNull, reply.KindNullArray, reply.KindNotYet:
		return lua.LFalse
	case reply.KindInt, reply.KindBool:
		return lua.LNumber(r.Int)
	case reply.KindStatus:
		return tagged(l, "ok", lua.LString(r.Text))
	case reply.KindError:
		t := errorTable(l, r.Text)
		t.RawSetString("ignore_error_stats_update", lua.LTrue)
		return t
	case reply.KindBulk, reply.KindDouble, reply.KindVerbatim, reply.KindBigNumber:
		return lua.LString(r.Text)
	case reply.KindKeyed:
		return v.fromPairs(l, r.Items)
	case reply.KindPacked:
		return v.fromItems(l, slices.Collect(r.Unpack()))
	default:
		return v.fromItems(l, r.Items)
	}
}

func (v *vm) fromPairs(l *lua.LState, items []reply.Value) *lua.LTable {
	t := l.CreateTable(0, 0)
	for i := 0; i+1 < len(items); i += 2 {
		t.RawSetInt(i/2+1, v.fromItems(l, items[i:i+2]))
	}
	return t
}

func (v *vm) fromItems(l *lua.LState, items []reply.Value) *lua.LTable {
	v.Alloc(tableSize)
	t := l.CreateTable(min(len(items), maxArray), 0)
	for i, r := range items {
		t.RawSetInt(i+1, v.fromReply(l, r))
	}
	return t
}

// fromRESP3 converts the kinds that look otherwise in RESP2.
func (v *vm) fromRESP3(l *lua.LState, r reply.Value) (lua.LValue, bool) {
	switch r.Kind {
	case reply.KindNull, reply.KindNullArray, reply.KindNotYet:
		return lua.LNil, true
	case reply.KindBool:
		return lua.LBool(r.Int != 0), true
	case reply.KindDouble:
		v.Alloc(tableSize + hashSize)
		n, _ := strconv.ParseFloat(r.Text, 64)
		return tagged(l, "double", lua.LNumber(n)), true
	case reply.KindBigNumber:
		return tagged(l, "big_number", lua.LString(r.Text)), true
	case reply.KindVerbatim:
		t := tagged(l, "string", lua.LString(r.Text))
		t.RawSetString("format", lua.LString("txt"))
		return tagged(l, "verbatim_string", t), true
	case reply.KindSet:
		v.Alloc(entrySize * len(r.Items))
		t := l.CreateTable(0, len(r.Items))
		for _, member := range r.Items {
			v.put(t, v.fromReply(l, member), lua.LTrue)
		}
		return tagged(l, "set", t), true
	case reply.KindMap, reply.KindKeyed:
		v.Alloc(entrySize * len(r.Items) / 2)
		t := l.CreateTable(0, len(r.Items)/2)
		for i := 0; i+1 < len(r.Items); i += 2 {
			v.put(t, v.fromReply(l, r.Items[i]), v.fromReply(l, r.Items[i+1]))
		}
		return tagged(l, "map", t), true
	case reply.KindPairs:
		return v.fromPairs(l, r.Items), true
	default:
		return nil, false
	}
}

// toReply converts what a script returns, within depth aggregates. A table or a string is
// charged each time that it occurs, as it is sent each time.
func (v *vm) toReply(value lua.LValue, depth int) reply.Value {
	v.Alloc(replySize)
	switch value := value.(type) {
	case lua.LString:
		return reply.Bulk(v.replyText(value))
	case lua.LNumber:
		return reply.Int(truncate(float64(value)))
	case lua.LBool:
		if v.resp3 {
			return reply.Bool(bool(value))
		} else if value {
			return reply.Int(1)
		}
	case *lua.LTable:
		if r, ok := v.taggedScalar(value); ok {
			return r
		}
		return v.aggregate(value, depth+1)
	}
	return reply.Null()
}

func (v *vm) replyText(s lua.LString) string {
	v.Alloc(len(s))
	return string(s)
}

func (v *vm) taggedScalar(t *lua.LTable) (reply.Value, bool) {
	if s, ok := t.RawGetString("err").(lua.LString); ok {
		return errorReply(v.replyText(s)), true
	}
	if s, ok := t.RawGetString("ok").(lua.LString); ok {
		return reply.Status(oneLine(beforeNUL(v.replyText(s)))), true
	}
	if n, ok := t.RawGetString("double").(lua.LNumber); ok {
		if math.IsNaN(float64(n)) {
			return reply.Double("nan"), true
		}
		return reply.Double(command.FormatDouble(float64(n))), true
	}
	if s, ok := t.RawGetString("big_number").(lua.LString); ok {
		return reply.BigNumber(oneLine(v.replyText(s))), true
	}
	if verbatim, ok := t.RawGetString("verbatim_string").(*lua.LTable); ok {
		if s, ok := verbatim.RawGetString("string").(lua.LString); ok && verbatim.RawGetString("format").Type() == lua.LTString {
			return reply.Verbatim(v.replyText(s)), true
		}
	}
	return reply.Value{}, false
}

func (v *vm) aggregate(t *lua.LTable, depth int) reply.Value {
	if depth > reply.MaxDepth {
		v.stop(errLimit("returned tables nested deeper than the limit of %d", reply.MaxDepth))
	}
	var items []reply.Value
	if entries, ok := t.RawGetString("map").(*lua.LTable); ok {
		v.Step(len(*arrayOf(entries)) + len(keysOf(entries)))
		for key, value := entries.Next(lua.LNil); key != lua.LNil; key, value = entries.Next(key) {
			items = append(items, v.toReply(key, depth), v.toReply(value, depth))
		}
		return reply.Map(items...)
	}
	if members, ok := t.RawGetString("set").(*lua.LTable); ok {
		v.Step(len(*arrayOf(members)) + len(keysOf(members)))
		for key, _ := members.Next(lua.LNil); key != lua.LNil; key, _ = members.Next(key) {
			items = append(items, v.toReply(key, depth))
		}
		return reply.Set(items...)
	}
	for i := 1; item(t, i) != lua.LNil; i++ {
		items = append(items, v.toReply(item(t, i), depth))
	}
	return reply.Array(items...)
}

// formatArgument writes a number for a command, with every digit that it needs.
func formatArgument(n float64) string {
	switch {
	case math.IsNaN(n):
		return lualib.FormatNumber(n)
	case n == 0:
		return "0" // even of -0
	}
	return command.FormatDouble(n)
}
