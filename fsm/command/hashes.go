package command

import (
	"strconv"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/reply"
)

var hashCommands = []Spec{
	{
		Name: "hset", Arity: -4, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupHash, cost: byArgs, run: hset,
		Syntax: "key field value [field value ...]", Summary: "Stores fields, clears their deadlines, and counts the new ones.",
	},
	{
		Name: "hmset", Arity: -4, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupHash, cost: byArgs, run: hmset,
		Syntax: "key field value [field value ...]", Summary: "Does what HSET does, but answers OK.",
	},
	{
		Name: "hsetnx", Arity: 4, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupHash, cost: byArgs, run: onHash(hsetnx),
		Syntax: "key field value", Summary: "Stores a field unless the hash has it already.",
	},
	{
		Name: "hincrby", Arity: 4, Flags: Write | DenyOOM | Fast, Keys: oneKey, Group: GroupHash, cost: byArgs, run: hincrby,
		Syntax: "key field increment", Summary: "Adds to the integer in a field, which keeps its deadline.",
	},
	{
		Name: "hincrbyfloat", Arity: 4, Flags: Write | DenyOOM | Fast, Keys: oneKey, Group: GroupHash, cost: byFloats, run: hincrbyfloat,
		Syntax: "key field increment", Summary: "Adds to the decimal number in a field, which keeps its deadline.",
	},
	{
		Name: "hdel", Arity: -3, Flags: Write | Fast, Keys: oneKey, needs: writeOnly, Group: GroupHash, cost: byArgs, run: onHash(hdel),
		Syntax: "key field [field ...]", Summary: "Removes fields. The last one takes the key with it.",
	},
	{
		Name: "hgetdel", Arity: -5, Flags: Write | Fast, Keys: oneKey, Group: GroupHash, cost: byArgs, run: onHash(hgetdel),
		Syntax: "key " + fieldsClause.syntax(), Summary: "Removes fields, and returns what they held.",
	},
	{
		Name: "hget", Arity: 3, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupHash, cost: byArgs, run: onHash(hget),
		Syntax: "key field", Summary: "Returns what a field holds.",
	},
	{
		Name: "hmget", Arity: -3, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupHash, cost: byArgs, run: onHash(hmget),
		Syntax: "key field [field ...]", Summary: "Returns what each of several fields holds.",
	},
	{
		Name: "hexists", Arity: 3, Flags: ReadOnly | Fast, Keys: oneKey, needs: metadataOnly, Group: GroupHash, cost: byArgs, run: onHash(hexists),
		Syntax: "key field", Summary: "Tells whether a hash has a field.",
	},
	{
		Name: "hstrlen", Arity: 3, Flags: ReadOnly | Fast, Keys: oneKey, needs: metadataOnly, Group: GroupHash, cost: byArgs, run: onHash(hstrlen),
		Syntax: "key field", Summary: "Counts the bytes that a field holds.",
	},
	{
		Name: "hlen", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, needs: metadataOnly, Group: GroupHash, cost: byArgs, run: onHash(hlen),
		Syntax: "key", Summary: "Counts the fields that are alive.",
	},
	{
		Name: "hkeys", Arity: 2, Flags: ReadOnly, Keys: oneKey, Group: GroupHash, cost: byWalking, run: onHash(hashList(fieldName, reply.Array)),
		Syntax: "key", Summary: "Lists the name of every field.",
	},
	{
		Name: "hvals", Arity: 2, Flags: ReadOnly, Keys: oneKey, Group: GroupHash, cost: byWalking, run: onHash(hashList(fieldValue, reply.Array)),
		Syntax: "key", Summary: "Lists the value of every field.",
	},
	{
		Name: "hgetall", Arity: 2, Flags: ReadOnly, Keys: oneKey, Group: GroupHash, cost: byWalking, run: onHash(hashList(fieldName|fieldValue, reply.Map)),
		Syntax: "key", Summary: "Returns a whole hash.",
	},
	{
		Name: "hscan", Arity: -3, Flags: ReadOnly, Keys: oneKey, Group: GroupHash, cost: byWalking, run: hscan,
		Syntax: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", Summary: "Walks a hash in steps. A cursor is valid on any node.",
	},
	{
		Name: "hrandfield", Arity: -2, Flags: ReadOnly, Keys: oneKey, Group: GroupHash, cost: bySampling, run: hrandfield,
		Syntax: "key [count [WITHVALUES]]", Summary: "Picks fields at random. With a negative count they may repeat.",
	},
}

const (
	errHashNotInteger     replyError = "ERR hash value is not an integer"
	errHashNotFloat       replyError = "ERR hash value is not a float"
	errHashInfiniteAddend replyError = "ERR value is NaN or Infinity"
)

