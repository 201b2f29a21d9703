// Package lua runs Lua as Redis does, on gopher-lua's virtual machine.
//
// The machine runs what internal/compiler makes of the source, and none of its own
// libraries is opened. Three ideas keep a script in its place:
//
//   - Every write to a table passes through [vm.put], so the tables that scripts share are
//     read-only, and one Lua state serves them all.
//   - Every protected call runs on a thread of its own, which is dropped if the call fails.
//   - The [meter] is consulted before every instruction, and stops a script with a panic
//     that no protected call catches.
package lua

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	lua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
)

// Limits bound one run of a script.
type Limits struct {
	Time   time.Duration
	Memory int64 // bytes
}

// DefaultLimits returns the limits that hold unless a flag says otherwise.
func DefaultLimits() Limits { return Limits{Time: 2 * time.Second, Memory: 256 << 20} }

const (
	chunkName = "user_script"
	// maxCache is the bytes of compiled scripts that an Engine keeps.
	maxCache = 32 << 20
)

// An Engine compiles and runs scripts, one at a time. Its errors begin with a reply code.
type Engine struct {
	vm        *vm
	timeLimit time.Duration
	errTime   error
	cache     map[string]program // by SHA
	cacheSize int
}

// A program is a compiled script.
type program struct {
	proto    *lua.FunctionProto
	noWrites bool
	size     int
}

// New returns an Engine whose redis.log writes to log.
func New(limits Limits, log *slog.Logger) *Engine {
	return &Engine{
		vm:        newVM(int(limits.Memory), log),
		timeLimit: limits.Time,
		errTime:   errLimit("ran for longer than the time limit of %v", limits.Time),
		cache:     map[string]program{},
	}
}

// Compile checks a script.
func (e *Engine) Compile(sha, source string) error {
	_, err := e.compile(sha, source)
	return err
}

func (e *Engine) compile(sha, source string) (program, error) {
	if p, ok := e.cache[sha]; ok {
		return p, nil
	}
	body, noWrites, err := parseHeader(source)
	if err != nil {
		return program{}, err
	}
	proto, err := compiler.Compile(chunkName, body)
	if err != nil {
		return program{}, fmt.Errorf("ERR Error compiling script (new function): %s", oneLine(err.Error()))
	}
	p := program{proto, noWrites, compiler.Size(proto)}
	for victim, old := range e.cache { // in random order
		if e.cacheSize+p.size <= maxCache {
			break
		}
		delete(e.cache, victim)
		e.cacheSize -= old.size
	}
	e.cache[sha] = p
	e.cacheSize += p.size
	return p, nil
}

// Run is that of [command.ScriptRunner]. If ctx ends it stops the script, and returns the cause.
func (e *Engine) Run(ctx context.Context, s command.Script) (reply.Value, error) {
	p, err := e.compile(s.SHA, s.Source)
	if err != nil {
		return reply.Value{}, err
	}
	s.ReadOnly = s.ReadOnly || p.noWrites
	ctx, cancel := context.WithTimeoutCause(ctx, e.timeLimit, e.errTime)
	defer cancel()
	return e.vm.run(ctx, p.proto, s)
}

// Interrupted returns why the running script must stop, if its time is up or its context has
// ended. Only a command that the script has called may ask.
func (e *Engine) Interrupted() error { return context.Cause(e.vm.ctx) }
