// Package persistence is a node's data directory: its identity, its vote, its Raft log and its
// latest snapshot. docs/storage.md describes the files.
//
// Raft is safe only if a node never forgets or alters what it has synced. The stores that come
// with hashicorp/raft do not check for that, so this package does. [Open] verifies the whole
// directory, and every later read verifies a checksum. A node that cannot trust its disk, or cannot
// write to it, stops with a message that says what to do. The other nodes carry on, and they
// refill a node whose directory has been erased.
//
// A [Store] is made of five parts, each with its own state:
//
//	identityStore  which node and cluster the directory belongs to, in raft.db
//	voteStore      the current term and vote, in the journal or raft.db; this is Raft's StableStore
//	logStore       the log, in journal, raft.db and entries/, and its high-water mark, in last-index
//	snapshotStore  the latest snapshot, in snapshots/
//	applyFile      which entry is being applied, in applying
//
// An entry passes through these layers on its way from the logStore to the disk. Each layer is a
// raft.LogStore that wraps the next, and makes up for one shortcoming of raft-boltdb or bbolt:
//
//	journal.Log     syncs an append once, and passes many on in one bulk write
//	cachedLog       keeps the latest entries in memory
//	checksummedLog  adds a checksum
//	entryFileLog    moves the data of the largest entries into files of their own
//	spacedLog       keeps bbolt from writing a large entry several times
//	boltFile        lets raft.db be replaced by a smaller copy while it is in use
package persistence
