package command

import (
	"strings"

	"github.com/tenuredb/tenure/fsm/glob"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// loadingLibraries is for the commands that run a library's top-level code.
const loadingLibraries = Write | DenyOOM | NoScript | Scripted

var functionCommands = []Spec{
	{
		Name: "fcall", Arity: -3, Flags: scripting, Keys: scriptKeys, Group: GroupScripting, Since: versions.Caching, cost: byScript, run: fcall(false),
		Syntax: "function" + evalSyntax, Summary: "Runs a function of a library as one unit, at one moment.",
	},
	{
		Name: "fcall_ro", Arity: -3, Flags: scripting | ReadOnly, Keys: scriptKeys, Group: GroupScripting, Since: versions.Caching, cost: byScript, run: fcall(true),
		Syntax: "function" + evalSyntax, Summary: "Runs a function that has the flag no-writes.",
	},
	{
		Name: "function", Arity: -2, Group: GroupScripting, Since: versions.Caching,
		Summary: "Commands about libraries of Lua functions. They are the same on every node, and stay until they are deleted.",
	},
	{
		Name: "function|load", Arity: -3, Flags: loadingLibraries, Group: GroupScripting, Since: versions.Caching, cost: byScript, run: functionLoad,
		Syntax: "[REPLACE] function-code", Summary: "Adds a library, and returns its name.",
	},
	{
		Name: "function|delete", Arity: 3, Flags: Write | NoScript, Group: GroupScripting, Since: versions.Caching, cost: byLibraries, run: functionDelete,
		Syntax: "library-name", Summary: "Removes a library with its functions.",
	},
	{
		Name: "function|flush", Arity: -2, Flags: Write | NoScript, Group: GroupScripting, Since: versions.Caching, cost: byArgs, run: functionFlush,
		Syntax: "[ASYNC | SYNC]", Summary: "Removes all libraries.",
	},
	{
		Name: "function|list", Arity: -2, Flags: NoScript, Group: GroupScripting, Since: versions.Caching, cost: byLibraries, run: functionList,
		Syntax: "[LIBRARYNAME library-name-pattern] [WITHCODE]", Summary: "Describes the libraries and their functions.",
	},
	{
		Name: "function|dump", Arity: 2, Flags: NoScript, Group: GroupScripting, Since: versions.Caching, cost: byLibraries, run: functionDump,
		Summary: "Returns all libraries as one payload, which Redis can restore too.",
	},
	{
		Name: "function|restore", Arity: -3, Flags: loadingLibraries, Group: GroupScripting, Since: versions.Caching, cost: byScript, run: functionRestore,
		Syntax: "serialized-value [FLUSH | APPEND | REPLACE]", Summary: "Adds all the libraries in a payload of FUNCTION DUMP, or none.",
	},
	{
		Name: "function|stats", Arity: 2, Flags: NoScript | AllowBusy | Local, Group: GroupScripting, Since: versions.Caching, cost: byArgs, run: functionStats,
		Summary: "Describes the function that the leader is running, and counts the libraries and functions.",
	},
	{
		Name: "function|kill", Arity: 2, Flags: NoScript | AllowBusy, Group: GroupScripting, Since: versions.Caching,
		Summary: "Stops the function that the leader is running. It changes nothing, even if it had written.",
	},
}

// byLibraries is for a command whose work can grow with the libraries. The leader measures it.
var byLibraries = byDatabase

// luaEngine is the name of the only language that a library can have.
const luaEngine = "LUA"

func fcall(readOnly bool) handler {
	return func(tx *Tx, args Args) reply.Value {
		library, f, found := tx.Shared.Libraries.Function(args[0])
		if !found {
			return reply.Errorf("ERR Function not found")
		}
		count, err := ParseInt(args[1])
		if err != nil {
			return reply.Errorf("ERR Bad number of keys provided")
		}
		keys, rest, err := splitScriptArgs(count, args[2:])
		switch {
		case err != nil:
			return reply.Err(err)
		case readOnly && !f.Flags.Has(NoWrites):
			return reply.Errorf("ERR Can not execute a script with write flag using *_ro command.")
		}
		tx.body.AllowsOOM = f.Flags.Has(AllowOOM)
		return tx.Executor.RunScript(Script{
			Source: library.Source, SHA: library.SHA, Function: f.Name, Command: tx.spec, Keys: keys, Args: rest,
			ReadOnly: f.Flags.Has(NoWrites), DenyOOM: !f.Flags.Has(NoWrites | AllowOOM),
		}, tx.body, tx.seed)
	}
}

func functionDelete(tx *Tx, args Args) reply.Value {
	library, found := tx.Shared.Libraries.Get(args[1])
	if !found {
		return reply.Errorf("ERR Library not found")
	}
	tx.Spend(keyspace.EditWork.Times(len(library.Functions)) + keyspace.CopyWork(library.Size()))
	tx.Shared.Libraries.Delete(library.Name)
	tx.Effects().DeleteLibrary(library.Name)
	return reply.OK()
}

func functionFlush(tx *Tx, args Args) reply.Value {
	switch {
	case len(args) > 2:
		return errFunctionArguments(args)
	case len(args) == 2 && Keyword(args[1]) != "SYNC" && Keyword(args[1]) != "ASYNC":
		return reply.Errorf("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	tx.Shared.Libraries.Flush()
	tx.Effects().FlushLibraries()
	return reply.OK()
}

// errFunctionArguments is the reply to a subcommand of FUNCTION that has too many arguments.
func errFunctionArguments(args Args) reply.Value {
	return reply.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try FUNCTION HELP.", args[0])
}

func functionList(tx *Tx, args Args) reply.Value {
	pattern, withCode, err := parseFunctionList(args[1:])
	if err != nil {
		return reply.Err(err)
	}
	var listed []reply.Value
	for library := range tx.Shared.Libraries.All() {
		tx.Spend(keyspace.StepWork + keyspace.CopyWork(len(library.Name)))
		if tx.match(&pattern, strings.ToLower(library.Name)) {
			tx.Spend(keyspace.EditWork.Times(1 + len(library.Functions)))
			listed = append(listed, describeLibrary(library, withCode))
		}
	}
	return reply.Array(listed...)
}

// parseFunctionList returns a pattern for names in lower case.
func parseFunctionList(options Args) (_ glob.Pattern, withCode bool, _ error) {
	pattern, hasPattern := "*", false
	for i := 0; i < len(options); i++ {
		switch keyword := Keyword(options[i]); {
		case keyword == "WITHCODE" && !withCode:
			withCode = true
		case keyword != "LIBRARYNAME" || hasPattern:
			return glob.Pattern{}, false, reply.Generic.Errorf("Unknown argument %s", excerpt(options[i], maxExcerpt))
		case i+1 == len(options):
			return glob.Pattern{}, false, reply.Generic.Errorf("library name argument was not given")
		default:
			i++
			pattern, hasPattern = options[i], true
		}
	}
	lower := []byte(pattern)
	for i, c := range lower {
		lower[i] = lowerASCII(c)
	}
	compiled, err := glob.Compile(string(lower))
	return compiled, withCode, err
}

func describeLibrary(library *Library, withCode bool) reply.Value {
	functions := make([]reply.Value, len(library.Functions))
	for i, f := range library.Functions {
		var flags []reply.Value
		for _, name := range f.Flags.Names() {
			flags = append(flags, reply.Status(name))
		}
		functions[i] = reply.Map(
			reply.Bulk("name"), reply.Bulk(f.Name),
			reply.Bulk("description"), reply.BulkOrNull(f.Description, f.HasDescription),
			reply.Bulk("flags"), reply.Set(flags...),
		)
	}
	fields := []reply.Value{
		reply.Bulk("library_name"), reply.Bulk(library.Name),
		reply.Bulk("engine"), reply.Bulk(luaEngine),
		reply.Bulk("functions"), reply.Array(functions...),
	}
	if withCode {
		fields = append(fields, reply.Bulk("library_code"), reply.Bulk(library.Source))
	}
	return reply.Map(fields...)
}

// functionStats knows of no running function; see [WithRunningFunction].
func functionStats(tx *Tx, _ Args) reply.Value {
	libraries := &tx.Shared.Libraries
	counts := reply.Map(
		reply.Bulk("libraries_count"), reply.Int(libraries.Len()),
		reply.Bulk("functions_count"), reply.Int(libraries.Functions()),
	)
	return reply.Map(reply.Bulk("running_script"), reply.Null(), reply.Bulk("engines"), reply.Map(reply.Bulk(luaEngine), counts))
}

// WithRunningFunction completes the state machine's reply to FUNCTION STATS with what only the leader knows.
func WithRunningFunction(stats reply.Value, name string, call []string, millis int64) reply.Value {
	running := reply.Map(
		reply.Bulk("name"), reply.Bulk(name),
		reply.Bulk("command"), reply.Bulks(call...),
		reply.Bulk("duration_ms"), reply.Int(millis),
	)
	return reply.Map(append([]reply.Value{stats.Items[0], running}, stats.Items[2:]...)...)
}
