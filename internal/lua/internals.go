package lua

import (
	"fmt"
	"reflect"
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// gopher-lua does not say how large a table or a stack is, and memory cannot be limited
// without knowing; nor does it say which instruction failed. This file alone reaches its
// unexported fields. Each is found by name and checked for its type, so a version that
// changes one fails at start, and in every test.
var (
	tableArray   = offsetOf[[]lua.LValue](reflect.TypeFor[lua.LTable](), "array")
	tableKeys    = offsetOf[[]lua.LValue](reflect.TypeFor[lua.LTable](), "keys")
	tableStrings = offsetOf[map[string]lua.LValue](reflect.TypeFor[lua.LTable](), "strdict")

	stateFrame, frameType        = pointerField(reflect.TypeFor[lua.LState](), "currentFrame")
	frameIndex                   = offsetOf[int](frameType, "Idx")
	frameCounter                 = offsetOf[int](frameType, "Pc")
	frameBase                    = offsetOf[int](frameType, "LocalBase")
	frameFunction                = offsetOf[*lua.LFunction](frameType, "Fn")
	frameParent, _               = pointerField(frameType, "Parent")
	stateRegisters, registryType = pointerField(reflect.TypeFor[lua.LState](), "reg")
	registersArray               = offsetOf[[]lua.LValue](registryType, "array")
)

// maxArray is the first index that a table keeps in its hash. A table has a slot for every
// lower index up to its highest, so with gopher-lua's default t[60000000] = 1 takes 1 GB.
const maxArray = 1 << 20

// gopher-lua has this setting only for the whole process.
func init() { lua.MaxArrayIndex = maxArray }

func offsetOf[T any](owner reflect.Type, name string) uintptr {
	field, ok := owner.FieldByName(name)
	if !ok || field.Type != reflect.TypeFor[T]() {
		panic(fmt.Sprintf("script: %v has no field %s of type %v", owner, name, reflect.TypeFor[T]()))
	}
	return field.Offset
}

func pointerField(owner reflect.Type, name string) (offset uintptr, target reflect.Type) {
	field, ok := owner.FieldByName(name)
	if !ok || field.Type.Kind() != reflect.Pointer {
		panic(fmt.Sprintf("script: %v has no pointer named %s", owner, name))
	}
	return field.Offset, field.Type.Elem()
}

func fieldAt[T any](owner unsafe.Pointer, offset uintptr) *T { return (*T)(unsafe.Add(owner, offset)) }

// arrayOf returns the slots of t for the indexes from 1.
func arrayOf(t *lua.LTable) *[]lua.LValue {
	return fieldAt[[]lua.LValue](unsafe.Pointer(t), tableArray)
}

// keysOf returns every other key that t has ever had: it forgets none.
func keysOf(t *lua.LTable) []lua.LValue { return *fieldAt[[]lua.LValue](unsafe.Pointer(t), tableKeys) }

// startSmall keeps a table's first string key from making room for 32.
func startSmall(t *lua.LTable) {
	if fields := fieldAt[map[string]lua.LValue](unsafe.Pointer(t), tableStrings); *fields == nil {
		*fields = map[string]lua.LValue{}
	}
}

// callDepth counts the calls in progress on a thread.
func callDepth(l *lua.LState) int {
	frame := *fieldAt[unsafe.Pointer](unsafe.Pointer(l), stateFrame)
	if frame == nil {
		return 0
	}
	return *fieldAt[int](frame, frameIndex) + 1
}

// An instruction is the one that a call of a Lua function has reached.
type instruction struct {
	proto     *lua.FunctionProto
	pc        int
	registers []lua.LValue // of the call
}

// innermostInstruction finds the last Lua function to be called on a thread.
func innermostInstruction(l *lua.LState) (instruction, bool) {
	frame := *fieldAt[unsafe.Pointer](unsafe.Pointer(l), stateFrame)
	for ; frame != nil; frame = *fieldAt[unsafe.Pointer](frame, frameParent) {
		if fn := *fieldAt[*lua.LFunction](frame, frameFunction); !fn.IsG {
			pc, base := *fieldAt[int](frame, frameCounter), *fieldAt[int](frame, frameBase)
			return instruction{fn.Proto, max(pc-1, 0), registersOf(l)[base:]}, true
		}
	}
	return instruction{}, false
}

// registersOf returns a thread's whole stack of values. Unused slots may be Go's nil.
func registersOf(l *lua.LState) []lua.LValue {
	return *fieldAt[[]lua.LValue](*fieldAt[unsafe.Pointer](unsafe.Pointer(l), stateRegisters), registersArray)
}

// addressOf tells strings that share their bytes from strings that are merely equal.
func addressOf(s lua.LString) *byte { return unsafe.StringData(string(s)) }
