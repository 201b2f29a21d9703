package lua

import (
	"context"
	"log/slog"
	"time"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
)

// Limits are the time and memory that one run of a script may use.
type Limits struct {
	Time   time.Duration
	Memory int64 // bytes
}

// DefaultLimits returns the defaults of --max-script-time and --max-script-memory.
func DefaultLimits() Limits { return Limits{Time: 2 * time.Second, Memory: 256 << 20} }

const (
	// chunkName is what error messages call a script, as in Redis.
	chunkName = "user_script"
	// maxCache is how many bytes of compiled scripts an Engine keeps.
	maxCache = 32 << 20
	// maxLibraryCache is how many bytes of loaded libraries it keeps.
	maxLibraryCache = 128 << 20
)

// An Engine compiles and runs scripts and functions, one at a time. It is not safe for concurrent use. The errors
// that it makes are of type reply.Error.
type Engine struct {
	vm        *vm
	timeLimit time.Duration
	errTime   error
	loader    *loader
	scripts   cache[program]
	libraries cache[*library]
}

// A program is a compiled script.
type program struct {
	proto    *glua.FunctionProto
	noWrites bool
}

// New returns an Engine whose redis.log writes to log.
func New(limits Limits, log *slog.Logger) *Engine {
	v := newVM(int(limits.Memory), log)
	return &Engine{
		vm:        v,
		timeLimit: limits.Time,
		errTime:   errLimit("ran for longer than the time limit of %v", limits.Time),
		loader:    newLoader(v),
		scripts:   newCache[program](maxCache),
		libraries: newCache[*library](maxLibraryCache),
	}
}

// Compile checks that a script compiles, and caches the result under its SHA.
func (e *Engine) Compile(sha, source string) error {
	_, err := e.compile(sha, source)
	return err
}

func (e *Engine) compile(sha, source string) (program, error) {
	if p, ok := e.scripts.get(sha); ok {
		return p, nil
	}
	body, noWrites, err := parseHeader(source)
	if err != nil {
		return program{}, err
	}
	proto, err := compiler.Compile(chunkName, body)
	if err != nil {
		return program{}, reply.Generic.Errorf("Error compiling script (new function): %s", oneLine(err.Error()))
	}
	p := program{proto, noWrites}
	e.scripts.add(sha, p, compiler.Size(proto))
	return p, nil
}

// Run runs a script or a function and returns its reply, which is an error reply if it raised an error. Run
// fails if the code does not compile, or has to be stopped: because it reaches a limit, because
// s.Call fails, or because ctx ends. In the last case the error is the context's cause.
//
// If s has a Registry, Run only loads the library, and answers with a null.
func (e *Engine) Run(ctx context.Context, s command.Script) (reply.Value, error) {
	if s.Registry != nil || s.Function != "" {
		return e.runLibrary(ctx, s)
	}
	p, err := e.compile(s.SHA, s.Source)
	if err != nil {
		return reply.Value{}, err
	}
	s.ReadOnly = s.ReadOnly || p.noWrites
	ctx, cancel := e.withTimeLimit(ctx)
	defer cancel()
	return e.vm.run(ctx, p.proto, s)
}

func (e *Engine) withTimeLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, e.timeLimit, e.errTime)
}

func (e *Engine) runLibrary(ctx context.Context, s command.Script) (reply.Value, error) {
	lib, err := e.library(ctx, s)
	if err != nil {
		return reply.Value{}, err
	}
	if s.Registry != nil {
		s.Registry.Functions = lib.functions
		return reply.Null(), nil
	}
	if lib.callbacks[s.Function] == nil { // only a backup that was edited can disagree with its code
		return reply.Value{}, reply.Generic.Errorf("the library's code does not register the function %.128s", s.Function)
	}
	ctx, cancel := e.withTimeLimit(ctx)
	defer cancel()
	return e.vm.call(ctx, lib, s)
}

// library returns the library of s, which it loads unless it is cached. That has a time limit of its own, so
// that a function has the same time on a new leader.
func (e *Engine) library(ctx context.Context, s command.Script) (*library, error) {
	if lib, ok := e.libraries.get(s.SHA); ok {
		return lib, nil
	}
	ctx, cancel := e.withTimeLimit(ctx)
	defer cancel()
	lib, err := e.loader.load(ctx, s)
	if err == nil && !lib.singleUse {
		e.libraries.add(s.SHA, lib, lib.size)
	}
	return lib, err
}

// Interrupted returns why the running script must stop, or nil while it has time left and its context
// has not ended. It may be called only from within a command that the script has called.
func (e *Engine) Interrupted() error { return context.Cause(e.vm.meter.ctx) }
