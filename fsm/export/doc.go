// Package export writes the data as an RDB file, for "tenure export" and for the first copy of a Redis replica.
//
// The file is written as the keys are visited, so memory grows neither with their number nor with the size of one.
// The same state and options always give the same bytes. Nothing counts as a use of a key.
//
// Redis's format cannot hold all that Tenure stores, and an older release of Redis holds less. Whatever can be kept in
// part is kept, and a [Report] names the rest:
//
//   - An element that loses its deadline stays. If all elements of a key had one, the key gets the latest, so that
//     a set of locks or one-time codes still ends. A replica's key does not, as Tenure may yet renew an element.
//   - A pending entry that XNACK has released goes to a consumer named [ReleasedConsumer], as if delivered in 1970.
//     So XAUTOCLAIM takes it at once.
//   - Leases and ONCE records are left out. As strings, they would look like locks that no client could release.
//
// Each shard of a sharded cluster writes such a file, and a [Joint] makes one of them all. It appends the expiries
// in their outboxes to the feeds.
package export
