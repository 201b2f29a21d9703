package lualib

import (
	"math"

	"github.com/vmihailenco/msgpack/v5"
	glua "github.com/yuin/gopher-lua"
)

// maxPackDepth is the depth at which a table is packed as nil, as in Redis. That also ends any cycle.
const maxPackDepth = 16

// CMsgPack returns the cmsgpack library.
func CMsgPack(l *glua.LState, m Meter) *glua.LTable {
	lib := newLibrary(l, m, map[string]function{
		"pack":         msgpackPack,
		"unpack":       func(c call) int { return unpackValues(c, 0, 0) },
		"unpack_limit": func(c call) int { return unpackValues(c, c.integer(2), c.optInteger(3, 0)) },
		"unpack_one":   func(c call) int { return unpackValues(c, 1, c.optInteger(2, 0)) },
	})
	lib.RawSetString("_NAME", glua.LString("cmsgpack"))
	lib.RawSetString("_VERSION", glua.LString("lua-cmsgpack 0.4.0"))
	return lib
}

type packer struct {
	call
	out *msgpack.Encoder
}

func msgpackPack(c call) int {
	if c.L.GetTop() == 0 {
		c.failArg(0, "MessagePack pack needs input.")
	}
	out := c.newBuffer()
	p := packer{c, msgpack.NewEncoder(out)}
	for n := 1; n <= c.L.GetTop(); n++ {
		p.value(c.L.Get(n), 0)
	}
	return c.results(out.value())
}

func (p packer) check(err error) {
	if err != nil {
		p.fail("cannot pack: %v", err)
	}
}

func (p packer) value(v glua.LValue, depth int) {
	p.Step(1)
	switch v := v.(type) {
	case glua.LBool:
		p.check(p.out.EncodeBool(bool(v)))
	case glua.LString:
		p.check(p.out.EncodeString(string(v)))
	case glua.LNumber:
		p.check(p.number(float64(v)))
	case *glua.LTable:
		p.table(v, depth)
	default:
		p.check(p.out.EncodeNil())
	}
}

// number picks the shortest form that keeps the value.
func (p packer) number(f float64) error {
	switch {
	case float64(ToLong(f)) == f:
		return p.out.EncodeInt(ToLong(f))
	case float64(float32(f)) == f:
		return p.out.EncodeFloat32(float32(f))
	}
	return p.out.EncodeFloat64(f)
}

func (p packer) table(t *glua.LTable, depth int) {
	if depth == maxPackDepth {
		p.check(p.out.EncodeNil())
		return
	}
	count, highest, indexed := tableShape(p.call, t)
	if indexed && highest == count {
		p.check(p.out.EncodeArrayLen(count))
		for i := range count {
			p.value(t.RawGet(glua.LNumber(i+1)), depth+1)
		}
		return
	}
	p.check(p.out.EncodeMapLen(count))
	for k, v := range p.entries(t) {
		p.value(k, depth+1)
		p.value(v, depth+1)
	}
}

// tableShape returns the number of a table's entries, and its highest array index. indexed reports whether
// every key is an array index.
func tableShape(c call, t *glua.LTable) (count, highest int, indexed bool) {
	indexed = true
	for k := range c.entries(t) {
		i, ok := asIndex(k)
		count++
		highest = max(highest, i)
		indexed = indexed && ok
	}
	return count, highest, indexed
}

// asIndex converts a key that can be an array index: a whole number from 1 to the largest C int.
func asIndex(k glua.LValue) (int, bool) {
	n, ok := k.(glua.LNumber)
	if !ok || n < 1 || n > math.MaxInt32 || math.Floor(float64(n)) != float64(n) {
		return 0, false
	}
	return int(n), true
}
