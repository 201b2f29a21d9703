// Package replicas makes a node the master of Redis and Valkey servers. They are no members of the cluster:
// nothing waits for them, and they count toward no quorum.
//
// # A link
//
// A [Link] is one connection from SYNC or PSYNC on. Once the node has caught up, [Set.Attach] forks the state
// machine, and starts to collect the effects of the later entries. The link then:
//
//  1. Checks that the replica's release can hold the fork's data. A refusal comes before the snapshot,
//     because a replica may delete its own data as soon as a snapshot begins.
//  2. Sends the fork as an RDB file. If the replica allows it, the file ends with a mark. Otherwise it begins
//     with its length, for which the link writes it twice.
//  3. After a mark, waits for the replica's first acknowledgement. A replica looks for the mark only at the
//     end of what it has read, and so would miss one that anything follows.
//  4. Sends the effects of each entry after the fork's. Those come from this node's own apply, so a change of
//     leader makes no difference.
//
// Each link has a new replication ID, and counts its offsets from 0. There is no partial resynchronisation,
// which would need a backlog that is kept while no replica is attached.
//
// # Drops
//
// The goroutine that applies the log only adds to each link's queue. The queues share their bytes, so all
// replicas of one release together hold no more than the slowest.
//
// A replica whose link ends asks for a new snapshot at once. If the cause may come again, the Set refuses that
// replica for a while, and states the cause in the refusal, which Redis writes to its log.
//
// Once a second a link checks that the node can still catch up with a leader, and only then sends PING. If the
// node cannot, the link ends, as that is the only way to tell a replica that it may be missing writes.
package replicas
