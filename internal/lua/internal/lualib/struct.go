package lualib

import (
	"math"
	"strings"

	glua "github.com/yuin/gopher-lua"
)

const (
	maxIntegerSize = 32
	nativeAlign    = 8
)

// Struct returns the struct library, with the sizes and default byte order of x86-64.
func Struct(l *glua.LState, m Meter) *glua.LTable {
	return newLibrary(l, m, map[string]function{"pack": structPack, "size": structSize, "unpack": structUnpack})
}

// A layout reads a format string of the struct library, one option at a time.
type layout struct {
	call
	format    string // the part that has not been read
	bigEndian bool
	align     int

	option byte
	size   int // of the option's data; 0 if it has none or the size varies
}

func newLayout(c call) *layout { return &layout{call: c, format: c.cString(1), align: 1} }

// next moves to the next option, and reports whether there is one.
func (l *layout) next() bool {
	if l.format == "" {
		return false
	}
	l.Step(1)
	l.option, l.format = l.format[0], l.format[1:]
	switch l.option {
	case 'b', 'B', 'x':
		l.size = 1
	case 'h', 'H':
		l.size = 2
	case 'f':
		l.size = 4
	case 'l', 'L', 'T', 'd':
		l.size = 8
	case 'c':
		l.size = l.count(1)
	case 'i', 'I':
		l.size = l.count(4)
		if l.size > maxIntegerSize {
			l.fail("integral size %d is larger than limit of %d", l.size, maxIntegerSize)
		}
	default:
		l.size = 0
	}
	return true
}

// count reads the number that may follow an option.
func (l *layout) count(otherwise int) int {
	if !isDigit(byteAt(l.format, 0)) {
		return otherwise
	}
	var n int64
	for ; isDigit(byteAt(l.format, 0)); l.format = l.format[1:] {
		l.Step(1)
		n = 10*n + int64(l.format[0]-'0')
		if n > math.MaxInt32 {
			l.fail("integral size overflow")
		}
	}
	return int(n)
}

// padding returns how many bytes align the current option at an offset.
func (l *layout) padding(offset int) int {
	if l.size == 0 || l.option == 'c' {
		return 0
	}
	unit := min(l.size, l.align)
	return (unit - offset&(unit-1)) & (unit - 1)
}

// control handles an option that has no data, such as one that sets the byte order or the alignment.
func (l *layout) control() {
	switch l.option {
	case ' ':
	case '<', '>':
		l.bigEndian = l.option == '>'
	case '!':
		l.align = l.count(nativeAlign)
		if l.align == 0 || l.align&(l.align-1) != 0 {
			l.fail("alignment %d is not a power of 2", l.align)
		}
	default:
		l.failArg(1, "invalid format option '"+string([]byte{l.option})+"'")
	}
}

func (l *layout) isNumber() bool { return strings.IndexByte("bBhHlLTiIfd", l.option) >= 0 }

// shift returns by how many bits byte i of the current number is shifted.
func (l *layout) shift(i int) int {
	if l.bigEndian {
		i = l.size - 1 - i
	}
	return 8 * i
}

func (l *layout) putNumber(out *buffer, f float64) {
	var word uint64
	switch l.option {
	case 'f':
		word = uint64(math.Float32bits(float32(f)))
	case 'd':
		word = math.Float64bits(f)
	default:
		word = toUnsignedLong(f)
	}
	for i := range l.size {
		out.addByte(byte(word >> l.shift(i)))
	}
}

func (l *layout) getNumber(data string) glua.LNumber {
	var word uint64
	for i := range l.size {
		word |= uint64(data[i]) << l.shift(i)
	}
	switch {
	case l.option == 'f':
		return glua.LNumber(math.Float32frombits(uint32(word)))
	case l.option == 'd':
		return glua.LNumber(math.Float64frombits(word))
	case isUpper(l.option):
		return glua.LNumber(word)
	}
	// For a size above 8 this takes the wrong bit as the sign. So does Redis, because x86-64 shifts modulo 64.
	sign := ^uint64(0) << ((8*l.size - 1) & 63)
	if word&sign != 0 {
		word |= sign
	}
	return glua.LNumber(int64(word))
}

func structPack(c call) int {
	l := newLayout(c)
	out := c.newBuffer()
	arg := 1            // the last one used
	c.L.Push(glua.LNil) // Redis reports a missing argument as nil
	for l.next() {
		out.pad(0, l.padding(out.text.Len()))
		switch {
		case l.isNumber():
			arg++
			l.putNumber(out, c.number(arg))
		case l.option == 'x':
			out.addByte(0)
		case l.option == 's':
			arg++
			out.add(c.str(arg))
			out.addByte(0)
		case l.option == 'c':
			arg++
			s := c.str(arg)
			if len(s) < l.size {
				c.failArg(arg+1, "string too short") // Redis's message is off by one too
			}
			if l.size > 0 {
				s = s[:l.size]
			}
			out.add(s)
		default:
			l.control()
		}
	}
	return c.results(out.value())
}

func structUnpack(c call) int {
	l := newLayout(c)
	data := c.str(2)
	start := c.optInteger(3, 1)
	if start == 0 {
		c.failArg(3, "offset must be 1 or greater")
	}
	offset := int(start - 1)
	take := func(size uint64) string {
		if offset < 0 || offset > len(data) || size > uint64(len(data)-offset) {
			c.failArg(2, "data string too short")
		}
		offset += int(size)
		return data[offset-int(size) : offset]
	}
	base := c.L.GetTop()
	for l.next() {
		offset += l.padding(offset)
		field := take(uint64(l.size))
		c.needStack(2, "too many results")
		switch {
		case l.isNumber():
			c.L.Push(l.getNumber(field))
		case l.option == 'x':
		case l.option == 's':
			s := BeforeNUL(data[offset:])
			offset += len(s) + 1
			if offset > len(data) {
				c.scan(len(s))
				c.fail("unfinished string in data")
			}
			c.L.Push(c.excerpt(s))
		case l.option == 'c' && l.size > 0:
			c.L.Push(c.excerpt(field))
		case l.option == 'c':
			size, ok := AsNumber(c.L.Get(-1))
			if !ok || c.L.GetTop() == base {
				c.fail("format 'c0' needs a previous size")
			}
			c.L.Replace(-1, c.excerpt(take(toUnsignedLong(size))))
		default:
			l.control()
		}
	}
	c.L.Push(glua.LNumber(offset + 1))
	return c.L.GetTop() - base
}

func structSize(c call) int {
	size := 0
	for l := newLayout(c); l.next(); {
		switch {
		case l.option == 's':
			c.failArg(1, "option 's' has no fixed size")
		case l.option == 'c' && l.size == 0:
			c.failArg(1, "option 'c0' has no fixed size")
		case !isAlnum(l.option):
			l.control()
		}
		size += l.padding(size) + l.size
	}
	return c.results(glua.LNumber(size))
}
