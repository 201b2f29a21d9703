// Package topology tells the tools that copy data which shards a Tenure cluster has, and connects them to each.
//
// [Find] returns a [Cluster]. It has no shards if the cluster is not sharded, or if the node is of a release from before
// shards. A tool then talks only to the node that it was given.
//
// No tool follows MOVED, because a scan that met a move could miss keys without seeing one. There are two ways to
// deal with moves. A backup, an export or a restore holds them off for the moment that counts, by [Links.Pause]. An
// import or a count takes too long for that. It refuses to begin during a move, and ends with [Cluster.Confirm].
package topology
