// Package compare checks that a Tenure cluster holds the same data as a Redis, a Valkey or another cluster.
// It reads both sides with the readers of package importer, and writes to neither.
//
// [Run] scans the source, and reads each page of keys on both sides. Each side reduces a key to a summary:
// its type, its deadline, and a digest of each part (summary.go). If the digests of a hash, a set or a sorted
// set differ, each side's elements are looked up on the other (elements.go). Run then scans the target for
// keys that only it has.
//
// The two sides are read at different moments, so what disagrees is only a suspect: one aspect of a key, or
// one element. Suspects are looked at again and again for a short time (recheck.go). One that agrees at any
// look is equal. One that never does either differs, if a side held still, or is changing (suspect.go). While
// the cluster follows the source, each of these looks reads the source, waits until the cluster has applied
// that much, and then reads the cluster (link.go).
//
// Memory is bounded. The readers hold a few pages. When there are [maxSuspects] suspects, the scan waits until they
// are decided. The comparison stops at [maxDifferent] keys that differ.
package compare
