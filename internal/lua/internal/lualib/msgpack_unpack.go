package lualib

import (
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
	glua "github.com/yuin/gopher-lua"
)

// unpackValues decodes at most limit values of the first argument, starting at offset. Its results are
// the offset of the next value, or -1 if there is none, and then the values. If limit and offset are both
// 0, its results are just all the values.
func unpackValues(c call, limit, offset int64) int {
	data := c.str(1)
	switch {
	case offset < 0 || limit < 0:
		// Redis's message shows the input's length where it says "limit".
		c.fail("Invalid request to unpack with offset of %d and limit of %d.", int32(offset), len(data))
	case offset > int64(len(data)):
		c.fail("Start offset %d greater than input length %d.", int32(offset), len(data))
	}
	c.L.SetTop(1)
	u := unpacker{c, data[offset:]}
	all := limit == 0 && offset == 0
	for ; u.rest != "" && (all || limit > 0); limit-- {
		c.L.Push(u.value(c.L.GetTop()))
	}
	if !all {
		next := len(data) - len(u.rest)
		if u.rest == "" {
			next = -1
		}
		c.L.Insert(glua.LNumber(next), 2)
	}
	return c.L.GetTop() - 1
}

// An unpacker decodes MessagePack. It allocates only for the values that it has read, never for a
// length that the input merely declares.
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

// value reads one value. used is how many slots of Lua's stack Redis would be using at this point, for
// results and unfinished tables. That count limits the depth, as it does in Redis.
func (u *unpacker) value(used int) glua.LValue {
	u.Step(1)
	u.Alloc(valueCost)
	code := u.take(1)[0]
	if used >= maxStack {
		u.fail("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
	}
	switch {
	case msgpcode.IsFixedNum(code):
		return glua.LNumber(int8(code))
	case msgpcode.IsFixedString(code):
		return u.excerpt(u.take(uint64(code & msgpcode.FixedStrMask)))
	case msgpcode.IsFixedArray(code):
		return u.array(uint64(code&msgpcode.FixedArrayMask), used)
	case msgpcode.IsFixedMap(code):
		return u.table(uint64(code&msgpcode.FixedMapMask), used)
	}
	// In a run of codes such as Uint8 to Uint64, each is followed by twice as many bytes as the one before.
	switch code {
	case msgpcode.Nil:
		return glua.LNil
	case msgpcode.False, msgpcode.True:
		return glua.LBool(code == msgpcode.True)
	case msgpcode.Float:
		return glua.LNumber(math.Float32frombits(uint32(u.unsigned(4))))
	case msgpcode.Double:
		return glua.LNumber(math.Float64frombits(u.unsigned(8)))
	case msgpcode.Uint8, msgpcode.Uint16, msgpcode.Uint32, msgpcode.Uint64:
		return glua.LNumber(int64(u.unsigned(1 << (code - msgpcode.Uint8)))) // from 2^63 it wraps, as in Redis
	case msgpcode.Int8, msgpcode.Int16, msgpcode.Int32, msgpcode.Int64:
		size := uint64(1) << (code - msgpcode.Int8)
		spare := 64 - 8*size
		return glua.LNumber(int64(u.unsigned(size)<<spare) >> spare)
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

func (u *unpacker) array(length uint64, used int) *glua.LTable {
	if used+2 > maxStack {
		u.fail("stack overflow (in function mp_decode_to_lua_array)")
	}
	t := u.newArray()
	for i := range length {
		u.setElement(t, int(i+1), u.value(used+2))
	}
	return t
}

func (u *unpacker) table(length uint64, used int) *glua.LTable {
	t := u.newMap()
	slots := 0 // the length of t's array part
	for range length {
		k, v := u.value(used+1), u.value(used+2)
		if k == glua.LNil {
			u.L.Error(glua.LString("table index is nil"), 0)
		}
		if n, ok := k.(glua.LNumber); ok && math.IsNaN(float64(n)) {
			u.L.Error(glua.LString("table index is NaN"), 0)
		}
		i, ok := asIndex(k)
		if !ok || i >= glua.MaxArrayIndex {
			u.setField(t, k, v)
			continue
		}
		// gopher-lua keeps such a key in the array part, and grows that part to reach it.
		if i > slots {
			u.Alloc((i - slots) * gapCost)
			u.Step(i - slots)
			slots = i
		}
		t.RawSetInt(i, v)
	}
	return t
}
