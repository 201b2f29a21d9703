// Package sharding runs a node's part in a sharded cluster. It decides which steps to take. Package fsm/shard has
// the steps themselves, and says why a move is safe.
//
// Shards call each other on their peer ports. Any member takes a call, and puts the step into its own shard's log
// like a client's write. Every step may be repeated, so a caller that gets no quick answer asks the next member too.
//
// While a node leads its shard, it runs these:
//
//	mover       drives a move from this shard, sweeps, and drops what an abandoned move has staged here
//	exchanger   records this shard's members, and swaps news with each other shard. The first shard's also brings them up to date.
//	forwarder   takes the expiries in the outboxes to their feeds
//
// Every node runs these:
//
//	relay       passes its own clients' PUBLISH on to the other shards
//	keeper      has the first shard change the users, policies and settings, and give them to all
//	Operator    carries out the subcommands of SHARD
//
// Until its cluster is a shard, all that waits on one channel.
package sharding
