package lua

import (
	"math"
	"slices"
	"strconv"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// replySize is the bytes that a reply.Value takes, with room for its parent's slice to grow.
const replySize = 96

// A converter converts between replies and Lua values by Redis's rules, and charges the script for the
// memory that this takes.
type converter struct {
	meter  *meter
	tables *tableWriter
	resp3  bool // whether the script has called redis.setresp(3)
}

// fromReply converts the reply of a command to a Lua value.
func (c *converter) fromReply(l *glua.LState, r reply.Value) glua.LValue {
	c.meter.Alloc(2*slotSize + r.TextLen())
	if c.resp3 {
		if value, ok := c.fromRESP3(l, r); ok {
			return value
		}
	}
	switch r.Kind {
	case reply.KindNull, reply.KindNullArray, reply.KindNotYet:
		return glua.LFalse
	case reply.KindInt, reply.KindBool:
		return glua.LNumber(r.Int)
	case reply.KindStatus:
		return tagged(l, "ok", glua.LString(r.Text))
	case reply.KindError:
		t := errorTable(l, r.Text)
		t.RawSetString("ignore_error_stats_update", glua.LTrue)
		return t
	case reply.KindBulk, reply.KindDouble, reply.KindVerbatim, reply.KindBigNumber:
		return glua.LString(r.Text)
	case reply.KindChunked:
		return glua.LString(r.Joined())
	case reply.KindKeyed:
		return c.fromPairs(l, r.Items)
	case reply.KindPacked:
		return c.fromItems(l, slices.Collect(r.Unpack()))
	default:
		return c.fromItems(l, r.Items)
	}
}

// fromPairs converts a flat list of keys and values to a list of two-element lists.
func (c *converter) fromPairs(l *glua.LState, items []reply.Value) *glua.LTable {
	t := l.CreateTable(0, 0)
	for i := 0; i+1 < len(items); i += 2 {
		t.RawSetInt(i/2+1, c.fromItems(l, items[i:i+2]))
	}
	return t
}

func (c *converter) fromItems(l *glua.LState, items []reply.Value) *glua.LTable {
	c.meter.Alloc(tableSize)
	t := l.CreateTable(min(len(items), maxArray), 0)
	for i, r := range items {
		t.RawSetInt(i+1, c.fromReply(l, r))
	}
	return t
}

// fromRESP3 converts a reply whose form in RESP3 differs from that in RESP2. It reports false for any other.
func (c *converter) fromRESP3(l *glua.LState, r reply.Value) (glua.LValue, bool) {
	switch r.Kind {
	case reply.KindNull, reply.KindNullArray, reply.KindNotYet:
		return glua.LNil, true
	case reply.KindBool:
		return glua.LBool(r.Int != 0), true
	case reply.KindDouble:
		c.meter.Alloc(tableSize + hashSize)
		n, _ := strconv.ParseFloat(r.Text, 64)
		return tagged(l, "double", glua.LNumber(n)), true
	case reply.KindBigNumber:
		return tagged(l, "big_number", glua.LString(r.Text)), true
	case reply.KindVerbatim:
		t := tagged(l, "string", glua.LString(r.Text))
		t.RawSetString("format", glua.LString("txt"))
		return tagged(l, "verbatim_string", t), true
	case reply.KindSet:
		c.meter.Alloc(entrySize * len(r.Items))
		t := l.CreateTable(0, len(r.Items))
		for _, member := range r.Items {
			c.tables.put(t, c.fromReply(l, member), glua.LTrue)
		}
		return tagged(l, "set", t), true
	case reply.KindMap, reply.KindKeyed:
		c.meter.Alloc(entrySize * len(r.Items) / 2)
		t := l.CreateTable(0, len(r.Items)/2)
		for i := 0; i+1 < len(r.Items); i += 2 {
			c.tables.put(t, c.fromReply(l, r.Items[i]), c.fromReply(l, r.Items[i+1]))
		}
		return tagged(l, "map", t), true
	case reply.KindPairs:
		return c.fromPairs(l, r.Items), true
	default:
		return nil, false
	}
}

// toReply converts a value that a script returns. depth is the number of tables around the value. A
// table or a string is charged each time that it occurs, because the reply repeats it each time.
func (c *converter) toReply(value glua.LValue, depth int) reply.Value {
	c.meter.Alloc(replySize)
	switch value := value.(type) {
	case glua.LString:
		return reply.Bulk(c.replyText(value))
	case glua.LNumber:
		return reply.Int(lualib.ToLong(float64(value)))
	case glua.LBool:
		if c.resp3 {
			return reply.Bool(bool(value))
		} else if value {
			return reply.Int(1)
		}
	case *glua.LTable:
		if r, ok := c.taggedScalar(value); ok {
			return r
		}
		return c.aggregate(value, depth+1)
	}
	return reply.Null()
}

func (c *converter) replyText(s glua.LString) string {
	c.meter.Alloc(len(s))
	return string(s)
}

// taggedScalar converts a table that stands for a single value, such as {ok = "PONG"} or {double = 1.5}.
func (c *converter) taggedScalar(t *glua.LTable) (reply.Value, bool) {
	if s, ok := t.RawGetString("err").(glua.LString); ok {
		return errorReply(c.replyText(s)), true
	}
	if s, ok := t.RawGetString("ok").(glua.LString); ok {
		return reply.Status(oneLine(lualib.BeforeNUL(c.replyText(s)))), true
	}
	if n, ok := t.RawGetString("double").(glua.LNumber); ok {
		if math.IsNaN(float64(n)) {
			return reply.Double("nan"), true
		}
		return reply.Double(number.FormatDouble(float64(n))), true
	}
	if s, ok := t.RawGetString("big_number").(glua.LString); ok {
		return reply.BigNumber(oneLine(c.replyText(s))), true
	}
	if verbatim, ok := t.RawGetString("verbatim_string").(*glua.LTable); ok {
		if s, ok := verbatim.RawGetString("string").(glua.LString); ok && verbatim.RawGetString("format").Type() == glua.LTString {
			return reply.Verbatim(c.replyText(s)), true
		}
	}
	return reply.Value{}, false
}

// aggregate converts {map = ...} to a map, {set = ...} to a set, and any other table to an array that
// ends before the first nil.
func (c *converter) aggregate(t *glua.LTable, depth int) reply.Value {
	if depth > reply.MaxDepth {
		c.meter.stop(errLimit("returned tables nested deeper than the limit of %d", reply.MaxDepth))
	}
	var items []reply.Value
	if entries, ok := t.RawGetString("map").(*glua.LTable); ok {
		c.meter.Step(len(*arrayOf(entries)) + len(keysOf(entries)))
		for key, value := entries.Next(glua.LNil); key != glua.LNil; key, value = entries.Next(key) {
			items = append(items, c.toReply(key, depth), c.toReply(value, depth))
		}
		return reply.Map(items...)
	}
	if members, ok := t.RawGetString("set").(*glua.LTable); ok {
		c.meter.Step(len(*arrayOf(members)) + len(keysOf(members)))
		for key, _ := members.Next(glua.LNil); key != glua.LNil; key, _ = members.Next(key) {
			items = append(items, c.toReply(key, depth))
		}
		return reply.Set(items...)
	}
	for i := 1; item(t, i) != glua.LNil; i++ {
		items = append(items, c.toReply(item(t, i), depth))
	}
	return reply.Array(items...)
}

// formatArgument formats a number as an argument of a command, without losing precision.
func formatArgument(n float64) string {
	switch {
	case math.IsNaN(n):
		return lualib.FormatNumber(n)
	case n == 0:
		return "0" // also for -0
	}
	return number.FormatDouble(n)
}
