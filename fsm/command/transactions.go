package command

import (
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
		Name: "watch", Arity: -2, Flags: transactional | Logged | Local | NotQueued | BeginsWatch | Inspects, Keys: allKeys, needs: metadataOnly, Group: GroupTransactions, cost: byArgs, run: watch,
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
	if bytes+keys.Size() > maxWatchedBytes && tx.ClusterVersion.Has(versions.WatchLimit) {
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
	unchanged := tx.Unwatch(tx.Client)
	return tx.Executor.RunTransaction(tx.body.Calls, unchanged, tx.seed)
}
