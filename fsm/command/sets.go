package command

import (
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

var setCommands = []Spec{
	{
		Name: "sadd", Arity: -3, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupSet, cost: byArgs, run: onSet(sadd),
		Syntax: "key member [member ...]", Summary: "Stores members, and counts the new ones.",
	},
	{
		Name: "srem", Arity: -3, Flags: Write | Fast, Keys: oneKey, needs: writeOnly, Group: GroupSet, cost: byArgs, run: onSet(srem),
		Syntax: "key member [member ...]", Summary: "Removes members. The last one takes the key with it.",
	},
	{
		Name: "smove", Arity: 4, Flags: Write | Fast | Grows, Keys: twoKeys, needs: moves, Group: GroupSet, cost: byArgs, run: onSet(smove),
		Syntax: "source destination member", Summary: "Takes a member out of one set and puts it in another.",
	},
	{
		Name: "spop", Arity: -2, Flags: Write | Fast, Keys: oneKey, Group: GroupSet, cost: byMemberPop, run: spop,
		Syntax: "key [count]", Summary: "Takes members at random.",
	},
	{
		Name: "scard", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, needs: metadataOnly, Group: GroupSet, cost: byArgs, run: onSet(scard),
		Syntax: "key", Summary: "Counts the members.",
	},
	{
		Name: "sismember", Arity: 3, Flags: ReadOnly | Fast, Keys: oneKey, needs: metadataOnly, Group: GroupSet, cost: byArgs, run: onSet(sismember),
		Syntax: "key member", Summary: "Tells whether a set has a member.",
	},
	{
		Name: "smismember", Arity: -3, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupSet, cost: byArgs, run: onSet(smismember),
		Syntax: "key member [member ...]", Summary: "Tells of each of several members whether a set has it.",
	},
	{
		Name: "smembers", Arity: 2, Flags: ReadOnly, Keys: oneKey, Group: GroupSet, cost: byWalking, run: onSet(smembers),
		Syntax: "key", Summary: "Returns a whole set.",
	},
	{
		Name: "srandmember", Arity: -2, Flags: ReadOnly, Keys: oneKey, Group: GroupSet, cost: bySampling, run: srandmember,
		Syntax: "key [count]", Summary: "Picks members at random. With a negative count they may repeat.",
	},
	{
		Name: "sscan", Arity: -3, Flags: ReadOnly, Keys: oneKey, Group: GroupSet, cost: byWalking, run: sscan,
		Syntax: "key cursor [MATCH pattern] [COUNT count]", Summary: "Walks a set in steps. A cursor is valid on any node.",
	},
	{
		Name: "sinter", Arity: -2, Flags: ReadOnly, Keys: allKeys, Group: GroupSet, cost: byCombining, run: setCombine(setIntersection),
		Syntax: "key [key ...]", Summary: "Lists the members that all the sets have.",
	},
	{
		Name: "sunion", Arity: -2, Flags: ReadOnly, Keys: allKeys, Group: GroupSet, cost: byCombining, run: setCombine(setUnion),
		Syntax: "key [key ...]", Summary: "Lists the members that any of the sets has.",
	},
	{
		Name: "sdiff", Arity: -2, Flags: ReadOnly, Keys: allKeys, Group: GroupSet, cost: byCombining, run: setCombine(setDifference),
		Syntax: "key [key ...]", Summary: "Lists the members that only the first set has.",
	},
	{
		Name: "sintercard", Arity: -3, Flags: ReadOnly, Keys: Keys{CountAt: 1, Step: 1}, Group: GroupSet, cost: byCombining, run: sintercard,
		Syntax: "numkeys key [key ...] [LIMIT limit]", Summary: "Counts what SINTER would list, up to a limit.",
	},
	{
		Name: "sinterstore", Arity: -3, Flags: Write | DenyOOM, Keys: allKeys, needs: stores, Group: GroupSet, cost: byStoring, run: setStore(setIntersection),
		Syntax: "destination key [key ...]", Summary: "Replaces a key, and its deadline, with what SINTER would list.",
	},
	{
		Name: "sunionstore", Arity: -3, Flags: Write | DenyOOM, Keys: allKeys, needs: stores, Group: GroupSet, cost: byStoring, run: setStore(setUnion),
		Syntax: "destination key [key ...]", Summary: "Replaces a key, and its deadline, with what SUNION would list.",
	},
	{
		Name: "sdiffstore", Arity: -3, Flags: Write | DenyOOM, Keys: allKeys, needs: stores, Group: GroupSet, cost: byStoring, run: setStore(setDifference),
		Syntax: "destination key [key ...]", Summary: "Replaces a key, and its deadline, with what SDIFF would list.",
	},
}

// A setHandler serves a command on the set at its key, which is still the first of args.
type setHandler func(tx *Tx, s keyspace.Set, args Args) reply.Value

func onSet(run setHandler) handler { return onCollection((*Tx).Set, run) }

func membersReply(members []string) reply.Value { return reply.Set(reply.Bulks(members...).Items...) }

func sadd(tx *Tx, s keyspace.Set, args Args) reply.Value {
	added := countTrue(args[1:], s.Add)
	if added > 0 {
		tx.Notify(events.Set, "sadd", args.Key())
	}
	return reply.Int(added)
}

func srem(tx *Tx, s keyspace.Set, args Args) reply.Value {
	removed := countTrue(args[1:], s.Remove)
	if removed > 0 {
		tx.NotifyRemoval(events.Set, "srem", args.Key())
	}
	return reply.Int(removed)
}

func smove(tx *Tx, source keyspace.Set, args Args) reply.Value {
	sourceKey, targetKey, member := args[0], args[1], args[2]
	if source.Len() == 0 {
		return reply.Int(0)
	}
	target, err := tx.Set(targetKey)
	if err != nil {
		return reply.Err(err)
	}
	deadline, found := source.Deadline(member)
	if !found || sourceKey == targetKey {
		return reply.Bit(found)
	}
	source.Remove(member)
	tx.NotifyRemoval(events.Set, "srem", sourceKey)
	if target.AddUntil(member, deadline) {
		tx.Notify(events.Set, "sadd", targetKey)
	}
	return reply.Int(1)
}

func spop(tx *Tx, args Args) reply.Value {
	count, err := parsePopCount(args[1:], ErrSyntax)
	if err != nil {
		return reply.Err(err)
	}
	s, err := tx.Set(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	var popped []string
	if count >= s.Len() {
		popped = s.Drain()
	} else {
		n, at := s.Ranked()
		popped = sampleMembers(tx, tx.newRand(), n, at, int64(count))
		countTrue(popped, s.Remove)
	}
	if len(popped) > 0 {
		tx.NotifyRemoval(events.Set, "spop", args.Key())
	}
	if len(args) == 1 {
		return firstOrNull(popped)
	}
	return membersReply(popped)
}

func srandmember(tx *Tx, args Args) reply.Value {
	if len(args) > 2 {
		return reply.Err(ErrSyntax)
	}
	count, _, err := parseSample(args[1:], "")
	if err != nil {
		return reply.Err(err)
	}
	s, err := tx.Set(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	picks, err := sample(tx, s.Sampler, count, "members")
	if err != nil {
		return reply.Err(err)
	}
	if len(args) == 1 {
		return firstOrNull(picks)
	}
	return reply.Bulks(picks...)
}

func scard(_ *Tx, s keyspace.Set, _ Args) reply.Value { return reply.Int(s.Len()) }

func sismember(_ *Tx, s keyspace.Set, args Args) reply.Value { return reply.Bit(s.Has(args[1])) }

func smismember(_ *Tx, s keyspace.Set, args Args) reply.Value {
	return eachElement(args[1:], func(member string) reply.Value { return reply.Bit(s.Has(member)) })
}

func smembers(tx *Tx, s keyspace.Set, _ Args) reply.Value {
	items := tx.newItems(s.Len())
	for member := range s.All() {
		items = append(items, reply.Bulk(member))
	}
	return reply.Set(items...)
}

func sscan(tx *Tx, args Args) reply.Value {
	s, cursor, options, err := beginScan(tx, args, tx.Set, keyspace.TypeSet)
	if err != nil {
		return reply.Err(err)
	}
	var items []reply.Value
	next := s.Scan(cursor, options.count, func(member string) {
		if tx.match(&options.pattern, member) {
			items = append(items, reply.Bulk(member))
		}
	})
	return tx.scanReply(next, items)
}
