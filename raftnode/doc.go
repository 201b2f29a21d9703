// Package raftnode is one member of a cluster. It turns commands into log entries
// and confirmed reads, wherever the leader is.
//
// # A write
//
// [Node.Do] queues a pipeline with the batcher, which wraps all that wait in one
// marked batch and hands it to the leader, on this node or another. The leader's one
// proposer stamps the waiting batches with the time and commits them as one entry.
// The batcher resends a batch until it learns its fate; the mark makes that safe.
//
// # A read
//
// A read needs a ticket: the leader's commit index and time, confirmed by a majority
// after the read arrived. Reads that wait together share one. The read then runs on
// any state that has reached the ticket's index.
//
// # Goroutines
//
// [Node.Close] stops these and waits for them:
//
//	supervise    runs Raft, restarts it if need be, and is the proposer while this node leads
//	watch        publishes who leads, polls the members, steers the clock
//	batch        the batcher
//	confirm      gets the tickets for reads
//	compact      takes snapshots, shortens the log and gives its space back
//	probeFlags   looks for another cluster at the addresses in the node's flags
//	directory    copies the other members' pub/sub subscriptions
//	form         founds the cluster, or says why this node is still outside one
//	join         in its place, applies to a running cluster
//
// Only supervise waits on Raft's log futures, and only supervise stops Raft. A future
// that is pending at a shutdown may never resolve.
package raftnode
