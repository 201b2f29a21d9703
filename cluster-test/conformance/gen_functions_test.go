package conformance

import (
	"errors"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/reply"
)

var functionGenerators = generators{
	"fcall":            {args: fcallArgs, weight: 20},
	"fcall_ro":         {args: fcallArgs},
	"function|load":    {args: func(g *gen) { g.maybe("REPLACE"); g.oneOf(libraries...) }, avoid: unknownLibrary},
	"function|delete":  {args: func(g *gen) { g.oneOf("counters", "Counters", "readers", "rival") }, weight: 3},
	"function|flush":   {args: (*gen).flushMode, weight: 1},
	"function|list":    {args: functionListArgs, compare: anyOrder, avoid: hasLineBreak, weight: 4},
	"function|dump":    {compare: sameLibraries, weight: 2},
	"function|restore": {args: functionRestoreArgs, weight: 4},
}

// libraries have one function each, because Redis lists a library's functions in no fixed order.
var libraries = []string{
	"#!lua name=counters\nredis.register_function('count', function(keys) return redis.call('incr', keys[1] or 'a') end)",
	"#!lua name=counters\nredis.register_function('echo', function(keys, args) return {keys, args} end)",
	"#!lua name=rival\nredis.register_function('COUNT', function(keys) redis.call('select', 1) return redis.pcall('del', 'a', unpack(keys)) end)",
	readersLibrary,
	"#!lua name=empty\n",
}

// readersLibrary is loaded when a round begins, or FCALL_RO would seldom find a function that it may call.
const readersLibrary = "#!lua name=readers\nlocal command = 'get'\nredis.register_function{function_name = 'read', description = 'reads', flags = {'no-writes', 'allow-stale'},\n" +
	"callback = function(keys, args) return redis.call(args[1] and 'getdel' or command, keys[1] or 'a') end}"

func fcallArgs(g *gen) {
	g.oneOf("count", "Count", "echo", "read", "read")
	g.counted(0, 2, g.key)
	g.repeat(0, 2, g.value)
}

func functionListArgs(g *gen) {
	g.maybe("WITHCODE")
	if g.chance(50) {
		g.add("LIBRARYNAME")
		g.oneOf("*", "R*", "counters", "*[st]")
	}
}

// hasLineBreak spots an argument that Redis would repeat in an error as it is, which breaks the protocol.
func hasLineBreak(args []string) bool { return strings.ContainsAny(strings.Join(args, ""), "\r\n") }

// functionRestoreArgs sends one library or none. Of several conflicts, Redis may name any.
func functionRestoreArgs(g *gen) {
	var sources []string
	if g.chance(90) {
		sources = append(sources, g.pick(libraries...))
	}
	g.add(rdb.EncodeFunctions(sources))
	g.maybe("APPEND", "REPLACE", "FLUSH")
}

// unknownLibrary spots damaged code, of which each parser complains in its own words. It also spots code
// in the place of an option, which Tenure's error shortens.
func unknownLibrary(args []string) bool {
	isCode := func(arg string) bool { return strings.HasPrefix(arg, "#!") }
	last := len(args) - 1
	return isCode(args[last]) && !slices.Contains(libraries, args[last]) || slices.ContainsFunc(args[:last], isCode)
}

// sameLibraries compares what two payloads hold. Redis compresses the code, and keeps no order.
func sameLibraries(o outcome) error {
	decode := func(payload reply.Value) (reply.Value, error) {
		sources, err := rdb.DecodeFunctions(payload.Text, len(libraries), 1<<20)
		return reply.Bulks(sources...), err
	}
	var errGot, errWant error
	o.got, errGot = decode(o.got)
	o.want, errWant = decode(o.want)
	return errors.Join(errGot, errWant, anyOrder(o))
}
