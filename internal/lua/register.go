package lua

import (
	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// A registrar is redis.register_function. It collects the functions of the library that is being loaded.
type registrar struct {
	meter    *meter
	registry *command.Registry // nil unless a library is being loaded
	// held has the callback, the name and the description of each function in turn. It is a Lua table, so that
	// they count as the library's memory.
	held *glua.LTable
}

// heldPerFunction is how many items of registrar.held each function has.
const heldPerFunction = 3

// A registration is the arguments of one call of redis.register_function.
type registration struct {
	command.Function
	hasName  bool
	callback *glua.LFunction
}

func (r *registrar) register(l *glua.LState) int {
	var given registration
	switch {
	case r.registry == nil:
		refuse(l, "redis.register_function can only be called on FUNCTION LOAD command")
	case l.GetTop() == 1:
		given = namedArguments(l)
	case l.GetTop() == 2:
		given.Name = stringArgument(l, l.Get(1), "first argument to")
		given.callback = functionArgument(l, l.Get(2), "second argument to")
	default:
		refuse(l, "wrong number of arguments to redis.register_function")
	}
	r.meter.Alloc(len(given.Name))
	if err := r.registry.Add(given.Function); err != nil {
		raise(l, errorTable(l, err.Error()))
	}
	r.held.Append(given.callback)
	r.held.Append(glua.LString(given.Name))
	r.held.Append(glua.LString(given.Description))
	return 0
}

// callbacks returns those that have been registered, by the function's name.
func (r *registrar) callbacks() map[string]*glua.LFunction {
	byName := map[string]*glua.LFunction{}
	for i, f := range r.registry.Functions {
		byName[f.Name], _ = r.held.RawGetInt(1 + heldPerFunction*i).(*glua.LFunction)
	}
	return byName
}

func refuse(l *glua.LState, message string) { raise(l, errorTable(l, "ERR "+message)) }

// namedArguments reads the form redis.register_function{function_name = ..., callback = ...}.
func namedArguments(l *glua.LState) (given registration) {
	t, ok := l.Get(1).(*glua.LTable)
	if !ok {
		refuse(l, "calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).")
	}
	for key, value := t.Next(glua.LNil); key != glua.LNil; key, value = t.Next(key) {
		given.set(l, key, value)
	}
	switch {
	case !given.hasName:
		refuse(l, "redis.register_function must get a function name argument")
	case given.callback == nil:
		refuse(l, "redis.register_function must get a callback argument")
	}
	return given
}

func (given *registration) set(l *glua.LState, key, value glua.LValue) {
	name, ok := lualib.AsString(key)
	if !ok {
		refuse(l, "named argument key given to redis.register_function is not a string")
	}
	switch command.Keyword(name) {
	case "FUNCTION_NAME":
		given.Name, given.hasName = stringArgument(l, value, "function_name argument given to"), true
	case "DESCRIPTION":
		given.Description, given.HasDescription = stringArgument(l, value, "description argument given to"), true
	case "CALLBACK":
		given.callback = functionArgument(l, value, "callback argument given to")
	case "FLAGS":
		given.Flags = flagsArgument(l, value)
	default:
		refuse(l, "unknown argument given to redis.register_function")
	}
}

// stringArgument returns value as a string. which begins the error if it is not one.
func stringArgument(l *glua.LState, value glua.LValue, which string) string {
	s, ok := lualib.AsString(value)
	if !ok {
		refuse(l, which+" redis.register_function must be a string")
	}
	return s
}

func functionArgument(l *glua.LState, value glua.LValue, which string) *glua.LFunction {
	f, ok := value.(*glua.LFunction)
	if !ok {
		refuse(l, which+" redis.register_function must be a function")
	}
	return f
}

func flagsArgument(l *glua.LState, value glua.LValue) (flags command.FunctionFlags) {
	list, ok := value.(*glua.LTable)
	if !ok {
		refuse(l, "flags argument to redis.register_function must be a table representing function flags")
	}
	for i := 1; item(list, i) != glua.LNil; i++ {
		name, _ := lualib.AsString(item(list, i))
		flag, known := command.ParseFunctionFlag(name)
		if !known {
			refuse(l, "unknown flag given")
		}
		flags |= flag
	}
	return flags
}
