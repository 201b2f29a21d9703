package lua

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	lua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// A vm is the Lua state that all scripts share.
type vm struct {
	root *lua.LState // runs nothing: threads are made from it
	log  *slog.Logger
	// globals is _G. Scripts read their globals from root.Env, which adds the operators.
	globals    *lua.LTable
	stringMeta *lua.LTable // as getmetatable shows it
	readOnly   map[*lua.LTable]struct{}
	resetJSON  func()
	idle       []*thread
	maxMemory  int
	born       time.Time

	session
	meter
}

// A session is what lasts for one run, besides the meter.
type session struct {
	script     command.Script
	resp3      bool
	inCommand  bool
	random     rand48
	current    *thread
	coroutines map[*lua.LState]*coroutine // that have started and not ended
}

type functions map[string]lua.LGFunction

func newVM(maxMemory int, log *slog.Logger) *vm {
	l := lua.NewState(lua.Options{SkipOpenLibs: true, MinimizeStackMemory: true})
	v := &vm{root: l, log: log, readOnly: map[*lua.LTable]struct{}{}, maxMemory: maxMemory, born: time.Now()}
	// Only the first call in a state registers a main thread, which would pin it for good.
	l.G.MainThread = l

	text := lualib.String(l, v)
	json, resetJSON := lualib.CJSON(l, v)
	v.resetJSON = resetJSON
	v.globals = v.library(v.baseFunctions())
	v.globals.RawSetString("_G", v.globals)
	v.globals.RawSetString("_VERSION", lua.LString("Lua 5.1"))
	libraries := map[string]*lua.LTable{
		"string": text, "cjson": json, "bit": lualib.Bit(l), "struct": lualib.Struct(l, v), "cmsgpack": lualib.CMsgPack(l, v),
		"table": v.library(v.tableFunctions()), "coroutine": v.library(v.coroutineFunctions()),
		"math": v.mathLibrary(), "redis": v.redisLibrary(), "os": v.library(functions{"clock": v.clock}),
	}
	for _, name := range slices.Sorted(maps.Keys(libraries)) {
		v.globals.RawSetString(name, libraries[name])
	}
	v.globals.Metatable = v.library(functions{"__index": undefinedGlobal})
	v.freeze(v.globals)

	l.Env = v.library(v.operators())
	l.Env.RawSetString(compiler.Globals, v.globals)
	l.Env.Metatable = v.globals.Metatable
	v.globals.ForEach(l.Env.RawSet)

	v.stringMeta = l.CreateTable(0, 1)
	v.stringMeta.RawSetString("__index", text)
	v.freeze(v.stringMeta)
	actual := v.library(stringArithmetic())
	actual.RawSetString("__index", text)
	l.SetMetatable(lua.LString(""), actual)
	return v
}

func (v *vm) library(fns functions) *lua.LTable {
	t := v.root.CreateTable(0, len(fns))
	for _, name := range slices.Sorted(maps.Keys(fns)) {
		t.RawSetString(name, v.root.NewFunction(fns[name]))
	}
	return t
}

// freeze makes a table read-only, with all the tables that it leads to.
func (v *vm) freeze(value lua.LValue) {
	if t, ok := value.(*lua.LTable); ok && !v.isReadOnly(t) {
		v.readOnly[t] = struct{}{}
		v.freeze(t.Metatable)
		t.ForEach(func(_, item lua.LValue) { v.freeze(item) })
	}
}

func (v *vm) isReadOnly(t *lua.LTable) bool {
	_, ok := v.readOnly[t]
	return ok
}

func undefinedGlobal(l *lua.LState) int {
	fail(l, "Script attempted to access nonexistent global variable '%.128s'", checkString(l, 2))
	return 0
}

func (v *vm) clock(l *lua.LState) int { return pushNumber(l, time.Since(v.born).Seconds()) }

func (v *vm) run(ctx context.Context, proto *lua.FunctionProto, s command.Script) (value reply.Value, err error) {
	v.session, v.meter = session{script: s}, newMeter(ctx)
	defer v.reset()
	defer func() {
		if v.stopped != nil && !v.inCommand {
			_ = recover() // the panic of stop
			value, err = reply.Value{}, v.stopped
		}
	}()
	t := v.takeThread()
	v.setArguments(v.list(s.Keys), v.list(s.Args))
	t.l.Push(t.l.NewFunctionFromProto(proto))
	if failure := v.protect(t); failure != nil {
		return v.failureReply(failure, t), nil
	}
	v.current = t
	value = v.toReply(t.l.Get(1), 0)
	v.releaseThread(t)
	return value, nil
}

func (v *vm) list(texts []string) *lua.LTable {
	t := v.root.CreateTable(len(texts), 0)
	for i, s := range texts {
		t.RawSetInt(i+1, lua.LString(s))
	}
	return t
}

func (v *vm) setArguments(keys, args lua.LValue) {
	for _, t := range [...]*lua.LTable{v.globals, v.root.Env} {
		t.RawSetString("KEYS", keys)
		t.RawSetString("ARGV", args)
	}
}

// reset leaves nothing of the script behind.
func (v *vm) reset() {
	v.inCommand = false
	v.endCoroutines()
	v.setArguments(lua.LFalse, lua.LFalse)
	v.resetJSON()
	if v.watching {
		v.idle = nil // their stacks may have grown, and their old frames may pin much
	}
	v.session, v.meter = session{}, meter{}
}
