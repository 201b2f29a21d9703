package persistence

import (
	"io"
	"time"

	"github.com/hashicorp/raft"
)

// Storage is what a running node needs of its data directory. [Store] implements it, and documents
// each method. A simulation replaces it with a model of a disk.
type Storage interface {
	raft.LogStore
	raft.StableStore
	io.Closer

	// The node's identity.
	Identity() Identity
	SetCluster(cluster string)
	NoteAddr(addr string)
	Empty() bool

	// The term and the log.
	Term() uint64
	RaiseTerm(term uint64)
	GetLogOrStub(index uint64, entry *raft.Log) error
	Load(entry *raft.Log) (*raft.Log, error)
	AllowEntryFiles()
	AllowJournal()
	Compact(index uint64)
	Shrink() error

	// The snapshot.
	Snapshot() SnapshotInfo
	Snapshots() raft.SnapshotStore
	LoadSnapshot(restore func(io.Reader) error) error
	Reconcile()

	// The record of which entry is being applied.
	ApplyRecord() ApplyRecord
	BeginApply(index uint64)
	CancelApply()
	EndApply(index uint64) (cleared bool)

	// The health of the disk.
	Space() (Space, error)
	Journaled() int64
	Stalled() time.Duration
	WriteTime() time.Duration
	Damaged(cause error) error
}
