package command

import (
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	timeOptionsSyntax = "EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds"
	valueTestsSyntax  = "IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest | IFDNE ifdne-digest"
)

var pairedKeys = Keys{First: 1, Last: -1, Step: 2}

var stringCommands = []Spec{
	{
		Name: "get", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupString, cost: byArgs, run: get,
		Syntax: "key", Summary: "Returns the string at a key.",
	},
	{
		Name: "mget", Arity: -2, Flags: ReadOnly | Fast, Keys: allKeys, Group: GroupString, cost: byArgs, run: mget,
		Syntax: "key [key ...]", Summary: "Returns the string at each key, or null where there is none.",
	},
	{
		Name: "getex", Arity: -2, Flags: Write | Fast, Keys: oneKey, Group: GroupString, cost: byArgs, run: getex,
		Syntax:  "key [" + timeOptionsSyntax + " | PERSIST]",
		Summary: "Returns the string at a key, and sets or clears its deadline.",
	},
	{
		Name: "getdel", Arity: 2, Flags: Write | Fast, Keys: oneKey, Group: GroupString, cost: byArgs, run: getdel,
		Syntax: "key", Summary: "Removes a string and returns it.",
	},
	{
		Name: "delex", Arity: -2, Flags: Write | Fast | TakesProtected, Keys: oneKey, needs: writeOnly, Group: GroupString, cost: byDigestOption, run: delex,
		Syntax: "key [" + valueTestsSyntax + "]", Summary: "Removes a key, if its value or digest passes a test.",
	},
	{
		Name: "digest", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupString, cost: byReading, run: digest,
		Syntax: "key", Summary: "Returns the XXH3 hash of a string, for IFDEQ and IFDNE.",
	},

	{
		Name: "set", Arity: -3, Flags: Write | DenyOOM, Keys: oneKey, needs: writeOnlyUnlessGet, Group: GroupString, cost: byDigestOption, run: set,
		Syntax:  "key value [NX | XX | " + valueTestsSyntax + "] [GET] [" + timeOptionsSyntax + " | KEEPTTL]",
		Summary: "Stores a string in place of whatever a key held, with an optional condition and deadline.",
	},
	{
		Name: "setnx", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupString, cost: byArgs, run: msetnx,
		Syntax: "key value", Summary: "Stores a string, unless the key is taken.",
	},
	{
		Name: "setex", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey, needs: writeOnly, Group: GroupString, cost: byArgs, run: setex(inSeconds),
		Syntax: "key seconds value", Summary: "Stores a string for a number of seconds.",
	},
	{
		Name: "psetex", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey, needs: writeOnly, Group: GroupString, cost: byArgs, run: setex(inMillis),
		Syntax: "key milliseconds value", Summary: "Stores a string for a number of milliseconds.",
	},
	{
		Name: "getset", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey, Group: GroupString, cost: byArgs, run: getset,
		Syntax: "key value", Summary: "Stores a string with no deadline, and returns the one it replaced.",
	},
	{
		Name: "mset", Arity: -3, Flags: Write | DenyOOM, Keys: pairedKeys, needs: writeOnly, Group: GroupString, cost: byArgs, run: mset,
		Syntax: "key value [key value ...]", Summary: "Stores several strings at once.",
	},
	{
		Name: "msetnx", Arity: -3, Flags: Write | DenyOOM, Keys: pairedKeys, needs: writeOnly, Group: GroupString, cost: byArgs, run: msetnx,
		Syntax: "key value [key value ...]", Summary: "Stores several strings at once, or none if any key is taken.",
	},
	{
		Name: "msetex", Arity: -4, Flags: Write | DenyOOM, Keys: Keys{CountAt: 1, Step: 2}, needs: writeOnly, Group: GroupString, cost: byArgs, run: msetex,
		Syntax:  "numkeys key value [key value ...] [NX | XX] [" + timeOptionsSyntax + " | KEEPTTL]",
		Summary: "Stores several strings at once, under one condition and with one deadline.",
	},

	{
		Name: "incr", Arity: 2, Flags: Write | DenyOOM | Fast, Keys: oneKey, Group: GroupString, cost: byArgs, run: incr,
		Syntax: "key", Summary: "Adds 1 to a counter, which starts at 0.",
	},
	{
		Name: "decr", Arity: 2, Flags: Write | DenyOOM | Fast, Keys: oneKey, Group: GroupString, cost: byArgs, run: decr,
		Syntax: "key", Summary: "Takes 1 from a counter, which starts at 0.",
	},
	{
		Name: "incrby", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey, Group: GroupString, cost: byArgs, run: incrby,
		Syntax: "key increment", Summary: "Adds an integer to a counter, which starts at 0.",
	},
	{
		Name: "decrby", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey, Group: GroupString, cost: byArgs, run: decrby,
		Syntax: "key decrement", Summary: "Takes an integer from a counter, which starts at 0.",
	},
	{
		Name: "incrbyfloat", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey, Group: GroupString, cost: byFloats, run: incrbyfloat,
		Syntax: "key increment", Summary: "Adds a float to a counter, which starts at 0.",
	},
	{
		Name: "increx", Arity: -2, Flags: Write | DenyOOM | Fast, Keys: oneKey, Group: GroupString, cost: byFloatOption, run: increx,
		Syntax: "key [BYFLOAT float | BYINT integer] [SATURATE] [LBOUND lowerbound] [UBOUND upperbound] [" +
			timeOptionsSyntax + " | PERSIST] [ENX]",
		Summary: "Adds to a counter within bounds, and sets or clears its deadline.",
	},

	{
		Name: "strlen", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, needs: metadataOnly, Group: GroupString, cost: byArgs, run: strlen,
		Syntax: "key", Summary: "Counts the bytes of a string.",
	},
	{
		Name: "append", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupString, cost: byArgs, run: appendString,
		Syntax: "key value", Summary: "Adds bytes to the end of a string, which starts empty.",
	},
	{
		Name: "getrange", Arity: 4, Flags: ReadOnly, Keys: oneKey, Group: GroupString, cost: byRange, run: getrange,
		Syntax: "key start end", Summary: "Returns the bytes of a string between two offsets, both included.",
	},
	{
		Name: "substr", Arity: 4, Flags: ReadOnly, Keys: oneKey, Group: GroupString, cost: byRange, run: getrange,
		Syntax: "key start end", Summary: "Is the old name of GETRANGE.",
	},
	{
		Name: "setrange", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey, needs: writeOnly, Group: GroupString, cost: byPatching, run: setrange,
		Syntax: "key offset value", Summary: "Writes bytes into a string at an offset, filling any gap with zeros.",
	},
}