// A hashHandler serves a command on the hash at its key. Its args follow the key.
type hashHandler func(tx *Tx, h keyspace.Hash, args Args) reply.Value

func onHash(run hashHandler) handler {
	return onCollection((*Tx).Hash, func(tx *Tx, h keyspace.Hash, args Args) reply.Value { return run(tx, h, args[1:]) })
}

func hset(tx *Tx, args Args) reply.Value {
	if len(args)%2 == 0 {
		return reply.Err(tx.errArity())
	}
	h, err := tx.Hash(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	added, stored := 0, tx.changeOf(h)
	for i := 1; i < len(args); i += 2 {
		stored.add(args[i])
		if h.Set(args[i], args[i+1], keyspace.Never) {
			added++
		}
	}
	stored.notify("hset")
	return reply.Int(added)
}

func hmset(tx *Tx, args Args) reply.Value {
	if answer := hset(tx, args); answer.IsError() {
		return answer
	}
	return reply.OK()
}

func hsetnx(tx *Tx, h keyspace.Hash, args Args) reply.Value {
	_, exists := h.Deadline(args[0])
	if !exists {
		h.Set(args[0], args[1], keyspace.Never)
		tx.Notify(events.Hash, "hset", h.Key(), args[0])
	}
	return reply.Bit(!exists)
}

func hincrby(tx *Tx, args Args) reply.Value {
	by, err := ParseInt(args[2])
	if err != nil {
		return reply.Err(err)
	}
	h, err := tx.Hash(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	n, err := ParseInt(hashNumber(h, args[1]))
	if err != nil {
		return reply.Err(errHashNotInteger)
	}
	n, err = addInt(n, by)
	if err != nil {
		return reply.Err(err)
	}
	h.SetValue(args[1], strconv.FormatInt(n, 10))
	tx.Notify(events.Hash, "hincrby", h.Key(), args[1])
	return reply.Int(n)
}

func hincrbyfloat(tx *Tx, args Args) reply.Value {
	tx.Spend(2 * numberWork(args[2]))
	by, ok := number.ParseLongDouble(args[2])
	if !ok {
		return reply.Err(errNotFloat)
	}
	if by.IsInf() {
		return reply.Err(errHashInfiniteAddend)
	}
	h, err := tx.Hash(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	old := hashNumber(h, args[1])
	tx.Spend(2 * numberWork(old))
	n, ok := number.ParseLongDouble(old)
	if !ok {
		return reply.Err(errHashNotFloat)
	}
	sum, ok := number.FormatSum(n, by)
	if !ok {
		return reply.Err(errNotFinite)
	}
	h.SetValue(args[1], sum)
	tx.Notify(events.Hash, "hincrbyfloat", h.Key(), args[1])
	return reply.Bulk(sum)
}

// hashNumber returns the text to which an increment adds. A missing field is zero.
func hashNumber(h keyspace.Hash, name string) string {
	if f, ok := h.Get(name); ok {
		return f.Value
	}
	return "0"
}

func hdel(tx *Tx, h keyspace.Hash, names Args) reply.Value {
	deleted := tx.changeOf(h)
	for _, name := range names {
		if h.Delete(name) {
			deleted.add(name)
		}
	}
	deleted.notifyRemoval()
	return reply.Int(deleted.count)
}

func hgetdel(tx *Tx, h keyspace.Hash, args Args) reply.Value {
	names, err := fieldsClause.parseAlone(args)
	if err != nil {
		return reply.Err(err)
	}
	deleted := tx.changeOf(h)
	defer deleted.notifyRemoval()
	return eachElement(names, func(name string) reply.Value {
		value := hashValue(h, name)
		if h.Delete(name) {
			deleted.add(name)
		}
		return value
	})
}

// hashValue returns the value of a field, or null.
func hashValue(h keyspace.Hash, name string) reply.Value {
	f, ok := h.Get(name)
	return reply.BulkOrNull(f.Value, ok)
}

func hget(_ *Tx, h keyspace.Hash, args Args) reply.Value { return hashValue(h, args[0]) }

func hmget(_ *Tx, h keyspace.Hash, names Args) reply.Value {
	return eachElement(names, func(name string) reply.Value { return hashValue(h, name) })
}

func hexists(_ *Tx, h keyspace.Hash, args Args) reply.Value {
	_, ok := h.Deadline(args[0])
	return reply.Bit(ok)
}

func hstrlen(_ *Tx, h keyspace.Hash, args Args) reply.Value {
	f, _ := h.Get(args[0])
	return reply.Int(len(f.Value))
}

func hlen(_ *Tx, h keyspace.Hash, _ Args) reply.Value { return reply.Int(h.Len()) }
