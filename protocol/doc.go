// Package protocol serves a [Node] to Redis clients.
//
// Commands that touch data go to the node, whose state machine runs them. This package answers the
// rest, which are about the connection (AUTH, SUBSCRIBE, CLIENT) or about this node (INFO, CONFIG).
//
// # The life of a connection
//
// [Server.Serve] accepts a socket, and starts a goroutine that runs conn.serve. That goroutine
// repeats these steps:
//
//  1. It reads a chunk of input, and parses the commands that the chunk completes.
//  2. It checks each command against the command table and the user's permissions (dispatch.go).
//     A command that CLIENT PAUSE holds waits here (pause.go).
//  3. It adds a command that touches data to the pipeline. A command that this package answers
//     first flushes the pipeline, and then goes to its handler (handlers.go).
//  4. At the end of the chunk it flushes the pipeline, and sends the replies in one write.
//
// A flush gives the node all the calls of the pipeline together. So a pipeline of writes costs one
// log entry. MULTI, queued commands, most EXECs and most refusals need no flush, so a pipeline of
// transactions costs one too.
//
// The loop ends when the client leaves, when a command such as QUIT or an error ends the output, or
// when another goroutine drops the socket. Then conn.close ends each part and hangs up.
//
// If no input comes for a moment, the goroutine ends too, and a new one waits for input and then
// runs conn.serve. So an idle connection has a small stack. It has no buffers either: those are
// borrowed for one read, or until one write.
//
// # The parts of a connection
//
// A conn only wires its parts together and dispatches to them. Each part owns one kind of state:
//
//	nodeSession    the user, database and read mode with which calls go to the node
//	pipeline       the calls that wait for the next flush, and the replies held behind them
//	transaction    the calls since MULTI, and the watches
//	login          who the connection is; the authorizer decides what it may do
//	auditor        enters its operator's commands in the audit log
//	subscriptions  its channels and patterns
//	clientCache    its part in client-side caching; the inbox sends the invalidations
//	monitor        its end of MONITOR
//	backup         the backup that it is reading
//	replica        what REPLCONF has said, and the link that SYNC or PSYNC makes of the connection
//	waiter         notices a client that leaves during a blocking command, a pause or a long read
//	client         the connection as other goroutines see it
//
// The Server owns what connections share: the registry of clients, the view of the users, the
// broker of messages, the invalidator of caches, the stats, and the pool of memory.
//
// A node can have two more Servers: a sentinel (sentinelport.go), and an observer, through which the
// console reads (observer.go).
//
// To add a command, give it a row in the table of package command, and list its method in the
// family that it belongs to, such as clientCommands in cmd_client.go. If it is for operators, decide
// whether it belongs in auditedCommands.
//
// # On a shard
//
// The node answers MOVED and CROSSSLOT for the commands that touch data. This package does so only
// for the calls that MULTI queues (transaction.go) and for the channels of SSUBSCRIBE
// (shardchannels.go). It also serves CLUSTER to clients (cmd_cluster.go), and SHARD to operators
// (cmd_shard.go).
//
// # Goroutines
//
// A connection has one goroutine at a time, and others only in these states:
//
//   - While a command is blocked, paused or a long read, one reads ahead, to notice if the client leaves.
//   - From its first SUBSCRIBE, MONITOR or CLIENT TRACKING on, a relay for each sends messages while
//     the connection is idle or blocked. Another client's REDIRECT starts such a relay too.
//   - While the client is slow to read, one writes the output that has queued up.
//   - While it reads a backup, one writes that. While it hangs up, one discards its input.
//   - As the link of a replica, it has three: they send, listen and keep the link alive.
//
// Serve starts the Server's own goroutines, and BGSAVE one more. Shutdown waits for every goroutine.
//
// # Locks
//
// The lock of a connection's Output guards the connection's parts. Its own goroutine holds that lock
// except while it waits for input, is blocked or is paused, and a relay takes it to send. So a message never
// lands inside a reply. Other goroutines go through the client, which has a copy of the connection's
// state under a lock of its own. The order of the locks is: Output, registry, memory pool, client.
//
// The goroutine that applies the log takes neither of the first two, and does no I/O here. It only
// queues messages, invalidations, effects and audit lines, and drops a client that has too many waiting.
//
// # Memory
//
// All that a connection makes its node hold is counted in the connection's budget.Account: input,
// queued commands, replies, messages, watches and subscriptions. When all accounts together exceed
// [Config.MaxClientMemory], the pool evicts connections.
//
// # Subpackages
//
//	directory  counts the subscriptions of the whole cluster
//	session    runs commands on a Raft node, and is the Node outside of tests
//	clientio   moves a connection's bytes, using resp (framing), outbox (sending) and spool (queues)
//	pubsub     sorts messages into the subscribers' mailboxes
//	tracking   sorts invalidations into the mailboxes of the clients that cache
//	replicas   sends a snapshot, and then the effects of each entry, to Redis replicas
//	mailbox    is the bounded queue of one client's messages
//	latency    keeps histograms of how long commands took, and the latest spikes
//	budget     counts memory, and chooses whom to evict
//	topology   describes the shards for CLUSTER
//	catalog    describes the command table for COMMAND
//
// Nothing here recovers from a panic. A panic is a bug: it ends the process with a stack trace,
// and the other nodes carry on.
package protocol
