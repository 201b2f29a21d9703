package lua

import (
	"fmt"
	"reflect"
	"unsafe"

	glua "github.com/yuin/gopher-lua"
)

// These are the offsets of gopher-lua's unexported fields, which only this file touches. They are
// needed because gopher-lua tells neither how large a table or a stack is, which the memory limit
// depends on, nor which instruction failed. Each field is found by name and its type is checked, so a
// version of gopher-lua that changes one panics at start, and in every test.
var (
	tableArray   = offsetOf[[]glua.LValue](reflect.TypeFor[glua.LTable](), "array")
	tableKeys    = offsetOf[[]glua.LValue](reflect.TypeFor[glua.LTable](), "keys")
	tableStrings = offsetOf[map[string]glua.LValue](reflect.TypeFor[glua.LTable](), "strdict")

	stateFrame, frameType        = pointerField(reflect.TypeFor[glua.LState](), "currentFrame")
	frameIndex                   = offsetOf[int](frameType, "Idx")
	frameCounter                 = offsetOf[int](frameType, "Pc")
	frameBase                    = offsetOf[int](frameType, "LocalBase")
	frameFunction                = offsetOf[*glua.LFunction](frameType, "Fn")
	frameParent, _               = pointerField(frameType, "Parent")
	stateRegisters, registryType = pointerField(reflect.TypeFor[glua.LState](), "reg")
	registersArray               = offsetOf[[]glua.LValue](registryType, "array")
)

// maxArray is the lowest index that a table keeps in its hash part. The array part has a slot for every
// index up to the highest in use, so with gopher-lua's default, t[60000000] = 1 would take 1 GB.
const maxArray = 1 << 20

// gopher-lua has this setting only for the whole process.
func init() { glua.MaxArrayIndex = maxArray }

func offsetOf[T any](owner reflect.Type, name string) uintptr {
	field, ok := owner.FieldByName(name)
	if !ok || field.Type != reflect.TypeFor[T]() {
		panic(fmt.Sprintf("lua: %v has no field %s of type %v", owner, name, reflect.TypeFor[T]()))
	}
	return field.Offset
}

func pointerField(owner reflect.Type, name string) (offset uintptr, target reflect.Type) {
	field, ok := owner.FieldByName(name)
	if !ok || field.Type.Kind() != reflect.Pointer {
		panic(fmt.Sprintf("lua: %v has no pointer named %s", owner, name))
	}
	return field.Offset, field.Type.Elem()
}

func fieldAt[T any](owner unsafe.Pointer, offset uintptr) *T { return (*T)(unsafe.Add(owner, offset)) }

// arrayOf returns the array part of t. Its first slot is t[1].
func arrayOf(t *glua.LTable) *[]glua.LValue {
	return fieldAt[[]glua.LValue](unsafe.Pointer(t), tableArray)
}

// keysOf returns every key that the hash part of t has ever had. gopher-lua keeps deleted keys there.
func keysOf(t *glua.LTable) []glua.LValue {
	return *fieldAt[[]glua.LValue](unsafe.Pointer(t), tableKeys)
}

// initStringKeys gives t an empty map for string keys, if it has none. gopher-lua would make one with
// room for 32.
func initStringKeys(t *glua.LTable) {
	fields := fieldAt[map[string]glua.LValue](unsafe.Pointer(t), tableStrings)
	if *fields == nil {
		*fields = map[string]glua.LValue{}
	}
}

// callDepth counts the calls in progress on a thread.
func callDepth(l *glua.LState) int {
	frame := *fieldAt[unsafe.Pointer](unsafe.Pointer(l), stateFrame)
	if frame == nil {
		return 0
	}
	return *fieldAt[int](frame, frameIndex) + 1
}

// An instruction is the point that a call of a Lua function has reached.
type instruction struct {
	proto     *glua.FunctionProto
	pc        int
	registers []glua.LValue // of the call
}

// innermostInstruction returns the current instruction of the innermost Lua function on a thread. It
// skips Go functions.
func innermostInstruction(l *glua.LState) (instruction, bool) {
	frame := *fieldAt[unsafe.Pointer](unsafe.Pointer(l), stateFrame)
	for ; frame != nil; frame = *fieldAt[unsafe.Pointer](frame, frameParent) {
		fn := *fieldAt[*glua.LFunction](frame, frameFunction)
		if !fn.IsG {
			pc, base := *fieldAt[int](frame, frameCounter), *fieldAt[int](frame, frameBase)
			return instruction{fn.Proto, max(pc-1, 0), registersOf(l)[base:]}, true
		}
	}
	return instruction{}, false
}

// registersOf returns a thread's whole stack of values. Unused slots may be Go's nil.
func registersOf(l *glua.LState) []glua.LValue {
	return *fieldAt[[]glua.LValue](*fieldAt[unsafe.Pointer](unsafe.Pointer(l), stateRegisters), registersArray)
}

// addressOf returns where a string's bytes are, to tell shared strings from those that are only equal.
func addressOf(s glua.LString) *byte { return unsafe.StringData(string(s)) }
