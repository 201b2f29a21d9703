package lua

import (
	"slices"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/command"
)

// A library is what a library's top-level code has left behind: the callbacks, and the local variables and
// tables that they lead to.
//
// Every call must find those as the top-level code left them. Otherwise its result would depend on which
// calls this node has happened to run, including those whose entries were never committed. Running the
// top-level code before each call would be slow, so a call's changes are undone instead.
type library struct {
	functions []command.Function
	callbacks map[string]*glua.LFunction // by the function's name
	size      int                        // in bytes

	variables []variable
	tables    map[*glua.LTable]struct{}
	// singleUse is set if the library keeps an iterator of string.gmatch, whose position cannot be restored.
	singleUse bool
}

// A variable is a local variable of the top-level code, with the value that the code left in it.
type variable struct {
	upvalue *glua.Upvalue
	value   glua.LValue
}

// adopt makes the values that the callbacks lead to part of the library. Its Lua functions see the globals
// of env from now on.
func (lib *library) adopt(values map[glua.LValue]struct{}, env *glua.LTable) {
	lib.tables = map[*glua.LTable]struct{}{}
	upvalues := map[*glua.Upvalue]struct{}{} // many functions share each
	for value := range values {
		switch value := value.(type) {
		case *glua.LTable:
			lib.tables[value] = struct{}{}
		case *glua.LFunction:
			lib.singleUse = lib.singleUse || value.IsG
			value.Env = env
			for _, upvalue := range value.Upvalues {
				upvalues[upvalue] = struct{}{}
			}
		}
	}
	delete(upvalues, nil)
	for upvalue := range upvalues {
		lib.variables = append(lib.variables, variable{upvalue, upvalue.Value()})
	}
}

// resetVariables undoes a call's assignments.
func (lib *library) resetVariables() {
	for _, v := range lib.variables {
		v.upvalue.SetValue(v.value)
	}
}

// A tableBackup lets one call write to the tables of its library, and undoes that afterwards.
type tableBackup struct {
	tables    map[*glua.LTable]struct{}    // of the library; nil while no function runs
	originals map[*glua.LTable]glua.LTable // of those that the call has written to
}

// beforeWrite gives a table of the library a copy of its contents, at the call's first write to it.
func (b *tableBackup) beforeWrite(t *glua.LTable, m *meter) {
	if _, ofLibrary := b.tables[t]; !ofLibrary {
		return
	}
	if _, saved := b.originals[t]; saved {
		return
	}
	m.Alloc(slotSize*len(*arrayOf(t)) + entrySize*len(keysOf(t)))
	if b.originals == nil {
		b.originals = map[*glua.LTable]glua.LTable{}
	}
	b.originals[t] = *t
	*t = *cloneTable(t)
}

func (b *tableBackup) restore() {
	for t, original := range b.originals {
		*t = original
	}
	*b = tableBackup{}
}

// cloneTable returns a shallow copy of t, which next walks in the same order.
func cloneTable(t *glua.LTable) *glua.LTable {
	clone := &glua.LTable{Metatable: t.Metatable}
	*arrayOf(clone) = slices.Clone(*arrayOf(t))
	initStringKeys(clone)
	for _, key := range keysOf(t) {
		if value := t.RawGetH(key); value != glua.LNil {
			clone.RawSetH(key, value)
		}
	}
	return clone
}
