// Package protocol serves a [Node] to Redis clients.
//
// Each connection has one goroutine. It reads a chunk, cuts it into commands, runs
// them in order, and writes their replies with one system call. Consecutive
// commands that touch data go to the node together, so a pipeline of writes costs
// one log entry, and so does a pipeline of transactions. The rest are about the
// connection or this node, and are answered here.
//
// A second goroutine helps in two states: one reads ahead while the client is blocked,
// to notice if it leaves, and one sends messages or invalidations between replies.
//
// The subpackages hold the parts that know nothing of a connection's state: resp
// frames commands within the limits and renders replies, outbox sends to a client
// that may not be reading, pubsub and tracking sort messages and invalidations into
// each client's mailbox, budget keeps what all clients hold within one limit, spool
// queues bytes, and catalog describes the command table.
//
// Nothing here recovers from a panic. It is a bug, it ends the process with its
// stack, and the other nodes carry on.
package protocol
