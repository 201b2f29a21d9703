package lualib

import (
	"iter"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// A Meter holds a script to its limits. Both methods stop the script, by raising, when a limit is hit.
type Meter interface {
	// Alloc is called before about this many bytes are allocated.
	Alloc(bytes int)
	// Step is called as work proceeds. A step is about as long as an instruction.
	Step(n int)
}

// What gopher-lua allocates, in bytes, with room for the growth of slices and maps.
const (
	valueCost    = 16  // a number or a string header behind an interface
	tableCost    = 128 // an empty table
	slotCost     = 48  // an element of a table's array part
	gapCost      = 96  // an element skipped on the way to a sparse index, with the copies that growing leaves
	hashCost     = 768 // the maps that a table's first field brings
	fieldCost    = 256 // an entry in those maps
	functionCost = 256 // a Go function and its closure
)

// bytesPerStep is how many bytes are copied or compared in one step.
const bytesPerStep = 32

// scan accounts for one pass over n bytes.
func (c call) scan(n int) { c.Step(1 + n/bytesPerStep) }

// excerpt copies a part of a string. Sharing its bytes would keep
// the whole alive, where a script's memory counts only the part.
func (c call) excerpt(part string) lua.LString {
	c.Alloc(valueCost + len(part))
	c.scan(len(part))
	return lua.LString(strings.Clone(part))
}

// traversalSteps stands for the holes and deleted keys that Next passes over unseen.
const traversalSteps = 128

// entries yields a table's keys and values in the order of pairs, a step each.
func (c call) entries(t *lua.LTable) iter.Seq2[lua.LValue, lua.LValue] {
	return func(yield func(k, v lua.LValue) bool) {
		c.Step(traversalSteps)
		for k, v := t.Next(lua.LNil); k != lua.LNil && yield(k, v); k, v = t.Next(k) {
			c.Step(1)
		}
	}
}

// newArray returns an empty table to be filled by setElement. Left to itself,
// gopher-lua would reserve 32 elements for the first.
func (c call) newArray() *lua.LTable {
	c.Alloc(tableCost)
	return c.L.CreateTable(1, 0)
}

// setElement sets the element after the last of an array.
func (c call) setElement(t *lua.LTable, i int, v lua.LValue) {
	c.Alloc(slotCost)
	t.RawSetInt(i, v)
}

// newMap is newArray for a table to be filled by setField.
func (c call) newMap() *lua.LTable {
	c.Alloc(tableCost + hashCost)
	return c.L.CreateTable(0, 1)
}

// setField sets a key that does not fall in the table's array part.
func (c call) setField(t *lua.LTable, k, v lua.LValue) {
	c.Alloc(fieldCost)
	t.RawSetH(k, v)
}

// A buffer builds a string, and pays for its memory before taking it. Writes never fail.
type buffer struct {
	meter Meter
	text  strings.Builder
}

func (c call) newBuffer() *buffer { return &buffer{meter: c.Meter} }

func (b *buffer) reserve(n int) {
	if b.text.Cap()-b.text.Len() < n {
		n = max(n, 32)
		b.meter.Alloc(2*b.text.Cap() + n)
		b.text.Grow(n)
	}
}

func (b *buffer) add(s string) {
	b.reserve(len(s))
	b.text.WriteString(s)
}

func (b *buffer) addByte(c byte) {
	b.reserve(1)
	b.text.WriteByte(c)
}

// pad adds c n times, if n is positive.
func (b *buffer) pad(c byte, n int) {
	for range n {
		b.addByte(c)
	}
}

func (b *buffer) Write(p []byte) (int, error) {
	b.reserve(len(p))
	return b.text.Write(p)
}

func (b *buffer) WriteByte(c byte) error {
	b.addByte(c)
	return nil
}

func (b *buffer) value() lua.LString { return lua.LString(b.text.String()) }
