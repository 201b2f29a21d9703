package lua

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// A vm is the Lua state that all scripts share. It wires its parts together, and resets them after
// each script.
type vm struct {
	root *glua.LState // runs no code itself: threads are made from it
	// globals is _G. Compiled code reads its globals from root.Env, a copy that also has the operators.
	globals *glua.LTable

	meter   *meter
	threads *scheduler
	tables  *tableWriter

	// The libraries that have state for a script to change.
	redis     *redisLib
	math      *mathLib
	resetJSON func()
}

// functions are the contents of a library, by name.
type functions map[string]glua.LGFunction

func newVM(maxMemory int, log *slog.Logger) *vm {
	l := glua.NewState(glua.Options{SkipOpenLibs: true, MinimizeStackMemory: true})
	// Otherwise gopher-lua would register the first thread to make a call, and never free it.
	l.G.MainThread = l

	live := new(liveThreads)
	m := &meter{maxMemory: maxMemory, threads: live}
	threads := &scheduler{liveThreads: live, root: l, meter: m}
	tables := &tableWriter{meter: m, readOnly: map[*glua.LTable]struct{}{}}
	v := &vm{
		root: l, meter: m, threads: threads, tables: tables, math: new(mathLib),
		redis: &redisLib{meter: m, threads: threads, log: log, convert: converter{meter: m, tables: tables}},
	}
	v.openLibraries()
	m.globals = v.globals

	l.Env = v.newEnvironment()
	v.globals.ForEach(l.Env.RawSet)
	return v
}

// newEnvironment returns a table from which compiled code can read its globals. It has only the operators.
func (v *vm) newEnvironment() *glua.LTable {
	env := newLibrary(v.root, (&operators{v.meter, v.tables}).functions())
	env.RawSetString(compiler.Globals, v.globals)
	env.Metatable = v.globals.Metatable
	return env
}

// openLibraries creates _G and the metatable of strings, and makes them read-only.
func (v *vm) openLibraries() {
	l, m, tables := v.root, v.meter, v.tables
	stringLib := lualib.String(l, m)
	stringMeta := newLibrary(l, stringArithmetic())
	stringMeta.RawSetString("__index", stringLib)
	l.SetMetatable(glua.LString(""), stringMeta)

	// getmetatable shows a metatable without the arithmetic, which Lua 5.1 does not have there.
	shownStringMeta := tagged(l, "__index", stringLib)
	tables.freeze(shownStringMeta)

	base := &baseLib{meter: m, threads: v.threads, tables: tables, stringMeta: shownStringMeta}
	v.globals = newLibrary(l, base.functions(l))
	v.globals.RawSetString("_G", v.globals)
	v.globals.RawSetString("_VERSION", glua.LString("Lua 5.1"))

	libraries := map[string]*glua.LTable{
		"bit":       lualib.Bit(l),
		"cmsgpack":  lualib.CMsgPack(l, m),
		"coroutine": newLibrary(l, (&coroutineLib{m, v.threads}).functions()),
		"math":      v.math.open(l),
		"os":        newLibrary(l, osFunctions()),
		"redis":     v.redis.open(l),
		"string":    stringLib,
		"struct":    lualib.Struct(l, m),
		"table":     newLibrary(l, (&tableLib{m, tables}).functions()),
	}
	libraries["cjson"], v.resetJSON = lualib.CJSON(l, m)
	for _, name := range slices.Sorted(maps.Keys(libraries)) {
		v.globals.RawSetString(name, libraries[name])
	}
	v.globals.Metatable = newLibrary(l, functions{"__index": undefinedGlobal})
	tables.freeze(v.globals)
}

// newLibrary fills a table in sorted order, so that pairs gives the same order on every node.
func newLibrary(l *glua.LState, fns functions) *glua.LTable {
	t := l.CreateTable(0, len(fns))
	for _, name := range slices.Sorted(maps.Keys(fns)) {
		t.RawSetString(name, l.NewFunction(fns[name]))
	}
	return t
}

func osFunctions() functions {
	started := time.Now()
	return functions{"clock": func(l *glua.LState) int { return pushNumber(l, time.Since(started).Seconds()) }}
}

func undefinedGlobal(l *glua.LState) int {
	lualib.Fail(l, "Script attempted to access nonexistent global variable '%.128s'", lualib.CheckString(l, 2))
	return 0
}

// run runs a compiled script. A Lua error that the script does not catch becomes an error reply.
// run itself fails only if the script had to be stopped.
func (v *vm) run(ctx context.Context, proto *glua.FunctionProto, script command.Script) (value reply.Value, err error) {
	err = v.supervise(ctx, script, func() {
		v.setArguments(v.list(script.Keys), v.list(script.Args))
		value = v.answer(script.SHA, v.root.NewFunctionFromProto(proto))
	})
	return value, err
}

// call is like run, for a function of a library. It leaves the library as it was.
func (v *vm) call(ctx context.Context, lib *library, script command.Script) (value reply.Value, err error) {
	v.tables.backup.tables = lib.tables
	defer v.tables.backup.restore()
	defer lib.resetVariables()
	err = v.supervise(ctx, script, func() {
		value = v.answer(script.Function, lib.callbacks[script.Function], v.list(script.Keys), v.list(script.Args))
	})
	return value, err
}

// supervise calls body, which runs Lua code for a script, and then resets the vm. It fails if the code had
// to be stopped.
func (v *vm) supervise(ctx context.Context, script command.Script, body func()) (stopped error) {
	v.meter.start(ctx)
	v.redis.script = script
	defer v.reset()
	defer func() {
		if v.meter.stopped != nil && !v.threads.inCommand {
			_ = recover() // the panic of meter.stop
			stopped = v.meter.stopped
		}
	}()
	body()
	return nil
}

// answer calls fn, and converts its result or its error. An error calls the script by name.
func (v *vm) answer(name string, fn *glua.LFunction, args ...glua.LValue) reply.Value {
	t := v.threads.take()
	t.l.Push(fn)
	push(t.l, args...)
	failure := v.threads.protect(t)
	if failure != nil {
		return failureReply(t.l, failure, name)
	}
	v.threads.current = t // so that the result and its reply count as the script's memory
	value := v.redis.convert.toReply(t.l.Get(1), 0)
	v.threads.release(t)
	return value
}

func (v *vm) list(texts []string) *glua.LTable {
	t := v.root.CreateTable(len(texts), 0)
	for i, s := range texts {
		t.RawSetInt(i+1, glua.LString(s))
	}
	return t
}

func (v *vm) setArguments(keys, args glua.LValue) {
	for _, t := range [...]*glua.LTable{v.globals, v.root.Env} {
		t.RawSetString("KEYS", keys)
		t.RawSetString("ARGV", args)
	}
}

// reset undoes whatever a script has changed, so that the next script finds no trace of it.
func (v *vm) reset() {
	v.threads.reset()
	v.meter.reset()
	v.redis.reset()
	v.math.reset()
	v.resetJSON()
	v.setArguments(glua.LNil, glua.LNil) // a function has neither
}
