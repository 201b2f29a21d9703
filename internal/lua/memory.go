package lua

import (
	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
)

// The bytes of Go's heap that gopher-lua's values take.
const (
	slotSize    = 16 // a place for one value, in an array or on a stack
	numberSize  = 16
	tableSize   = 96
	hashSize    = 512 // the maps of a table that has any key outside its array
	entrySize   = 144 // one key in those maps
	closureSize = 64
	upvalueSize = 56
	threadSize  = 12 << 10 // including the goroutine of a coroutine
	frameSize   = 96       // one call in progress
	goFrameSize = 1024     // the Go stack that a call takes if it is made through a metamethod
)

// minSharedString is the length from which a string is counted only once, however many values refer
// to it. A shorter string is counted each time, which is cheaper than remembering it.
const minSharedString = 64

// A memoryCounter adds up the sizes of some Lua values and of everything that they lead to, like the
// mark phase of a garbage collector.
type memoryCounter struct {
	bytes   int
	seen    map[glua.LValue]struct{}
	strings map[*byte]int // by address: the length of the longest string that starts there
	protos  map[*glua.FunctionProto]struct{}
	pending []glua.LValue // seen, but not yet visited
}

func newMemoryCounter() memoryCounter {
	return memoryCounter{
		seen: map[glua.LValue]struct{}{}, strings: map[*byte]int{}, protos: map[*glua.FunctionProto]struct{}{},
	}
}

// add counts a number or a string at once. It queues a value that can lead to others for a visit.
func (c *memoryCounter) add(value glua.LValue) {
	switch value := value.(type) {
	case glua.LNumber:
		c.bytes += numberSize
	case glua.LString:
		c.bytes += slotSize
		if len(value) < minSharedString {
			c.bytes += len(value)
		} else if counted := c.strings[addressOf(value)]; len(value) > counted {
			c.bytes += len(value) - counted
			c.strings[addressOf(value)] = len(value)
		}
	case *glua.LTable, *glua.LFunction, *glua.LState:
		if _, ok := c.seen[value]; !ok {
			c.seen[value] = struct{}{}
			c.pending = append(c.pending, value)
		}
	}
}

func (c *memoryCounter) addThread(t *thread) {
	c.add(t.l)
	for _, r := range t.reservations {
		c.bytes += r.bytes
	}
}

// visitNext counts one pending value, and adds the values that it refers to.
func (c *memoryCounter) visitNext() {
	last := len(c.pending) - 1
	value := c.pending[last]
	c.pending = c.pending[:last]
	switch value := value.(type) {
	case *glua.LTable:
		c.visitTable(value)
	case *glua.LFunction:
		c.visitFunction(value)
	case *glua.LState:
		c.visitStack(value)
	}
}

func (c *memoryCounter) visitTable(t *glua.LTable) {
	array, keys := *arrayOf(t), keysOf(t)
	c.bytes += tableSize + slotSize*cap(array) + entrySize*len(keys)
	if keys != nil {
		c.bytes += hashSize
	}
	c.add(t.Metatable)
	for _, item := range array {
		c.add(item)
	}
	for _, key := range keys {
		c.add(key)
		c.add(t.RawGetH(key))
	}
}

func (c *memoryCounter) visitFunction(f *glua.LFunction) {
	c.bytes += closureSize + upvalueSize*len(f.Upvalues)
	for _, upvalue := range f.Upvalues {
		if upvalue != nil {
			c.add(upvalue.Value())
		}
	}
	if _, ok := c.protos[f.Proto]; !ok && !f.IsG {
		c.protos[f.Proto] = struct{}{}
		c.bytes += compiler.Size(f.Proto)
	}
}

func (c *memoryCounter) visitStack(l *glua.LState) {
	registers := registersOf(l)
	c.bytes += threadSize + slotSize*len(registers) + frameSize*callDepth(l)
	for _, value := range registers {
		c.add(value)
	}
}
