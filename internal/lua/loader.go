package lua

import (
	"context"
	"maps"
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
)

const (
	// libraryChunkName is what error messages call a library, as in Redis.
	libraryChunkName = "user_function"
	// maxLibraryMemory is how many bytes a library may hold once its top-level code has run.
	maxLibraryMemory = 32 << 20
)

// A loader runs the top-level code of libraries.
//
// As in Redis, the only global there is a small redis table. That leaves the code no clock, no randomness
// and no data, so it builds the same library on every node.
type loader struct {
	vm        *vm
	registrar registrar
	env       *glua.LTable
	// builtIn has the vm's own tables and functions, which are no part of any library.
	builtIn map[glua.LValue]struct{}
}

func newLoader(v *vm) *loader {
	ld := &loader{vm: v, registrar: registrar{meter: v.meter}}
	redis := v.redis.openForLoading(v.root, ld.registrar.register)
	redis.Metatable = v.globals.Metatable
	v.tables.freeze(redis)
	ld.env = v.newEnvironment()
	ld.env.RawSetString("redis", redis)

	own := reachableFrom(ld.env) // which leads to _G
	ld.builtIn = own.seen
	return ld
}

// reachableFrom counts a value, and all that it leads to.
func reachableFrom(root glua.LValue) memoryCounter {
	c := newMemoryCounter()
	c.add(root)
	for len(c.pending) > 0 {
		c.visitNext()
	}
	return c
}

// load compiles a library and runs its top-level code. Its errors are replies.
func (ld *loader) load(ctx context.Context, s command.Script) (lib *library, err error) {
	header, _, _ := strings.Cut(s.Source, "\n")
	proto, err := compiler.Compile(libraryChunkName, s.Source[len(header):])
	if err != nil {
		return nil, reply.Generic.Errorf("Error compiling function: %s", oneLine(err.Error()))
	}
	v, r := ld.vm, &ld.registrar
	r.registry, r.held = new(command.Registry), v.root.CreateTable(0, 0)
	defer func() { r.registry, r.held = nil, nil }()

	var failure glua.LValue
	err = v.supervise(ctx, s, func() {
		v.meter.held = r.held
		t, chunk := v.threads.take(), v.root.NewFunctionFromProto(proto)
		chunk.Env = ld.env
		t.l.Push(chunk)
		failure = v.threads.protect(t)
	})
	switch {
	case err != nil:
		return nil, err
	case failure != nil:
		return nil, reply.Generic.Errorf("Error registering functions: %s", errorReply(failureMessage(failure)).Text)
	}
	return ld.collect()
}

// collect returns the library whose top-level code has just run.
func (ld *loader) collect() (*library, error) {
	c := newMemoryCounter()
	maps.Copy(c.seen, ld.builtIn)
	c.add(ld.registrar.held)
	for len(c.pending) > 0 && c.bytes <= maxLibraryMemory {
		c.visitNext()
	}
	if c.bytes > maxLibraryMemory {
		return nil, reply.Generic.Errorf("the library keeps more than the limit of %d bytes of memory", maxLibraryMemory)
	}
	for value := range ld.builtIn {
		delete(c.seen, value)
	}
	lib := &library{functions: ld.registrar.registry.Functions, callbacks: ld.registrar.callbacks(), size: c.bytes}
	lib.adopt(c.seen, ld.vm.root.Env)
	return lib, nil
}
