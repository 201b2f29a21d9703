package command

import (
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// handshake is the flags of the commands that a connection may send in any state.
const handshake = NoScript | Loading | Stale | Fast | NoAuth | AllowBusy

var connectionCommands = []Spec{
	{
		Name: "ping", Arity: -1, Flags: Fast | Local | WhileSubscribed, Group: GroupConnection, cost: byArgs, run: ping,
		Syntax: "[message]", Summary: "Answers PONG, or the message, without consulting the cluster.",
	},
	{
		Name: "echo", Arity: 2, Flags: Loading | Stale | Fast | Local, Group: GroupConnection, cost: byArgs, run: echo,
		Syntax: "message", Summary: "Answers with the message.",
	},
	{
		Name: "hello", Arity: -1, Flags: handshake, secrets: afterAuth, Group: GroupConnection,
		Syntax:  "[protover [AUTH username password] [SETNAME clientname]]",
		Summary: "Chooses RESP2 or RESP3, and describes the server.",
	},
	{
		Name: "select", Arity: 2, Flags: Loading | Stale | Fast | Logged | Local | SelectsDB, Group: GroupConnection, cost: byMoving, onShard: selectOnShard, run: selectDB,
		Syntax: "index", Summary: "Switches the connection to one of the databases 0 to 15.",
	},
	{
		Name: "quit", Arity: -1, Flags: handshake | NotQueued | WhileSubscribed, Group: GroupConnection,
		Summary: "Closes the connection once the replies so far are sent.",
	},
	{
		Name: "reset", Arity: 1, Flags: handshake | NotQueued | WhileSubscribed, Group: GroupConnection,
		Summary: "Ends MULTI, watches, subscriptions, tracking and other modes, and goes back to RESP2, database 0 and no name.",
	},
	{
		Name: "client", Arity: -2, Flags: KeepsCaching, Group: GroupConnection,
		Summary: "Commands about this node's connections.",
	},
	{
		Name: "client|id", Arity: 2, Flags: NoScript | Loading | Stale, Group: GroupConnection,
		Summary: "Returns the connection's number, which this process gives out only once.",
	},
	{
		Name: "client|setname", Arity: 3, Flags: NoScript | Loading | Stale, Group: GroupConnection,
		Syntax: "connection-name", Summary: "Names the connection. An empty name removes the name.",
	},
	{
		Name: "client|getname", Arity: 2, Flags: NoScript | Loading | Stale, Group: GroupConnection,
		Summary: "Returns the connection's name, or null.",
	},
	{
		Name: "client|setinfo", Arity: 4, Flags: NoScript | Loading | Stale, Group: GroupConnection,
		Syntax: "<LIB-NAME libname | LIB-VER libver>", Summary: "Notes which client library holds the connection.",
	},
	{
		Name: "client|info", Arity: 2, Flags: NoScript | Loading | Stale, Group: GroupConnection,
		Summary: "Describes the connection, as CLIENT LIST does.",
	},
	{
		Name: "client|list", Arity: -2, Flags: Admin | NoScript | Loading | Stale, Group: GroupConnection,
		Syntax:  "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB> | ID client-id [client-id ...]]",
		Summary: "Describes this node's connections, one a line.",
	},
	{
		Name: "client|kill", Arity: -3, Flags: Admin | NoScript | Loading | Stale, Group: GroupConnection,
		Syntax:  "<address | filter value [filter value ...]>",
		Summary: "Closes connections to this node. The filters are ID, TYPE, USER, ADDR, LADDR, SKIPME and MAXAGE.",
	},
	{
		Name: "client|unblock", Arity: -3, Flags: Admin | NoScript | Loading | Stale, Group: GroupConnection,
		Syntax:  "client-id [TIMEOUT | ERROR]",
		Summary: "Ends the wait of a connection to this node.",
	},
	{
		Name: "client|pause", Arity: -3, Flags: operating, Group: GroupConnection, Since: versions.Caching,
		Syntax:  "timeout [WRITE | ALL]",
		Summary: "Holds back the commands, or only the writes, of this node's clients for so many milliseconds. Other nodes carry on.",
	},
	{
		Name: "client|unpause", Arity: 2, Flags: operating, Group: GroupConnection, Since: versions.Caching,
		Summary: "Ends this node's pause of writes.",
	},
	{
		Name: "client|reply", Arity: 3, Flags: NoScript | Loading | Stale | NoMulti, Group: GroupConnection,
		Syntax:  "<ON | OFF | SKIP>",
		Summary: "Turns replies on or off, or drops the next. It is refused in a transaction.",
	},
	{
		Name: "client|no-evict", Arity: 3, Flags: Admin | NoScript | Loading | Stale, Group: GroupConnection,
		Syntax:  "<ON | OFF>",
		Summary: "Makes the connection the last to be closed when clients hold more than --max-client-memory.",
	},
	{
		Name: "client|no-touch", Arity: 3, Flags: NoScript | Loading | Stale, Group: GroupConnection,
		Syntax:  "<ON | OFF>",
		Summary: "Keeps the connection's commands, except TOUCH, from renewing keys under a policy with IDLE.",
	},
	{
		Name: "client|tracking", Arity: -3, Flags: NoScript | Loading | Stale | SetsTracking, Group: GroupConnection,
		Syntax:  "<ON | OFF> [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
		Summary: "Asks to be told when the keys that the client caches change.",
	},
	{
		Name: "client|caching", Arity: 3, Flags: NoScript | Loading | Stale | SetsCaching, Group: GroupConnection,
		Syntax:  "<YES | NO>",
		Summary: "Opts the next command or transaction in to tracking, or out of it.",
	},
	{
		Name: "client|getredir", Arity: 2, Flags: NoScript | Loading | Stale, Group: GroupConnection,
		Summary: "Returns the ID that invalidations are redirected to: 0 for none, -1 without tracking.",
	},
	{
		Name: "client|trackinginfo", Arity: 2, Flags: NoScript | Loading | Stale, Group: GroupConnection,
		Summary: "Describes the connection's tracking.",
	},
}

// The connection answers these three itself, except in a transaction or a script.

func ping(tx *Tx, args Args) reply.Value {
	switch len(args) {
	case 0:
		return reply.Status("PONG")
	case 1:
		return reply.Bulk(args[0])
	}
	return reply.Err(tx.errArity())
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
