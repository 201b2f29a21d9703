// Package versions lists the cluster versions, and what each of them brought.
package versions

import "errors"

// ErrNewerRelease reports an entry, a snapshot or a backup that this release cannot read.
var ErrNewerRelease = errors.New("written by a newer release of Tenure")

// A Version is a cluster version. It says which log entries, snapshots and commands every member
// understands, and it rises only when all of them support the next.
type Version uint64

// The cluster versions.
const (
	First      Version = 1 // that of a new state machine
	Operations Version = 2
	Lifetimes  Version = 3
	Bounds     Version = 4
	Journaled  Version = 5
	Leases     Version = 6
	Caching    Version = 7
	Migration  Version = 8
	Sharded    Version = 9

	// LatestFormat is the highest version that brought a feature. Any later one that this release
	// supports brought only commands, and needs no name here: see command.LatestVersion.
	LatestFormat = Sharded
)

// A Feature is a format or a behaviour that a cluster may use only from some version on. Code asks
// [Version.Has] for it. A command needs no feature: its row in the command table names a version.
type Feature uint8

// The features.
const (
	// Users is that pipelines name their user, and that snapshots hold the users.
	Users Feature = iota
	// MaxMemory is that entries carry the limit itself, not the leader's word that it is exceeded.
	MaxMemory
	// Backups is the backup format, and that snapshots hold a backup that is being restored.
	Backups

	// Streams is the stream type, in snapshots and backups.
	Streams
	// MemberDeadlines is deadlines on the members of sets and sorted sets.
	MemberDeadlines
	// Policies is expiry policies, in snapshots and backups.
	Policies

	// HeldExpiries is that a full feed takes no more entries, and that its expiries wait.
	HeldExpiries
	// WatchLimit bounds the bytes of all watched keys' names.
	WatchLimit
	// UserLimit bounds the bytes of all users' names and rules.
	UserLimit
	// GrowthLimit bounds how far past maxmemory any command can take the data.
	GrowthLimit
	// ShortCursors is the form of SCAN cursors that fits in 32 bits.
	ShortCursors
	// EntryFiles is that a large log entry is stored in a file of its own.
	EntryFiles

	// Journal is that a node syncs new log entries to a journal, and writes them to raft.db later.
	Journal

	// KeyTimers is the policy options IDLE and LIFETIME, the deadlines that they give, and that pipelines say
	// which of their calls renew keys.
	KeyTimers
	// LeaseTypes is leases, their counter and their waiting lists, and the records of ONCE.
	LeaseTypes

	// Eviction is the settings maxmemory and maxmemory-policy, the policy option NOEVICT, and that entries
	// name keys to evict.
	Eviction
	// StreamOptions is what Redis 8 added to streams: the new options of the older commands, the IDs of
	// idempotent producers, and pending entries without a consumer.
	StreamOptions
	// Functions is libraries of functions, in snapshots and backups.
	Functions
	// AnyCommandRules is that an ACL rule may name a command of Redis that Tenure lacks.
	AnyCommandRules

	// Following is the mode in which the cluster takes writes only from the Redis that it imports, in snapshots.
	Following

	// Shards is the state of a shard and the keys of its move, in snapshots.
	Shards
)

// introduced has the version that brought each feature.
var introduced = [...]Version{
	Users:     Operations,
	MaxMemory: Operations,
	Backups:   Operations,

	Streams:         Lifetimes,
	MemberDeadlines: Lifetimes,
	Policies:        Lifetimes,

	HeldExpiries: Bounds,
	WatchLimit:   Bounds,
	UserLimit:    Bounds,
	GrowthLimit:  Bounds,
	ShortCursors: Bounds,
	EntryFiles:   Bounds,

	Journal: Journaled,

	KeyTimers:  Leases,
	LeaseTypes: Leases,

	Eviction:        Caching,
	StreamOptions:   Caching,
	Functions:       Caching,
	AnyCommandRules: Caching,

	Following: Migration,

	Shards: Sharded,
}

// Since returns the version that brought the feature.
func (f Feature) Since() Version { return introduced[f] }

// Has reports whether a cluster of version v may use a feature.
func (v Version) Has(f Feature) bool { return v >= f.Since() }
