package lualib

import (
	"fmt"
	"math"
	"math/bits"

	glua "github.com/yuin/gopher-lua"
)

// Bit returns the bit library, LuaBitOp, whose operations take 32 bits and give signed results. It needs
// no meter, because it does a fixed amount of work for each argument.
func Bit(l *glua.LState) *glua.LTable {
	return newLibrary(l, nil, map[string]function{
		"arshift": bitShift(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
		"band":    bitFold(func(x, y uint32) uint32 { return x & y }),
		"bnot":    bitUnary(func(x uint32) uint32 { return ^x }),
		"bor":     bitFold(func(x, y uint32) uint32 { return x | y }),
		"bswap":   bitUnary(bits.ReverseBytes32),
		"bxor":    bitFold(func(x, y uint32) uint32 { return x ^ y }),
		"lshift":  bitShift(func(x uint32, n int) uint32 { return x << n }),
		"rol":     bitShift(bits.RotateLeft32),
		"ror":     bitShift(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
		"rshift":  bitShift(func(x uint32, n int) uint32 { return x >> n }),
		"tobit":   bitUnary(func(x uint32) uint32 { return x }),
		"tohex":   bitToHex,
	})
}

// wordArg returns argument n modulo 2^32. Adding 2^52 + 2^51 rounds the number to an integer, half to even,
// and leaves that integer in the low bits of the mantissa.
func wordArg(c call, n int) uint32 { return uint32(math.Float64bits(c.number(n) + (1<<52 + 1<<51))) }

func wordResult(c call, x uint32) int { return c.results(glua.LNumber(int32(x))) }

func bitUnary(op func(uint32) uint32) function {
	return func(c call) int { return wordResult(c, op(wordArg(c, 1))) }
}

func bitShift(op func(x uint32, n int) uint32) function {
	return func(c call) int { return wordResult(c, op(wordArg(c, 1), int(wordArg(c, 2)%32))) }
}

func bitFold(op func(x, y uint32) uint32) function {
	return func(c call) int {
		x := wordArg(c, 1)
		for n := c.L.GetTop(); n > 1; n-- {
			x = op(x, wordArg(c, n))
		}
		return wordResult(c, x)
	}
}

func bitToHex(c call) int {
	x := wordArg(c, 1)
	digits := int64(8)
	if c.L.GetTop() > 1 {
		digits = int64(int32(wordArg(c, 2)))
	}
	format := "%08x"
	if digits < 0 {
		digits = -digits
		format = "%08X"
	}
	return c.results(glua.LString(fmt.Sprintf(format, x)[8-min(digits, 8):]))
}
