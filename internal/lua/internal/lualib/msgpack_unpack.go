package lualib

import (
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
	lua "github.com/yuin/gopher-lua"
)

// unpackValues pushes up to limit values from an offset, after the offset of the next
// or -1 at the end. With a limit and an offset of 0 it pushes all values and nothing else.
func unpackValues(c call, limit, offset int64) int {
	data := c.str(1)
	switch {
	case offset < 0 || limit < 0:
		// Redis does give the input's length as the limit.
		c.fail("Invalid request to unpack with offset of %d and limit of %d.", int32(offset), len(data))
	case offset > int64(len(data)):
		c.fail("Start offset %d greater than input length %d.", int32(offset), len(data))
	}
	c.L.SetTop(1)
	u, all := unpacker{c, data[offset:]}, limit == 0 && offset == 0
	for ; u.rest != "" && (all || limit > 0); limit-- {
		c.L.Push(u.value(c.L.GetTop()))
	}
	if !all {
		next := len(data) - len(u.rest)
		if u.rest == "" {
			next = -1
		}
		c.L.Insert(lua.LNumber(next), 2)
	}
	return c.L.GetTop() - 1
}

// An unpacker allocates only for values that it has read, never for an announced length.
type unpacker struct {
	call
	rest string
}

func (u *unpacker) take(n uint64) string {
	if n > uint64(len(u.rest)) {
		u.fail("Missing bytes in input.")
	}
	s := u.rest[:n]
	u.rest = u.rest[n:]
	return s
}

func (u *unpacker) unsigned(size uint64) (n uint64) {
	for _, b := range []byte(u.take(size)) {
		n = n<<8 | uint64(b)
	}
	return n
}

// value reads one value. Depth is limited as in Redis, by the
// stack slots that results and unfinished tables have used.
func (u *unpacker) value(used int) lua.LValue {
	u.Step(1)
	u.Alloc(valueCost)
	code := u.take(1)[0]
	if used >= maxStack {
		u.fail("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
	}
	switch {
	case msgpcode.IsFixedNum(code):
		return lua.LNumber(int8(code))
	case msgpcode.IsFixedString(code):
		return u.excerpt(u.take(uint64(code & msgpcode.FixedStrMask)))
	case msgpcode.IsFixedArray(code):
		return u.array(uint64(code&msgpcode.FixedArrayMask), used)
	case msgpcode.IsFixedMap(code):
		return u.table(uint64(code&msgpcode.FixedMapMask), used)
	}
	// Within a family, each code takes twice the bytes of the one before.
	switch code {
	case msgpcode.Nil:
		return lua.LNil
	case msgpcode.False, msgpcode.True:
		return lua.LBool(code == msgpcode.True)
	case msgpcode.Float:
		return lua.LNumber(math.Float32frombits(uint32(u.unsigned(4))))
	case msgpcode.Double:
		return lua.LNumber(math.Float64frombits(u.unsigned(8)))
	case msgpcode.Uint8, msgpcode.Uint16, msgpcode.Uint32, msgpcode.Uint64:
		return lua.LNumber(int64(u.unsigned(1 << (code - msgpcode.Uint8)))) // from 2^63 it wraps, as in Redis
	case msgpcode.Int8, msgpcode.Int16, msgpcode.Int32, msgpcode.Int64:
		size := uint64(1) << (code - msgpcode.Int8)
		spare := 64 - 8*size
		return lua.LNumber(int64(u.unsigned(size)<<spare) >> spare)
	case msgpcode.Str8, msgpcode.Str16, msgpcode.Str32:
		return u.excerpt(u.take(u.unsigned(1 << (code - msgpcode.Str8))))
	case msgpcode.Array16, msgpcode.Array32:
		return u.array(u.unsigned(2<<(code-msgpcode.Array16)), used)
	case msgpcode.Map16, msgpcode.Map32:
		return u.table(u.unsigned(2<<(code-msgpcode.Map16)), used)
	}
	u.fail("Bad data format in input.")
	return nil
}

func (u *unpacker) array(length uint64, used int) *lua.LTable {
	if used+2 > maxStack {
		u.fail("stack overflow (in function mp_decode_to_lua_array)")
	}
	t := u.newArray()
	for i := range length {
		u.setElement(t, int(i+1), u.value(used+2))
	}
	return t
}

func (u *unpacker) table(length uint64, used int) *lua.LTable {
	t, slots := u.newMap(), 0
	for range length {
		k, v := u.value(used+1), u.value(used+2)
		if k == lua.LNil {
			u.L.Error(lua.LString("table index is nil"), 0)
		}
		if n, ok := k.(lua.LNumber); ok && math.IsNaN(float64(n)) {
			u.L.Error(lua.LString("table index is NaN"), 0)
		}
		i, ok := asIndex(k)
		if !ok || i >= lua.MaxArrayIndex {
			u.setField(t, k, v)
			continue
		}
		// gopher-lua looks for such a key only in the array part, which it fills up to there.
		if i > slots {
			u.Alloc((i - slots) * gapCost)
			u.Step(i - slots)
			slots = i
		}
		t.RawSetInt(i, v)
	}
	return t
}
