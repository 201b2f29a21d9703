package command

import (
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
)

var expiryCommands = []Spec{
	{
		Name: "expire", Arity: -3, Flags: Write | Fast, Keys: oneKey, needs: writeOnly, Group: GroupGeneric, cost: byArgs, run: expireKey(inSeconds),
		Syntax: "key seconds [NX | XX | GT | LT]", Summary: "Gives a key a number of seconds to live.",
	},
	{
		Name: "pexpire", Arity: -3, Flags: Write | Fast, Keys: oneKey, needs: writeOnly, Group: GroupGeneric, cost: byArgs, run: expireKey(inMillis),
		Syntax: "key milliseconds [NX | XX | GT | LT]", Summary: "Gives a key a number of milliseconds to live.",
	},
	{
		Name: "expireat", Arity: -3, Flags: Write | Fast, Keys: oneKey, needs: writeOnly, Group: GroupGeneric, cost: byArgs, run: expireKey(atSeconds),
		Syntax: "key unix-time-seconds [NX | XX | GT | LT]", Summary: "Gives a key a deadline in Unix seconds.",
	},
	{
		Name: "pexpireat", Arity: -3, Flags: Write | Fast, Keys: oneKey, needs: writeOnly, Group: GroupGeneric, cost: byArgs, run: expireKey(atMillis),
		Syntax:  "key unix-time-milliseconds [NX | XX | GT | LT]",
		Summary: "Gives a key a deadline in Unix milliseconds.",
	},
	{
		Name: "ttl", Arity: 2, Flags: ReadOnly | Fast | Inspects, Keys: oneKey, Group: GroupGeneric, cost: byArgs, run: keyDeadline(inSeconds),
		Syntax: "key", Summary: "Tells how many seconds a key has left, to the nearest.",
	},
	{
		Name: "pttl", Arity: 2, Flags: ReadOnly | Fast | Inspects, Keys: oneKey, Group: GroupGeneric, cost: byArgs, run: keyDeadline(inMillis),
		Syntax: "key", Summary: "Tells how many milliseconds a key has left.",
	},
	{
		Name: "expiretime", Arity: 2, Flags: ReadOnly | Fast | Inspects, Keys: oneKey, Group: GroupGeneric, cost: byArgs, run: keyDeadline(atSeconds),
		Syntax: "key", Summary: "Tells a key's deadline in Unix seconds, to the nearest.",
	},
	{
		Name: "pexpiretime", Arity: 2, Flags: ReadOnly | Fast | Inspects, Keys: oneKey, Group: GroupGeneric, cost: byArgs, run: keyDeadline(atMillis),
		Syntax: "key", Summary: "Tells a key's deadline in Unix milliseconds.",
	},
	{
		Name: "persist", Arity: 2, Flags: Write | Fast, Keys: oneKey, needs: writeOnly, Group: GroupGeneric, cost: byArgs, run: persist,
		Syntax: "key", Summary: "Clears a key's deadline.",
	},
}

const (
	errNXWithOthers replyError = "ERR NX and XX, GT or LT options at the same time are not compatible"
	errGTWithLT     replyError = "ERR GT and LT options at the same time are not compatible"
)

// expireKey serves EXPIRE, PEXPIRE, EXPIREAT and PEXPIREAT.
func expireKey(unit timeUnit) handler {
	return func(tx *Tx, args Args) reply.Value {
		cond, err := parseKeyConditions(args[2:])
		if err != nil {
			return reply.Err(err)
		}
		n, err := ParseInt(args[1])
		if err != nil {
			return reply.Err(err)
		}
		deadline, ok := unit.deadline(n, tx.Now())
		if !ok {
			return reply.Err(tx.errExpireTime())
		}
		if tx.IsFeed(tx.Selected(), args.Key()) {
			return reply.Err(store.ErrFeedDeadline)
		}
		return changeKeyDeadline(tx, args.Key(), deadline, cond)
	}
}

func persist(tx *Tx, args Args) reply.Value {
	return changeKeyDeadline(tx, args.Key(), keyspace.Never, keyspace.XX)
}

func changeKeyDeadline(tx *Tx, key string, deadline keyspace.Deadline, cond keyspace.Condition) reply.Value {
	if !tx.Has(key) || !cond.Allows(tx.StatedDeadline(key), tx.ActivePolicies().Of(key).Clamp(deadline, tx.Now())) {
		return reply.Int(0)
	}
	return reply.Bit(tx.SetKeyDeadline(key, deadline))
}

// parseKeyConditions reads NX, XX, GT and LT. For a key, XX combines with GT or LT.
func parseKeyConditions(args Args) (keyspace.Condition, error) {
	var all keyspace.Condition
	for _, arg := range args {
		cond, ok := conditionOption(Keyword(arg))
		if !ok {
			return 0, replyError("ERR Unsupported option " + excerpt(arg, maxExcerpt))
		}
		all |= cond
	}
	switch {
	case all&keyspace.NX != 0 && all != keyspace.NX:
		return 0, errNXWithOthers
	case all&keyspace.GT != 0 && all&keyspace.LT != 0:
		return 0, errGTWithLT
	}
	return all, nil
}

// keyDeadline serves TTL, PTTL, EXPIRETIME and PEXPIRETIME. They answer -2 if there
// is no key, and -1 if it has no deadline.
func keyDeadline(unit timeUnit) handler {
	return func(tx *Tx, args Args) reply.Value {
		item, ok := tx.Lookup(args.Key())
		switch {
		case !ok:
			return reply.Int(-2)
		case item.Deadline == keyspace.Never:
			return reply.Int(-1)
		}
		// The remainder is rounded separately, as adding half a unit to the latest deadline would
		// overflow.
		ms := item.Deadline.Millis() - unit.origin(tx.Now())
		return reply.Int(ms/unit.millis + 2*(ms%unit.millis)/unit.millis)
	}
}