const (
	errDelexType replyError = "ERR Key should be of string type if conditions are specified"
	errDelexTest replyError = "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE"
)

func get(tx *Tx, args Args) reply.Value {
	item, _, err := tx.LookupString(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	return stringOrNull(item)
}

// stringOrNull answers with the value of a string, and with null for any other key or none.
func stringOrNull(item keyspace.Item) reply.Value {
	if item.Type != keyspace.TypeString {
		return reply.Null()
	}
	return item.Value.Reply()
}

func mget(tx *Tx, args Args) reply.Value {
	values := tx.newItems(len(args))[:len(args)]
	for i, key := range args {
		item, _ := tx.Lookup(key)
		values[i] = stringOrNull(item)
	}
	return reply.Array(values...)
}

func getex(tx *Tx, args Args) reply.Value {
	var life lifetime
	for options := args[1:]; len(options) > 0; {
		var err error
		options, err = life.take(options, lifetimeEndless)
		if err != nil {
			return reply.Err(err)
		}
	}
	// Redis checks the time only if there is a string to give it to.
	value := get(tx, args)
	if !value.IsBulk() || life.kind == lifetimeUnstated {
		return value
	}
	deadline, err := life.deadline(tx)
	if err != nil {
		return reply.Err(err)
	}
	tx.SetKeyDeadline(args.Key(), deadline)
	return value
}

func getdel(tx *Tx, args Args) reply.Value {
	value := get(tx, args)
	if value.IsBulk() {
		tx.deleteKey(args.Key())
	}
	return value
}

func delex(tx *Tx, args Args) reply.Value {
	if len(args) == 1 {
		return del(tx, args)
	}
	if len(args) != 3 {
		return reply.Err(tx.errArity())
	}
	item, ok, err := tx.LookupString(args.Key())
	test := valueTestOption(Keyword(args[1]))
	switch {
	case err != nil:
		return reply.Err(errDelexType)
	case !ok:
		return reply.Int(0)
	case test == 0:
		return reply.Err(errDelexTest)
	}
	passed, err := test.passes(tx, item.Value, args[2])
	if err != nil {
		return reply.Err(err)
	}
	return reply.Bit(passed && tx.deleteKey(args.Key()))
}

func digest(tx *Tx, args Args) reply.Value {
	value := get(tx, args)
	if !value.IsBulk() {
		return value
	}
	return reply.Bulk(tx.valueDigest(value))
}
