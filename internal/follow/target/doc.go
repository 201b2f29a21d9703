// Package target is the side of a follower that talks to the Tenure cluster, by the IMPORT commands.
//
// A [Cluster] knows the cluster's identity, its limits, and the addresses that lead to it. A [Control] sends
// the single commands, such as IMPORT BEGIN. A [Writer] sends the data. Each may send any command twice, so
// both wait out a failover or an outage by trying one address after another.
//
// # Shards
//
// Each shard follows in its own log, with its own serials and positions, so each of the three types has a part for each
// shard. A cluster that is not sharded counts as one. The writer divides a unit among the shards (divide.go), and a run
// resumes from the position of the shard that is furthest behind (queue_positions.go).
//
// The first shard's mode is the cluster's. A run begins there first (begin.go). A cut-over is decided by one entry there,
// once every shard has applied all writes. The other shards are finished after that, by the follower or by any
// later request to cut over.
//
// # The writer
//
// The writer is given units, each of which is a transaction of the source, or one command. It encodes a unit at
// once, into the newest batch of its source that has not been sent (queue.go). So a batch is as large as what
// arrived while earlier ones were on their way, and it never waits for more.
//
// Each batch is one IMPORT APPLY transaction with the next serial, and stays in the queue until the cluster has
// answered. A new connection begins by sending the whole queue again. The cluster skips the serials that it has
// applied, so nothing applies twice.
//
// If the cluster refuses a batch, the writer splits it in two, until the halves are accepted or one unit is to
// blame. That gives the second half and each later batch a new serial, which is safe only if every copy that was
// sent under an old serial has been refused. So nothing is sent behind a batch that may be refused for its cost, until
// it has been answered. If a lost connection leaves a copy in doubt, the writer ends, and the next run resumes.
package target
