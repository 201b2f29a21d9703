package command

import (
	"cmp"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

func parseListEnd(text string) (keyspace.End, error) {
	switch Keyword(text) {
	case "LEFT":
		return keyspace.Head, nil
	case "RIGHT":
		return keyspace.Tail, nil
	default:
		return 0, ErrSyntax
	}
}

// popList takes up to count elements from l, which is the list at key.
func (tx *Tx) popList(l keyspace.List, key string, end keyspace.End, count int) []string {
	popped := l.Pop(end, count)
	if len(popped) > 0 {
		tx.NotifyRemoval(events.List, [...]string{keyspace.Head: "lpop", keyspace.Tail: "rpop"}[end], key)
	}
	return popped
}

// listPop serves LPOP and RPOP.
func listPop(end keyspace.End) handler {
	return func(tx *Tx, args Args) reply.Value {
		count, err := parsePopCount(args[1:], tx.errArity())
		if err != nil {
			return reply.Err(err)
		}
		l, err := tx.List(args.Key())
		switch {
		case err != nil:
			return reply.Err(err)
		case len(args) == 1:
			return firstOrNull(tx.popList(l, args.Key(), end, 1))
		case l.Len() == 0:
			return reply.NullArray()
		default:
			return reply.Bulks(tx.popList(l, args.Key(), end, count)...)
		}
	}
}

// popFirstList takes up to count elements from the first of the lists that exists. It
// answers with the key, and with the elements as show presents them.
func (tx *Tx) popFirstList(keys Args, end keyspace.End, count int, show func([]string) reply.Value) reply.Value {
	for _, key := range keys {
		l, err := tx.List(key)
		if err != nil {
			return reply.Err(err)
		}
		if popped := tx.popList(l, key, end, count); len(popped) > 0 {
			return reply.Array(reply.Bulk(key), show(popped))
		}
	}
	return reply.NullArray()
}

// listBlockingPop serves BLPOP and BRPOP.
func listBlockingPop(end keyspace.End) handler {
	return func(tx *Tx, args Args) reply.Value {
		keys, timeout := timeoutLast(args)
		if err := tx.checkTimeout(timeout); err != nil {
			return reply.Err(err)
		}
		return tx.popFirstList(keys, end, 1, firstOrNull)
	}
}

func lmpop(tx *Tx, args Args) reply.Value  { return listMultiPop(tx, args, nil) }
func blmpop(tx *Tx, args Args) reply.Value { return listMultiPop(tx, args[1:], args[:1]) }

func listMultiPop(tx *Tx, args, timeout Args) reply.Value {
	keys, end, count, err := parseMultiPop(args, parseListEnd)
	err = cmp.Or(err, tx.checkTimeout(timeout...))
	if err != nil {
		return reply.Err(err)
	}
	return tx.popFirstList(keys, end, count, func(popped []string) reply.Value { return reply.Bulks(popped...) })
}

// lmove also serves BLMOVE, which has a timeout as well.
func lmove(tx *Tx, args Args) reply.Value {
	from, fromErr := parseListEnd(args[2])
	to, toErr := parseListEnd(args[3])
	if err := cmp.Or(fromErr, toErr, tx.checkTimeout(args[4:]...)); err != nil {
		return reply.Err(err)
	}
	return listMove(tx, args[0], args[1], from, to)
}

// rpoplpush also serves BRPOPLPUSH, which has a timeout as well.
func rpoplpush(tx *Tx, args Args) reply.Value {
	if err := tx.checkTimeout(args[2:]...); err != nil {
		return reply.Err(err)
	}
	return listMove(tx, args[0], args[1], keyspace.Tail, keyspace.Head)
}

// listMoveWaits is the waitFinder of "source destination … timeout".
func listMoveWaits(args Args) (Args, string) { return args[:1], args[len(args)-1] }

func listMove(tx *Tx, sourceKey, targetKey string, from, to keyspace.End) reply.Value {
	source, err := tx.List(sourceKey)
	if err != nil {
		return reply.Err(err)
	}
	if source.Len() == 0 {
		return reply.Null()
	}
	target, err := tx.List(targetKey)
	if err != nil {
		return reply.Err(err)
	}
	i := 0
	if from == keyspace.Tail {
		i = source.Len() - 1
	}
	// Pushing first is the order of Redis's events. It also means that a list that is
	// moved onto itself is never empty, and so keeps its deadline.
	target.PushFrom(to, source, i)
	tx.notifyPush(targetKey, to)
	return firstOrNull(tx.popList(source, sourceKey, from, 1))
}
