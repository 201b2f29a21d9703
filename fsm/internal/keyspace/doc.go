// Package keyspace holds the data: sixteen databases of keys, their values and
// their deadlines.
//
// # Expiry
//
// All access goes through a [Tx], which stands at one moment and shows only what
// is alive at that moment. No caller checks a deadline or maintains an index. A
// reading Tx hides what is overdue and changes nothing. A writing Tx first deletes
// the overdue items that it meets, and [Tx.DeleteOverdue] deletes the rest in deadline order.
//
// A database's [table] indexes each key by two deadlines. One is the key's end, which is the moment when
// it stops existing: its own deadline, or the deadline of its last element if every element has one.
// Counting the overdue ends gives an exact DBSIZE. The other is the earliest deadline among the key's
// elements, and tells DeleteOverdue where to look.
//
// # Types
//
// A key is an entry in its database's table. A short string is stored in the entry, and any other
// value in a box that the entry points to. Every type but the string is a [collection], with a
// row in the table of types.go. Commands see it through a small handle, such as [List], which
// reads with peek and writes with edit. list.go is the shortest example of all this.
//
// # Copies
//
// [Keyspace.Fork] copies everything in constant time. The trees are copy-on-write,
// and so are the boxes in them: a part is changed in place only if it bears its
// owner's current generation, and a fork starts a new generation on both sides.
// A collection belongs to its box, and is cloned along with it.
//
// # Memory
//
// The garbage collector's work grows with the number of objects and pointers. So the keys with short
// strings are packed, some thirty to a [page], into arrays without pointers. A write changes its page in
// place, and a deletion closes its gap for the next key to use. What a Tx returns from a page is a copy.
//
// An entry's value can be followed by more bytes. Data that only some keys have belongs there, as [Timers]
// do, so that other keys do not pay for it.
//
// # Use
//
// Each key has a record of its latest use, for eviction. It is the one part of a keyspace that differs between
// nodes, that a reading Tx changes, and that forks go on sharing. No change to the data may depend on it.
//
// # Work
//
// A Tx counts all that it does on a [Meter], before it does it. So a command needs no code of
// its own to be measured, or to be stopped when it turns out long.
//
// # Effects
//
// Each exported method that changes a key tells the transaction's [effects.Recorder], so a command needs no code of its own
// to reach a Redis replica. It does so after its last lookup, which may itself delete something overdue, and without
// metered work.
//
// # Order
//
// Keys, and the elements of large collections, are ordered by position: the XXH3
// hash of the name. A position is the same on every node, so it serves as a SCAN
// cursor, and it breaks ties between equal deadlines. It is part of the format. Names with one
// position are ordered by name, in the same tree, so they cost no more than a few comparisons each.
//
// # Moves
//
// While hash slots move to or from another shard, database 0 has a second table for their keys; see moving.go. The
// slots of a [page] have nothing to do with hash slots.
package keyspace
