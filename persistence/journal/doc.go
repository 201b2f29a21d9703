// Package journal lets a node append to its Raft log with one sync.
//
// bbolt needs two syncs for a transaction, and rewrites several pages. So a [Log] stands in front of
// it, and calls it the store. An append writes one record over blocks that the journal's file already
// has, so that its sync has no metadata to write. The entries then stay in memory, until a bulk write
// moves them to the store. After a crash, [Log.Load] finds those that had not got there.
//
// These rules keep the two in step:
//
//   - The journal only ever continues a store that is not empty. Any other append, and one that is too
//     large for the journal, goes to the store, after the entries before it.
//   - The file is a ring, and a record is overwritten only when the store has synced its entries. Load
//     ignores the entries that the store has, and with them all that is left of earlier laps.
//   - A conflict uses indexes a second time. So before the store loses its last entry, it is given all
//     that the journal holds, and the journal begins a new generation. Load ignores the records of any
//     other generation.
//   - Only one record is unsynced at a time. So a power cut can tear only the last, and a gap before a
//     whole record is damage.
//
// The journal also holds the vote, which would otherwise wait for the store to finish a bulk write.
// docs/storage.md describes the file.
package journal
