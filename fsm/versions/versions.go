// Package versions lists the cluster versions.
package versions

// A Version is a cluster version. It says which log entries, snapshots and commands every member
// understands, and it rises only when all of them support the next.
type Version uint64

// The cluster versions, each named for what it brought.
const (
	// First is that of a new state machine.
	First Version = 1
	// Operations has users, restores and maxmemory.
	Operations Version = 2
	// Lifetimes has streams, deadlines on members, and expiry policies.
	Lifetimes Version = 3
	// Bounds bounds feeds, watches, users and all growth past maxmemory, and has short SCAN cursors.
	Bounds Version = 4

	// Latest is the highest that this release supports.
	Latest = Bounds
)
