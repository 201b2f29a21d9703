package lua

import (
	lua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
)

// What gopher-lua's values take of Go's heap, in bytes.
const (
	slotSize    = 16
	numberSize  = 16
	tableSize   = 96
	hashSize    = 512 // a table's maps, once it has a key outside its array
	entrySize   = 144
	closureSize = 64
	upvalueSize = 56
	threadSize  = 12 << 10 // with the goroutine of a coroutine
	frameSize   = 96
	goFrameSize = 1024 // the Go stack that a call takes if it is made through a metamethod

	// A string this long is counted once, however many refer to it.
	sharedString = 64
)

// A census adds up the memory that a script can reach.
type census struct {
	vm      *vm
	bytes   int
	seen    map[lua.LValue]struct{}
	strings map[*byte]int // the longest that starts there
	protos  map[*lua.FunctionProto]struct{}
	pending []lua.LValue
}

// takeCensus may stop counting once the script is over its limit.
func (v *vm) takeCensus() int {
	c := census{
		vm: v, seen: map[lua.LValue]struct{}{}, strings: map[*byte]int{}, protos: map[*lua.FunctionProto]struct{}{},
	}
	c.add(v.globals)
	for t := v.current; t != nil; t = t.caller {
		c.thread(t)
	}
	for _, co := range v.coroutines {
		if co.status == suspended {
			c.thread(co.thread)
		}
	}
	for n := 0; len(c.pending) > 0 && c.bytes <= v.maxMemory; n++ {
		if n%pollSteps == 0 {
			v.checkContext()
		}
		last := len(c.pending) - 1
		next := c.pending[last]
		c.pending = c.pending[:last]
		c.open(next)
	}
	return c.bytes
}

func (c *census) add(value lua.LValue) {
	switch value := value.(type) {
	case lua.LNumber:
		c.bytes += numberSize
	case lua.LString:
		c.bytes += slotSize
		if len(value) < sharedString {
			c.bytes += len(value)
		} else if counted := c.strings[addressOf(value)]; len(value) > counted {
			c.bytes += len(value) - counted
			c.strings[addressOf(value)] = len(value)
		}
	case *lua.LTable, *lua.LFunction, *lua.LState:
		if _, ok := c.seen[value]; !ok {
			c.seen[value] = struct{}{}
			c.pending = append(c.pending, value)
		}
	}
}

func (c *census) open(value lua.LValue) {
	switch value := value.(type) {
	case *lua.LTable:
		c.table(value)
	case *lua.LFunction:
		c.function(value)
	case *lua.LState:
		c.stack(value)
	}
}

func (c *census) table(t *lua.LTable) {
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

func (c *census) function(f *lua.LFunction) {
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

func (c *census) stack(l *lua.LState) {
	registers := registersOf(l)
	c.bytes += threadSize + slotSize*len(registers) + frameSize*callDepth(l)
	for _, value := range registers {
		c.add(value)
	}
}

func (c *census) thread(t *thread) {
	c.add(t.l)
	for _, h := range t.holds {
		c.bytes += h.bytes
	}
}
