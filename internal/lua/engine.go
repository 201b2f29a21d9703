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
)

// An Engine compiles and runs scripts, one at a time. It is not safe for concurrent use. The errors
// that it makes are of type reply.Error.
type Engine struct {
	vm        *vm
	timeLimit time.Duration
	errTime   error
	cache     map[string]program // by SHA
	cacheSize int
}

// A program is a compiled script.
type program struct {
	proto    *glua.FunctionProto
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

// Compile checks that a script compiles, and caches the result under its SHA.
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
		return program{}, reply.Generic.Errorf("Error compiling script (new function): %s", oneLine(err.Error()))
	}
	p := program{proto, noWrites, compiler.Size(proto)}
	e.addToCache(sha, p)
	return p, nil
}

// addToCache caches a program, after evicting others at random until it fits.
func (e *Engine) addToCache(sha string, p program) {
	for victim, old := range e.cache {
		if e.cacheSize+p.size <= maxCache {
			break
		}
		delete(e.cache, victim)
		e.cacheSize -= old.size
	}
	e.cache[sha] = p
	e.cacheSize += p.size
}

// Run runs a script and returns its reply, which is an error reply if the script raised an error. Run
// fails if the script does not compile, or has to be stopped: because it reaches a limit, because
// s.Call fails, or because ctx ends. In the last case the error is the context's cause.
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

// Interrupted returns why the running script must stop, or nil while it has time left and its context
// has not ended. It may be called only from within a command that the script has called.
func (e *Engine) Interrupted() error { return context.Cause(e.vm.meter.ctx) }
