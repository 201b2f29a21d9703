// Package raftnode is one member of a cluster. It commits writes and confirms reads, wherever the leader
// is. It knows nothing of connections, logins or Lua: package protocol/session adds those as a [Service].
//
// A [Node] wires its parts together, starts and stops them, and gathers their status. The parts below are
// packages under internal. Each keeps its own state, and none refers to the Node.
//
// # A write
//
//	batch      queues the pipeline, and sends all that wait to the leader as one batch
//	leader     puts the members' batches in one entry, stamps it with the time, and proposes it
//	consensus  runs hashicorp/raft, which replicates the entry
//	apply      runs it on the state machine of each node, which yields the replies
//
// # A read
//
//	readindex  gets the leader's commit index and time, confirmed by a quorum after the read arrived
//	reader     runs the read on a state that has reached that index
//
// # An expiry
//
//	clock      keeps cluster time, which no single wrong wall clock can move
//	leader     sleeps until the earliest deadline, and proposes an entry with a budget of deletes
//	apply      deletes, on each node, what is overdue at that entry's time
//
// # An eviction
//
//	uses       tells the other members which keys this node's reads have used
//	leader     names the keys to evict, in the entry whose writes need the room
//
// # The rest
//
//	members     who leads, and the health of each member
//	election    notices a failed leader, and starts an election before Raft's timers would
//	membership  founding, joining, promoting and removing
//	admin       operators' requests to the leader
//	snapshot    snapshots, the length of the log, and the space on the disk
//	readiness   whether the node can serve, and why not
//	peer, wire  connections between nodes, and the calls that they carry
//	transport   Raft's own messages
//	overlap     lets the leader's disk sync while the followers' do
//	linger      how long a batch waits for more writes
//
// # Goroutines
//
// [Node.Start] starts those that run all the time. Some parts add one for each member that they call.
// [Node.Close] stops them all, and waits for them.
package raftnode
