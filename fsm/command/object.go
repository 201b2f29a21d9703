package command

import (
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

var keyAfterSubcommand = Keys{First: 2, Last: 2, Step: 1}

var objectCommands = []Spec{
	{
		Name: "object", Arity: -2, Group: GroupGeneric,
		Summary: "Commands about how a key is stored.",
	},
	{
		Name: "object|encoding", Arity: 3, Flags: ReadOnly | Inspects, Keys: keyAfterSubcommand, needs: metadataOnly, Group: GroupGeneric, cost: byArgs, run: onObject(objectEncoding),
		Syntax: "key", Summary: "Names the Redis encoding that is nearest to how a key is stored.",
	},
	{
		Name: "object|refcount", Arity: 3, Flags: ReadOnly | Inspects, Keys: keyAfterSubcommand, needs: metadataOnly, Group: GroupGeneric, cost: byArgs, run: onObject(objectRefcount),
		Syntax: "key", Summary: "Answers 1 for any key that exists.",
	},
	{
		Name: "object|idletime", Arity: 3, Flags: ReadOnly | Inspects | ShowsLastUse, Keys: keyAfterSubcommand, needs: metadataOnly, Group: GroupGeneric, cost: byArgs, run: onUse(objectIdleTime),
		Syntax: "key", Summary: "Returns the seconds since a key was last used, on any node. Refused under an LFU policy.",
	},
	{
		Name: "object|freq", Arity: 3, Flags: ReadOnly | Inspects, Keys: keyAfterSubcommand, needs: metadataOnly, Group: GroupGeneric, cost: byArgs, run: onUse(objectFrequency),
		Syntax: "key", Summary: "Returns a number that grows with the logarithm of a key's uses. Needs an LFU policy.",
	},
	{
		Name: "memory", Arity: -2, Group: GroupServer,
		Summary: "Commands about memory.",
	},
	{
		Name: "memory|usage", Arity: -3, Flags: ReadOnly | Inspects, Keys: keyAfterSubcommand, needs: metadataOnly, Group: GroupServer, cost: byArgs, run: memoryUsage,
		Syntax:  "key [SAMPLES count]",
		Summary: "Returns the bytes that a key counts for against maxmemory. SAMPLES is accepted and has no effect.",
	},
}

// longestEmbedded is the length up to which Redis is documented to call a string "embstr".
const longestEmbedded = 44

// onObject serves a subcommand of OBJECT. They all answer null for a missing key.
func onObject(describe func(keyspace.Usage) reply.Value) handler {
	return func(tx *Tx, args Args) reply.Value {
		if usage, ok := tx.Usage(args[1]); ok {
			return describe(usage)
		}
		return reply.Null()
	}
}

func objectRefcount(keyspace.Usage) reply.Value { return reply.Int(1) }

func objectEncoding(u keyspace.Usage) reply.Value {
	if u.Type == keyspace.TypeString {
		return reply.Bulk(stringEncoding(numberText(u.Value)))
	}
	return reply.Bulk(u.Encoding)
}

func stringEncoding(value string) string {
	if _, err := ParseInt(value); err == nil {
		return "int"
	}
	if len(value) <= longestEmbedded {
		return "embstr"
	}
	return "raw"
}

// memoryUsage checks SAMPLES, but has no use for it, as the size of every key is known.
func memoryUsage(tx *Tx, args Args) reply.Value {
	for options := args[2:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || Keyword(options[0]) != "SAMPLES" {
			return reply.Err(ErrSyntax)
		}
		samples, err := ParseInt(options[1])
		if err != nil {
			return reply.Err(err)
		}
		if samples < 0 {
			return reply.Err(ErrSyntax)
		}
	}
	if usage, ok := tx.Usage(args[1]); ok {
		return reply.Int(usage.Bytes)
	}
	return reply.Null()
}
