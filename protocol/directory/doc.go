// Package directory counts the pub/sub subscriptions of the whole cluster, so that PUBSUB and
// the reply to PUBLISH need no round trip.
//
// Subscriptions end with their node, so they stay out of the Raft log. Each node keeps a
// [Table] of its own, and a copy of every other member's.
//
// # Keeping the copies current
//
// A node numbers the changes to its table. Every other member is its reader: it asks for the
// changes after the last one that it has, and the node holds that request until there is one,
// or for a heartbeat. The next request acknowledges the answer. A member that does not answer
// is unreachable: the copy of its table is emptied, and filled anew when it answers again.
//
// Two waits make a subscription count everywhere by the time that SUBSCRIBE answers:
//
//   - [Directory.AwaitReaders] waits for the readers' acknowledgements, for a lease at most.
//   - [Directory.AwaitView] trusts a copy only for a lease after it was asked for. So a node
//     that has just started, or was paused while the others gave up on it, asks before it counts.
//
// Neither waits for a member that has been unreachable for a lease, or that refuses the call, as
// one does that is dead or of an earlier release.
//
// # Locks
//
// Readers of a table get an immutable snapshot. So patterns are matched under no lock.
package directory
