package command

// Flags are the properties of a command. Code asks for a flag, and never for a command's name.
type Flags uint64

// The flags.
const (
	// COMMAND reports these, which mean what they do in Redis.

	Write     Flags = 1 << iota // may change data, and so goes through the log
	ReadOnly                    // reads data
	DenyOOM                     // may grow the data, and is refused past maxmemory
	Admin                       // is for operators
	NoScript                    // is refused in a script
	Loading                     // is answered before the data is loaded
	Stale                       // is answered without a leader
	Fast                        // is in Redis's @fast. Only such a read may share a log entry with the writes around it
	NoAuth                      // is allowed before a login
	AllowBusy                   // is answered while a script runs
	Blocking                    // may make its client wait
	PubSub                      // is about channels

	// These say how the cluster runs the command.

	Logged     // goes through the log, although it changes no key by itself
	Local      // has a handler, but the connection decides when to use it
	Scripted   // the leader runs it, and the log holds its outcome
	TenureOnly // Redis 8.8 lacks it; subcommands inherit this flag
	Grows      // may grow the data, although Redis allows it past maxmemory
	IsGuard    // decides whether another command, or a transaction, runs; see [Guard]

	// These say how the command treats the keys that it names.

	Inspects       // it does not use their values, and so does not renew them
	IgnoresNoTouch // it renews them even after CLIENT NO-TOUCH ON
	ShowsLastUse   // it tells when they were last used, which only the other nodes may know
	TakesProtected // it is a write that may name a lease or a ONCE record

	// These say what part the command has in transactions.

	BeginsTransaction // the connection queues the commands that follow
	RunsTransaction   // its call carries the queued commands
	FromSource        // it comes first in a transaction, which then holds the writes of the Redis that the cluster follows
	NotQueued         // runs at once, even after MULTI
	NoMulti           // is refused after MULTI, as it would leave a hole in the reply to EXEC
	BeginsWatch       // adds to the connection's watches
	// EndsWatches is for a command that does nothing else. It needs no permission, because a node
	// sends it for a client that has left or has lost its user.
	EndsWatches

	// These say what the command has to do with the state of its connection.

	SelectsDB       // changes the selected database, and nothing else
	ChangesUsers    // may change what the connection's own user is allowed
	SetsPasswords   // must pass through [Call.HashPasswords] on its way to the log
	AboutSettings   // names settings, of which some are replicated; see [IsReplicatedSetting]
	SetsTracking    // turns client-side caching on or off
	SetsCaching     // opts the next command in to tracking, or out of it
	KeepsCaching    // does not count as that next command; subcommands inherit this flag
	WhileSubscribed // is allowed on a RESP2 connection that has subscriptions

	// These say which channels a PubSub command names.

	Subscribes      // all its arguments are channels to listen to
	PatternChannels // they are glob patterns
	ShardChannels   // they are those of SPUBLISH

	// ReplacesDatabase is for the commands of the audit log that a script or a guard may run; see [events.Flush].
	ReplacesDatabase

	// These say what the command has to do with shards.

	ForAllShards // changes what all shards have in common, and so runs on the first
	OnShards     // a cluster without shards does not know it; see [ParseFor]
	Internal     // only a node may send it. It needs no permission, and the limits on commands do not bind it
)

// inherited are the flags that a subcommand takes from its parent.
const inherited = TenureOnly | KeepsCaching
