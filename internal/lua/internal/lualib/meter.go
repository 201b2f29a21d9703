package lualib

import (
	"iter"
	"strings"

	glua "github.com/yuin/gopher-lua"
)

// A Meter enforces a script's limits. If one is reached, its methods stop the script and do not return.
type Meter interface {
	// Alloc is called before roughly this many bytes are allocated.
	Alloc(bytes int)
	// Step is called as work proceeds. One step takes about as long as one Lua instruction.
	Step(n int)
}

// The bytes that gopher-lua allocates for each of these, with room for the growth of slices and maps.
const (
	valueCost    = 16  // a number or a string header behind an interface
	tableCost    = 128 // an empty table
	slotCost     = 48  // an element of a table's array part
	gapCost      = 96  // an element skipped on the way to a sparse index, with the copies that growing leaves
	hashCost     = 768 // the maps that are created for a table's first field
	fieldCost    = 256 // an entry in those maps
	functionCost = 256 // a Go function and its closure
)

// bytesPerStep is how many bytes are copied or compared in one step.
const bytesPerStep = 32

// scan accounts for one pass over n bytes.
func (c call) scan(n int) { c.Step(1 + n/bytesPerStep) }

// excerpt returns a copy of a substring. Without the copy the whole string would stay alive, although
// only the substring counts toward the script's memory.
func (c call) excerpt(part string) glua.LString {
	c.Alloc(valueCost + len(part))
	c.scan(len(part))
	return glua.LString(strings.Clone(part))
}

// traversalSteps is charged once for each traversal of a table, for the holes and deleted keys that
// LTable.Next skips without telling.
const traversalSteps = 128

// entries yields a table's keys and values in the same order as pairs, and charges a step for each.
func (c call) entries(t *glua.LTable) iter.Seq2[glua.LValue, glua.LValue] {
	return func(yield func(k, v glua.LValue) bool) {
		c.Step(traversalSteps)
		for k, v := t.Next(glua.LNil); k != glua.LNil && yield(k, v); k, v = t.Next(k) {
			c.Step(1)
		}
	}
}

// newArray returns an empty table to be filled by setElement. It asks for a capacity of one, because by
// default gopher-lua would allocate 32 elements for the first.
func (c call) newArray() *glua.LTable {
	c.Alloc(tableCost)
	return c.L.CreateTable(1, 0)
}

// setElement appends v to an array. i must be the array's length plus one.
func (c call) setElement(t *glua.LTable, i int, v glua.LValue) {
	c.Alloc(slotCost)
	t.RawSetInt(i, v)
}

// newMap returns an empty table to be filled by setField.
func (c call) newMap() *glua.LTable {
	c.Alloc(tableCost + hashCost)
	return c.L.CreateTable(0, 1)
}

// setField sets a key that does not fall in the table's array part.
func (c call) setField(t *glua.LTable, k, v glua.LValue) {
	c.Alloc(fieldCost)
	t.RawSetH(k, v)
}

// A buffer builds a string, and reports to the meter before it grows. Its writes never fail.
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

func (b *buffer) value() glua.LString { return glua.LString(b.text.String()) }
