// Package reshard is what `tenure shard` does: it decides which slots go where, and sees the moves through.
//
// The shards carry out each move by themselves, and record it in their logs. So this package keeps no state.
// Every plan is made from a [sharding.Report], and counts on the moves that the report shows to be under
// way. That is why a command that was killed finishes its job when it is run again.
//
// A plan is a list of [Move]s, from [PlanMove], [PlanRebalance] or [PlanDrain]. A [Runner] begins them and
// waits for them. It speaks to a [Cluster], which turns to another node when one stops answering.
package reshard
