package command

import (
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
)

var keyCommands = []Spec{
	{
		Name: "del", Arity: -2, Flags: Write | TakesProtected, Keys: allKeys, needs: writeOnly, Group: GroupGeneric, cost: byArgs, run: del,
		Syntax: "key [key ...]", Summary: "Removes keys, and counts those that existed.",
	},
	{
		Name: "unlink", Arity: -2, Flags: Write | Fast | TakesProtected, Keys: allKeys, needs: writeOnly, Group: GroupGeneric, cost: byArgs, run: del,
		Syntax: "key [key ...]", Summary: "Is the same as DEL, which never waits for memory to be freed.",
	},
	{
		Name: "exists", Arity: -2, Flags: ReadOnly | Fast | Inspects, Keys: allKeys, needs: metadataOnly, Group: GroupGeneric, cost: byArgs, run: exists,
		Syntax: "key [key ...]", Summary: "Counts how many of the keys exist.",
	},
	{
		Name: "touch", Arity: -2, Flags: ReadOnly | Fast | IgnoresNoTouch, Keys: allKeys, needs: metadataOnly, Group: GroupGeneric, cost: byArgs, run: exists,
		Syntax: "key [key ...]", Summary: "Counts how many of the keys exist, and renews those under a policy with IDLE.",
	},
	{
		Name: "type", Arity: 2, Flags: ReadOnly | Fast | Inspects, Keys: oneKey, needs: metadataOnly, Group: GroupGeneric, cost: byArgs, run: keyType,
		Syntax: "key", Summary: "Names the type of the value at a key.",
	},
	{
		Name: "rename", Arity: 3, Flags: Write | Grows, Keys: twoKeys, needs: moves, Group: GroupGeneric, cost: byMoving, run: rename,
		Syntax: "key newkey", Summary: "Moves a value and its deadlines to another key, replacing what was there.",
	},
	{
		Name: "renamenx", Arity: 3, Flags: Write | Fast | Grows, Keys: twoKeys, needs: moves, Group: GroupGeneric, cost: byMoving, run: renamenx,
		Syntax: "key newkey", Summary: "Moves a value and its deadlines to another key, unless that is taken.",
	},
	{
		Name: "copy", Arity: -3, Flags: Write | DenyOOM | TakesProtected, Keys: twoKeys, needs: copies, Group: GroupGeneric, cost: byMoving, onShard: copyOnShard, run: copyKey,
		Syntax:  "source destination [DB destination-db] [REPLACE]",
		Summary: "Copies a value and its deadlines to another key, in any database.",
	},
	{
		Name: "move", Arity: 3, Flags: Write | Fast, Keys: oneKey, Group: GroupGeneric, cost: byMoving, run: move,
		onShard: refusing("ERR MOVE is not allowed in cluster mode"),
		Syntax:  "key db",
		Summary: "Takes a key and its deadlines to another database, unless its name is taken there.",
	},

	{
		Name: "keys", Arity: 2, Flags: ReadOnly, Group: GroupGeneric, cost: byDatabase, run: listKeys,
		Categories: []string{"dangerous"},
		Syntax:     "pattern", Summary: "Lists every key that matches a glob.",
	},
	{
		Name: "scan", Arity: -2, Flags: ReadOnly, Group: GroupGeneric, cost: byDatabase, run: scanKeys,
		Syntax:  "cursor [MATCH pattern] [COUNT count] [TYPE type] [ATTR attribute]",
		Summary: "Lists the keys a page at a time, with a cursor that is valid on any node. ATTR v picks those with a deadline, and ATTR p the others.",
	},
	{
		Name: "randomkey", Arity: 1, Flags: ReadOnly, Group: GroupGeneric, cost: byDatabase, run: randomkey,
		Summary: "Picks a key at random.",
	},
	{
		Name: "dbsize", Arity: 1, Flags: ReadOnly | Fast, Group: GroupServer, cost: byArgs, run: dbsize,
		Categories: []string{"keyspace"},
		Summary:    "Counts the live keys of the selected database.",
	},
	{
		Name: "flushdb", Arity: -1, Flags: Write | ReplacesDatabase, Group: GroupServer, cost: byFlushing, run: flush((*Tx).FlushSelected),
		Categories: []string{"keyspace", "dangerous"},
		Syntax:     "[ASYNC | SYNC]", Summary: "Empties the selected database.",
	},
	{
		Name: "flushall", Arity: -1, Flags: Write | ReplacesDatabase, Group: GroupServer, cost: byFlushing, run: flush((*Tx).flushAll),
		Categories: []string{"keyspace", "dangerous"},
		Syntax:     "[ASYNC | SYNC]", Summary: "Empties every database.",
	},
	{
		Name: "swapdb", Arity: 3, Flags: Write | Fast | ReplacesDatabase, Group: GroupServer, cost: byFlushing, run: swapdb,
		onShard:    refusing("ERR SWAPDB is not allowed in cluster mode"),
		Categories: []string{"keyspace", "dangerous"},
		Syntax:     "index1 index2", Summary: "Exchanges the contents of two databases.",
	},
}

