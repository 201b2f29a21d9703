// Package peer connects the nodes of a cluster, on one port.
//
// Every connection begins with a handshake that names the cluster and the exact
// incarnation that it is meant for, and is refused if either is wrong. Raft knows
// its peers by address only: it would count the vote of a node whose disk was
// erased, or of a stranger on a reused address.
//
// A [Guard] comes before even that, and keeps out those who are no members at all. Its credentials may be
// replaced while connections are open, and recheck.go says what becomes of those.
//
// After the handshake a connection carries Raft's own protocol, calls, or one [Upload].
//
// The nodes of other shards use the same port and the same Guard, but reach only the [ShardMethod] calls.
package peer
