// Package shard is what a shard's log says about the sharded cluster that it is part of.
//
// A shard is one Raft group. Its [State] has the list of all shards, the owner of each slot, and any move
// of slots in which it takes part. A cluster without shards has a nil State.
//
// The State changes only by a [Step], which is a command in the shard's log. Package
// protocol/sharding decides which steps to take, and package fsm/internal/steps applies them. Any step may
// be repeated or come late, so each is safe in every state.
//
// # Ownership
//
// A shard is the authority on the slots that it owns. Every write and every read is checked against them, on the very
// state on which it runs. What the [Map] says of other shards is only a hint for MOVED.
//
// # A move
//
// The source's leader takes these steps. Those on the right are in the target's log.
//
//	Begin       records the move
//	Sweep       gathers its keys in a table of their own, a few at a time
//	Restart     begins an attempt
//	            Open      makes an empty staging table
//	            Load      fills it, with a copy and then with what has changed since
//	Freeze      stops all reads, writes and expiry in the slots
//	            Load      adds the last changes
//	            Prepare   promises to keep the keys until the decision
//	Release     is the decision: it gives up the slots, and drops the table
//	            Take      begins to serve them
//	Finish      forgets the move
//	            Sweep     merges the table with the other keys
//
// Until the release, a Restart or a Cancel ends the attempt and thaws the slots. The target finds that out by asking,
// and then takes the step Drop. Only Release and Take change who owns a slot, and Take follows only a Release, so no slot ever has two owners.
//
// # Feeds
//
// The expiries for a feed in another shard wait in an outbox, where they are numbered. The feed's owner keeps a [Receipt]
// for the last number that it has taken from each shard, and the receipts move with the feed's slot. So a
// Deliver may be repeated, to any owner, and each expiry is still appended once.
package shard
