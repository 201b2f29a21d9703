package command

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// The bounds on the watches of all clients together, which every node holds.
const (
	maxWatches      = 1_000_000
	maxWatchedBytes = 64 << 20 // of the keys' names, from versions.Bounds on
)

const transactional = NoScript | Loading | Stale | Fast | AllowBusy

var transactionCommands = []Spec{
	{
		Name: "multi", Arity: 1, Flags: transactional | NotQueued | BeginsTransaction, Group: GroupTransactions,
		Summary: "Begins to queue commands, for EXEC to run as one.",
	},
	{
		Name: "discard", Arity: 1, Flags: transactional | NotQueued, Group: GroupTransactions,
		Summary: "Drops the queued commands, and ends the watches.",
	},
	{
		Name: "exec", Arity: 1, Flags: NoScript | Loading | Stale | Logged | Local | NotQueued | RunsTransaction, Group: GroupTransactions, cost: byArgs, run: exec,
		Summary: "Runs the queued commands as one, at one moment, unless a watched key has changed.",
	},
	{
		Name: "watch", Arity: -2, Flags: transactional | Logged | Local | NotQueued | BeginsWatch, Keys: allKeys, needs: peeks, Group: GroupTransactions, cost: byArgs, run: watch,
		Syntax: "key [key ...]", Summary: "Makes the next EXEC fail if one of the keys is written to, expires, or loses a field or member to expiry.",
	},
	{
		Name: "unwatch", Arity: 1, Flags: transactional | Logged | Local | EndsWatches, Group: GroupTransactions, cost: byArgs, run: unwatch,
		Summary: "Ends the connection's watches.",
	},
}

func watch(tx *Tx, keys Args) reply.Value {
	count, bytes := tx.Watches()
	if count+len(keys) > maxWatches {
		return reply.Errorf("ERR the clients together may watch at most %d keys", maxWatches)
	}
	if bytes+keys.size() > maxWatchedBytes && tx.ClusterVersion.Has(versions.WatchLimit) {
		return reply.Errorf("ERR the names of the keys that all clients watch may have at most %d MiB together", maxWatchedBytes>>20)
	}
	for _, key := range keys {
		tx.Watch(tx.Client, key)
	}
	return reply.OK()
}

func unwatch(tx *Tx, _ Args) reply.Value {
	tx.Unwatch(tx.Client)
	return reply.OK()
}

func exec(tx *Tx, _ Args) reply.Value {
	queued, seed, size := tx.body.Calls, tx.seed, 0
	if !tx.Unwatch(tx.Client) {
		return reply.NullArray()
	}
	for _, call := range queued {
		// A script has been measured by the leader, and takes another form in the log.
		if !call.Spec.Is(Scripted) {
			size += call.Size()
		}
	}
	if size > tx.Limits.Command {
		return reply.Errorf("EXECABORT the transaction is larger than the leader's limit of %d bytes", tx.Limits.Command)
	}
	if tx.MaxMemory > 0 && tx.isFull() && slices.ContainsFunc(queued, func(call Call) bool { return call.Spec.Is(DenyOOM) }) {
		return reply.Errorf("EXECABORT Transaction discarded because of: %s", errOOM)
	}
	defer tx.Select(tx.Selected())
	if tx.Unheard {
		for i, call := range queued {
			tx.run(call, innerSeed(seed, i))
		}
		return reply.Null()
	}
	return tx.runQueued(queued, seed)
}

// runQueued runs the calls of a transaction, and collects their replies. Once those pass a
// limit, a rehearsal stops, so that the transaction is refused. Anywhere else the writes must
// go on, and the whole reply is an error.
func (tx *Tx) runQueued(queued []Call, seed uint64) reply.Value {
	replies, size := make([]reply.Value, 0, len(queued)), 0
	held := heldReplies{copiedBefore: tx.Meter.Copied}
	var tooMuch error
	for i, call := range queued {
		if tooMuch != nil {
			if call.Spec.IsLogged() {
				tx.run(call, innerSeed(seed, i))
			}
			continue
		}
		value := tx.run(call, innerSeed(seed, i))
		replies, size = append(replies, value), size+value.Size()
		held.Add(value)
		switch {
		case size > MaxReply || value.IsError() && value.Text == string(errReplyTooLarge):
			replies, tooMuch = nil, errReplyTooLarge
		case !held.fit(tx):
			replies, tooMuch = nil, tx.errReplyMemory("its reply takes")
		}
		if tooMuch != nil && tx.Rehearsal != nil {
			tx.stop(ErrReplies)
		}
	}
	if tooMuch != nil {
		return reply.Err(tooMuch)
	}
	return reply.Array(replies...)
}

// The connection answers these three itself, except in a transaction or a script.

func ping(tx *Tx, args Args) reply.Value {
	switch len(args) {
	case 0:
		return reply.Status("PONG")
	case 1:
		return reply.Bulk(args[0])
	}
	return reply.Err(ErrArity(tx.name))
}

func echo(_ *Tx, args Args) reply.Value { return reply.Bulk(args[0]) }

func selectDB(tx *Tx, args Args) reply.Value {
	db, err := ParseDatabase(args[0])
	if err != nil {
		return reply.Err(err)
	}
	tx.Select(db)
	return reply.OK()
}