const (
	errNoSuchKey replyError = "ERR no such key"
	errSameKey   replyError = "ERR source and destination objects are the same"
)

func del(tx *Tx, keys Args) reply.Value { return reply.Int(countTrue(keys, tx.deleteKey)) }

func exists(tx *Tx, keys Args) reply.Value { return reply.Int(countTrue(keys, tx.Has)) }

func keyType(tx *Tx, args Args) reply.Value {
	item, _ := tx.Lookup(args.Key())
	return reply.Status(item.Type.String())
}

func rename(tx *Tx, args Args) reply.Value {
	from, to := args[0], args[1]
	if !tx.Has(from) {
		return reply.Err(errNoSuchKey)
	}
	if from != to {
		if tx.IsFeed(tx.Selected(), to) {
			return reply.Err(store.ErrFeedReplaced)
		}
		tx.renameKey(from, to)
	}
	return reply.OK()
}

func renamenx(tx *Tx, args Args) reply.Value {
	from, to := args[0], args[1]
	switch {
	case !tx.Has(from):
		return reply.Err(errNoSuchKey)
	case tx.Has(to):
		return reply.Int(0)
	case tx.IsFeed(tx.Selected(), to):
		return reply.Err(store.ErrFeedReplaced)
	}
	tx.renameKey(from, to)
	return reply.Int(1)
}

func copyKey(tx *Tx, args Args) reply.Value {
	from, to, db, replace := args[0], args[1], tx.Selected(), false
	for i := 2; i < len(args); i++ {
		keyword := Keyword(args[i])
		switch {
		case keyword == "REPLACE":
			replace = true
		case keyword == "DB" && i+1 < len(args):
			i++
			var err error
			db, err = ParseDatabase(args[i])
			if err != nil {
				return reply.Err(err)
			}
		default:
			return reply.Err(ErrSyntax)
		}
	}
	if from == to && db == tx.Selected() {
		return reply.Err(errSameKey)
	}
	if kind := tx.PeekType(from); kind.IsProtected() {
		return reply.Err(ErrProtected(kind))
	}
	if !tx.Has(from) || !replace && tx.typeIn(db, to) != 0 {
		return reply.Int(0)
	}
	if tx.IsFeed(db, to) {
		return reply.Err(store.ErrFeedReplaced)
	}
	was, is := tx.typeIn(db, to), tx.typeIn(tx.Selected(), from)
	if was.IsProtected() {
		return reply.Err(ErrProtected(was))
	}
	tx.Copy(from, db, to)
	tx.Journal.Event(events.Generic, "copy_to", db, to, nil)
	tx.Journal.Overwritten(db, to, was, is)
	return reply.Int(1)
}

func move(tx *Tx, args Args) reply.Value {
	key := args.Key()
	db, err := ParseDatabase(args[1])
	switch {
	case err != nil:
		return reply.Err(err)
	case db == tx.Selected():
		return reply.Err(errSameKey)
	case !tx.Has(key) || tx.typeIn(db, key) != 0:
		return reply.Int(0)
	case tx.IsFeed(db, key):
		return reply.Err(store.ErrFeedReplaced)
	}
	tx.Copy(key, db, key)
	tx.Delete(key)
	tx.Notify(events.Generic, "move_from", key)
	tx.Journal.Event(events.Generic, "move_to", db, key, nil)
	return reply.Int(1)
}

// typeIn returns the type of a key of any database, or 0 if there is none.
func (tx *Tx) typeIn(db int, key string) keyspace.Type {
	defer tx.Select(tx.Selected())
	tx.Select(db)
	item, _ := tx.Lookup(key)
	return item.Type
}

// deleteKey removes a key and announces it. It reports whether the key existed.
func (tx *Tx) deleteKey(key string) bool {
	existed := tx.Delete(key)
	if existed {
		tx.Notify(events.Generic, "del", key)
	}
	return existed
}

// renameKey gives a key another name, and replaces what had it.
func (tx *Tx) renameKey(from, to string) {
	db := tx.Selected()
	was, is := tx.typeIn(db, to), tx.typeIn(db, from)
	tx.Copy(from, db, to)
	tx.Delete(from)
	tx.Notify(events.Generic, "rename_from", from)
	tx.Notify(events.Generic, "rename_to", to)
	tx.Journal.Overwritten(db, to, was, is)
}
