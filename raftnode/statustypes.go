package raftnode

import (
	"time"

	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/election"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/membership"
	"github.com/tenuredb/tenure/raftnode/internal/snapshot"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// Status is what a node knows about itself and its cluster, without asking anyone.
type Status struct {
	ID          string // its name and incarnation
	Name        string
	Incarnation string
	ClusterID   string // empty until the node has formed or joined a cluster
	Role        string // leader, follower or candidate
	Leader      string // its name; empty if unknown

	Term           uint64
	CommitIndex    uint64
	AppliedIndex   uint64
	ClusterVersion versions.Version
	HoldVersion    versions.Version // as in Config

	Voter   bool // whether this incarnation votes
	Voters  int
	Members []MemberStatus

	// Foreign and Differences are empty in a healthy cluster.
	Foreign     []ForeignNode
	Differences []SettingDifference

	// Ready is true while the node has caught up with a leader, is not applying a long entry, and the
	// cluster is neither out of space nor a removed shard. Otherwise Waiting says, in one line, what the node waits for.
	Ready   bool
	Waiting string
	// Applying is how long the entry that is being applied has taken so far, or 0.
	Applying time.Duration

	// Time is the node's estimate of cluster time, in Unix milliseconds.
	Time  int64
	Clock ClockState
	// StrayClocks names the members whose wall clocks disagree with the majority.
	StrayClocks []string

	// DeleteEntries counts the delete entries that this process has proposed.
	DeleteEntries uint64
	// Elections counts those that this process has begun, for every cause.
	Elections map[ElectionCause]uint64

	// LowDisk is set while there is less free space than MinFreeDisk.
	LowDisk bool
	// FreeDisk is the free space, including the free pages of the log's file.
	FreeDisk int64
	// DiskSize is the capacity of the file system, and MinFreeDisk is as in Config.
	DiskSize, MinFreeDisk int64
	// JournalBytes is how much of the journal holds entries that are not yet in the log's file.
	JournalBytes int64
	// WriteTime is how long the disk has lately taken for a small write.
	WriteTime time.Duration

	Snapshot SnapshotStatus
}

// MemberStatus describes one member, as seen from the reporting node.
type MemberStatus struct {
	ID        string // its name and incarnation
	Name      string
	Addr      string // of its peer port
	Voter     bool
	Reachable bool
	// Leads is true for the leader, even if its heartbeats do not reach the reporting node.
	Leads bool
	// Contact and AppliedIndex are as it last reported them; zero if it never has.
	Contact      Contact
	AppliedIndex uint64
	Version      versions.Version // the highest cluster version that it supports and agrees to
	HoldVersion  versions.Version // as in its Config
	LowDisk      bool
	Settings     map[string]string
	// ClockOffset is how far its wall clock is ahead of cluster time, if Reachable.
	ClockOffset time.Duration
}

type (
	// ClockState says how cluster time relates to the members' wall clocks.
	ClockState = clock.State
	// An ElectionCause is why a node began an election.
	ElectionCause = election.Cause
	// SnapshotStatus describes a node's snapshots.
	SnapshotStatus = snapshot.Status
	// A ForeignNode is a node of another cluster that this node has met.
	ForeignNode = membership.ForeignNode
	// LeaderInfo says where to send a client that asks for the leader.
	LeaderInfo = members.LeaderInfo
	// MemberStats counts a member's data.
	MemberStats = wire.MemberStats
	// DiskStats describes a member's disk.
	DiskStats = wire.DiskStats
)

// The states of the cluster clock.
const (
	ClockWaiting   = clock.Waiting
	ClockAgreed    = clock.Agreed
	ClockUnsteered = clock.Unsteered
	ClockAhead     = clock.Ahead
)
