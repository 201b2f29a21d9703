package command

import (
	"math"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

var listCommands = []Spec{
	{
		Name: "lpush", Arity: -3, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupList, cost: byArgs, run: onList(listPush(keyspace.Head)),
		Syntax: "key element [element ...]", Summary: "Adds elements at the head, one by one, and returns the length.",
	},
	{
		Name: "rpush", Arity: -3, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupList, cost: byArgs, run: onList(listPush(keyspace.Tail)),
		Syntax: "key element [element ...]", Summary: "Adds elements at the tail, and returns the length.",
	},
	{
		Name: "lpushx", Arity: -3, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupList, cost: byArgs, run: onList(listPushExisting(keyspace.Head)),
		Syntax: "key element [element ...]", Summary: "Does what LPUSH does, but never creates the list.",
	},
	{
		Name: "rpushx", Arity: -3, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupList, cost: byArgs, run: onList(listPushExisting(keyspace.Tail)),
		Syntax: "key element [element ...]", Summary: "Does what RPUSH does, but never creates the list.",
	},
	{
		Name: "linsert", Arity: 5, Flags: Write | DenyOOM, Keys: oneKey, needs: writeOnly, Group: GroupList, cost: bySearching, run: linsert,
		Syntax: "key <BEFORE | AFTER> pivot element", Summary: "Adds an element next to the first one that equals the pivot.",
	},
	{
		Name: "lset", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey, needs: writeOnly, Group: GroupList, cost: byArgs, run: onList(lset),
		Syntax: "key index element", Summary: "Replaces the element at an index.",
	},
	{
		Name: "lrem", Arity: 4, Flags: Write, Keys: oneKey, needs: writeOnly, Group: GroupList, cost: bySearching, run: lrem,
		Syntax: "key count element", Summary: "Removes equal elements: the first count, the last if it is negative, or all if it is 0.",
	},
	{
		Name: "ltrim", Arity: 4, Flags: Write, Keys: oneKey, needs: writeOnly, Group: GroupList, cost: byTrimming, run: onListRange(ltrim),
		Syntax: "key start stop", Summary: "Removes every element outside a range of indexes.",
	},
	{
		Name: "llen", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, needs: metadataOnly, Group: GroupList, cost: byArgs, run: onList(llen),
		Syntax: "key", Summary: "Counts the elements.",
	},
	{
		Name: "lindex", Arity: 3, Flags: ReadOnly, Keys: oneKey, Group: GroupList, cost: byArgs, run: onList(lindex),
		Syntax: "key index", Summary: "Reads the element at an index. A negative one counts from the tail.",
	},
	{
		Name: "lrange", Arity: 4, Flags: ReadOnly, Keys: oneKey, Group: GroupList, cost: byWalking, run: onListRange(lrange),
		Syntax: "key start stop", Summary: "Reads the elements from one index to another, both included.",
	},
	{
		Name: "lpos", Arity: -3, Flags: ReadOnly, Keys: oneKey, Group: GroupList, cost: bySearching, run: lpos,
		Syntax: "key element [RANK rank] [COUNT count] [MAXLEN length]", Summary: "Finds where an element occurs.",
	},
	{
		Name: "lpop", Arity: -2, Flags: Write | Fast, Keys: oneKey, Group: GroupList, cost: byListPop, run: listPop(keyspace.Head),
		Syntax: "key [count]", Summary: "Takes elements from the head. The last one takes the key with it.",
	},
	{
		Name: "rpop", Arity: -2, Flags: Write | Fast, Keys: oneKey, Group: GroupList, cost: byListPop, run: listPop(keyspace.Tail),
		Syntax: "key [count]", Summary: "Takes elements from the tail. The last one takes the key with it.",
	},
	{
		Name: "lmpop", Arity: -4, Flags: Write, Keys: Keys{CountAt: 1, Step: 1}, Group: GroupList, cost: byListMultiPop, run: lmpop,
		Syntax: lmpopSyntax, Summary: "Takes elements from the first of several lists that exists.",
	},
	{
		Name: "lmove", Arity: 5, Flags: Write | DenyOOM, Keys: twoKeys, needs: moves, Group: GroupList, cost: byArgs, run: lmove,
		Syntax: lmoveSyntax, Summary: "Takes an element from one list and adds it to another, or to the same.",
	},
	{
		Name: "rpoplpush", Arity: 3, Flags: Write | DenyOOM, Keys: twoKeys, needs: moves, Group: GroupList, cost: byArgs, run: rpoplpush,
		Syntax: "source destination", Summary: "Does what LMOVE does with RIGHT LEFT.",
	},
	{
		Name: "blpop", Arity: -3, Flags: Write | Blocking, Keys: Keys{First: 1, Last: -2, Step: 1}, Group: GroupList,
		cost: byArgs, run: listBlockingPop(keyspace.Head), waits: timeoutLast,
		Syntax: "key [key ...] timeout", Summary: "Takes the head of the first list that exists, or waits for one.",
	},
	{
		Name: "brpop", Arity: -3, Flags: Write | Blocking, Keys: Keys{First: 1, Last: -2, Step: 1}, Group: GroupList,
		cost: byArgs, run: listBlockingPop(keyspace.Tail), waits: timeoutLast,
		Syntax: "key [key ...] timeout", Summary: "Takes the tail of the first list that exists, or waits for one.",
	},
	{
		Name: "blmpop", Arity: -5, Flags: Write | Blocking, Keys: Keys{CountAt: 2, Step: 1}, Group: GroupList,
		cost: byListMultiPop, run: blmpop, waits: timeoutFirst,
		Syntax: "timeout " + lmpopSyntax, Summary: "Does what LMPOP does, but waits for one of the lists to exist.",
	},
	{
		Name: "blmove", Arity: 6, Flags: Write | DenyOOM | Blocking, Keys: twoKeys, needs: moves, Group: GroupList,
		cost: byArgs, run: lmove, waits: listMoveWaits,
		Syntax: lmoveSyntax + " timeout", Summary: "Does what LMOVE does, but waits for the source to exist.",
	},
	{
		Name: "brpoplpush", Arity: 4, Flags: Write | DenyOOM | Blocking, Keys: twoKeys, needs: moves, Group: GroupList,
		cost: byArgs, run: rpoplpush, waits: listMoveWaits,
		Syntax: "source destination timeout", Summary: "Does what BLMOVE does with RIGHT LEFT.",
	},
}

const (
	lmpopSyntax = "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]"
	lmoveSyntax = "source destination <LEFT | RIGHT> <LEFT | RIGHT>"
)

const errListIndex replyError = "ERR index out of range"

// A listHandler serves a command on the list at its key, which is still the first of args.
type listHandler func(tx *Tx, l keyspace.List, args Args) reply.Value

func onList(run listHandler) handler { return onCollection((*Tx).List, run) }

// pushList adds elements to l, which is the list at key.
func (tx *Tx) pushList(l keyspace.List, key string, end keyspace.End, elements ...string) {
	l.Push(end, elements...)
	tx.notifyPush(key, end)
}

func (tx *Tx) notifyPush(key string, end keyspace.End) {
	tx.Notify(events.List, [...]string{keyspace.Head: "lpush", keyspace.Tail: "rpush"}[end], key)
}

func listPush(end keyspace.End) listHandler {
	return func(tx *Tx, l keyspace.List, args Args) reply.Value {
		tx.pushList(l, args.Key(), end, args[1:]...)
		return reply.Int(l.Len())
	}
}

func listPushExisting(end keyspace.End) listHandler {
	return func(tx *Tx, l keyspace.List, args Args) reply.Value {
		if l.Len() > 0 {
			tx.pushList(l, args.Key(), end, args[1:]...)
		}
		return reply.Int(l.Len())
	}
}

func linsert(tx *Tx, args Args) reply.Value {
	side := keyspace.Head
	switch Keyword(args[1]) {
	case "BEFORE":
	case "AFTER":
		side = keyspace.Tail
	default:
		return reply.Err(ErrSyntax)
	}
	l, err := tx.List(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	if l.Len() == 0 {
		return reply.Int(0)
	}
	found := listSearch{rank: 1, count: 1}.in(l, args[2])
	if len(found) == 0 {
		return reply.Int(-1)
	}
	l.InsertBeside(found[0], args[2], side, args[3])
	tx.Notify(events.List, "linsert", args.Key())
	return reply.Int(l.Len())
}

func lset(tx *Tx, l keyspace.List, args Args) reply.Value {
	if l.Len() == 0 {
		return reply.Err(errNoSuchKey)
	}
	i, inRange, err := parseListIndex(args[1], l.Len())
	if err != nil {
		return reply.Err(err)
	}
	if !inRange {
		return reply.Err(errListIndex)
	}
	l.Set(i, args[2])
	tx.Notify(events.List, "lset", args.Key())
	return reply.OK()
}

func lrem(tx *Tx, args Args) reply.Value {
	count, err := parseNegatable(args[1])
	if err != nil {
		return reply.Err(err)
	}
	l, err := tx.List(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	from := keyspace.Head
	if count < 0 {
		from, count = keyspace.Tail, -count
	} else if count == 0 {
		count = math.MaxInt64
	}
	removed := l.Remove(args[2], from, int(min(count, int64(l.Len()))))
	if removed > 0 {
		tx.NotifyRemoval(events.List, "lrem", args.Key())
	}
	return reply.Int(removed)
}

// As in Redis, a trim that removes nothing is still announced, and still breaks watches.
func ltrim(tx *Tx, l keyspace.List, key string, from, to int) reply.Value {
	if l.Len() > 0 {
		tx.Touch(key)
		l.Trim(from, to)
		tx.NotifyRemoval(events.List, "ltrim", key)
	}
	return reply.OK()
}
