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
		Name: "object|idletime", Arity: 3, Flags: ReadOnly | Inspects, Keys: keyAfterSubcommand, needs: metadataOnly, Group: GroupGeneric, cost: byArgs, run: onObject(objectAccesses),
		Syntax: "key", Summary: "Refuses for a key that exists: accesses are not recorded.",
	},
	{
		Name: "object|freq", Arity: 3, Flags: ReadOnly | Inspects, Keys: keyAfterSubcommand, needs: metadataOnly, Group: GroupGeneric, cost: byArgs, run: onObject(objectAccesses),
		Syntax: "key", Summary: "Refuses, as OBJECT IDLETIME does.",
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

const (
	// longestEmbedded is the length up to which Redis is documented to call a string "embstr".
	longestEmbedded = 44

	errNoAccesses replyError = "ERR Tenure does not record when or how often a key is accessed"
)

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

func objectAccesses(keyspace.Usage) reply.Value { return reply.Err(errNoAccesses) }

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
