// Package apply feeds committed log entries and snapshots to the state machine, and tells the rest of
// the node what came of them.
package apply

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/batch"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// An Observer is told of each change to the state machine, before any client has its reply. Its
// methods are called one at a time, in log order, and must not wait.
type Observer interface {
	// Applied follows the entry at index.
	Applied(index uint64, notices events.Notices)
	// SnapshotLoaded follows a snapshot, which took the place of the entries up to index.
	SnapshotLoaded(index uint64)
}

// A Log is a log whose latest entries may not be synced yet; see package overlap.
type Log interface {
	Await(index uint64) error
	Flush() error
}

// Snapshots is the part of the node that decides when to take one.
type Snapshots interface {
	// Logged counts an applied entry of so many bytes.
	Logged(size int)
	// Loaded follows a snapshot of so much data. Installed says whether it came from the leader just now.
	Loaded(dataBytes int64, installed bool)
	// Writer returns what saves a snapshot of the state machine.
	Writer(*fsm.Snapshot) raft.FSMSnapshot
}

// An Applier is the raft.FSM of a node.
type Applier struct {
	Store   persistence.Storage
	RaftLog Log
	Machine *fsm.Machine
	// Applied is where the Applier publishes its progress.
	Applied   *notify.Value[fsm.Progress]
	Observer  Observer
	Snapshots Snapshots
	// Inflight returns this node's batch that is on its way through the log, or nil.
	Inflight func() *batch.Inflight
	// LeaderTerm returns the term that this node leads, or 0.
	LeaderTerm  func() uint64
	RestartRaft func(between func()) bool
	Fatal       func(error)
	Log         *slog.Logger

	Timer Timer
}

// A Result is what the leader learns about an entry that it proposed.
type Result struct {
	Term    uint64 // in which Raft appended the entry
	Batches []fsm.Result
	Err     error // if this node could not sync the entry, and so did not apply it
}

// Apply implements raft.FSM, and returns a [Result]. It waits for nothing but the disk, because
// Raft's main loop would soon have to wait too.
func (a *Applier) Apply(log *raft.Log) any {
	a.Store.BeginApply(log.Index) // first, as even to load and decode an entry can exhaust memory
	entry, size := a.decode(log)
	// A leader's entry can be committed before its own disk has synced it.
	if err := a.RaftLog.Await(log.Index); err != nil {
		a.Store.CancelApply()
		return Result{Err: err}
	}
	a.Timer.start(log.Index)
	defer a.Timer.stop()

	// Only the leader and the node that sent a batch need its replies.
	own, leading := a.Inflight(), a.LeaderTerm() == log.Term
	out := a.Machine.Apply(log.Index, log.Term, entry, func(id fsm.BatchID) bool { return leading || own.Is(id) })
	a.Observer.Applied(log.Index, out.Notices)
	if restore := out.Notices.Restore; restore != nil {
		a.Log.Warn("a restore replaced all keys with those of a backup", "index", log.Index, "forced", restore.Forced,
			"keys", restore.Keys, "backup_time", time.UnixMilli(restore.Time).UTC())
	}
	// This comes before any client has its reply, so that no operator skips an acknowledged entry.
	if a.Store.EndApply(log.Index) {
		a.Log.Info("got past the log entry in which this node had died", "index", log.Index)
	}
	for _, result := range out.Results {
		if result.Status == fsm.Applied && own.Is(result.ID) {
			own.Complete(result.Answers)
		}
	}
	// This comes after Complete. A batcher that sees its entry applied, and has no answers, gives up on them.
	a.publish(out.Progress)
	a.Snapshots.Logged(size)
	return Result{Term: log.Term, Batches: out.Results}
}

// decode reads a committed entry. The node cannot go on without it: to skip it would be to diverge.
func (a *Applier) decode(stub *raft.Log) (entry fsm.Entry, size int) {
	log, err := a.Store.Load(stub)
	if err != nil {
		a.Fatal(a.Store.Damaged(err)) // a committed entry stays in the log until it is applied
	}
	entry, err = fsm.DecodeEntry(wire.AsString(log.Data))
	if err != nil {
		a.Store.CancelApply()
		a.Fatal(fmt.Errorf("cannot apply log entry %d: %w. Upgrade this node", log.Index, err))
	}
	return entry, len(log.Data)
}

// publish announces progress, and lets the format of the data directory follow the cluster version.
func (a *Applier) publish(progress fsm.Progress) {
	if progress.ClusterVersion > a.Applied.Load().ClusterVersion {
		a.Log.Info("reached a cluster version, which releases that lack it cannot run", "cluster_version", progress.ClusterVersion, "index", progress.Index)
	}
	a.Applied.Store(progress)
	if progress.ClusterVersion.Has(versions.EntryFiles) {
		a.Store.AllowEntryFiles()
	}
	if progress.ClusterVersion.Has(versions.Journal) {
		a.Store.AllowJournal()
	}
}

// StoreConfiguration implements raft.ConfigurationStore.
func (a *Applier) StoreConfiguration(index uint64, c raft.Configuration) {
	a.Machine.SetMembers(index, members.FromRaft(c).IDs())
	a.Applied.Store(a.Machine.Progress())
}

// Snapshot implements raft.FSM.
func (a *Applier) Snapshot() (raft.FSMSnapshot, error) {
	// After a failed sync, Raft still takes the entry for applied, and would give the snapshot its index.
	if err := a.RaftLog.Flush(); err != nil {
		return nil, err
	}
	return a.Snapshots.Writer(a.Machine.Snapshot()), nil
}

// Restore implements raft.FSM. Raft calls it only for a snapshot from the leader.
func (a *Applier) Restore(r io.ReadCloser) error {
	err := a.Machine.Restore(r)
	switch {
	case errors.Is(err, fsm.ErrNewerRelease):
		a.Fatal(fmt.Errorf("cannot load the leader's snapshot: %w. Upgrade this node", err))
	case err != nil:
		a.Fatal(a.Store.Damaged(err))
	}
	last, err := a.Store.LastIndex()
	if err != nil {
		return err
	}
	a.Store.Reconcile()
	snapshot, progress := a.Store.Snapshot(), a.Machine.Progress()
	if last >= snapshot.Index {
		// Raft still believes in the entries that it had past the snapshot. It would reject every
		// append, and be sent the snapshot again and again.
		a.RestartRaft(func() {})
	}
	a.Observer.SnapshotLoaded(progress.Index)
	a.publish(progress)
	a.Snapshots.Loaded(progress.Bytes, true)
	a.Log.Info("caught up by a snapshot from the leader", "index", snapshot.Index, "bytes", snapshot.Size)
	return nil
}

// LoadSnapshot brings the state machine up to the stored snapshot, which a new run of Raft takes for
// applied. Even within a process, the previous run may have stopped between storing and applying one.
func (a *Applier) LoadSnapshot() error {
	if a.Store.Snapshot().Index > a.Machine.Progress().Index {
		if err := a.Store.LoadSnapshot(a.restoreStored); err != nil {
			return err
		}
		a.Store.Reconcile()
		a.Snapshots.Loaded(a.Machine.Progress().Bytes, false)
		a.Observer.SnapshotLoaded(a.Machine.Progress().Index)
	}
	a.Applied.Store(a.Machine.Progress())
	return nil
}

func (a *Applier) restoreStored(snapshot io.Reader) error {
	err := a.Machine.Restore(snapshot)
	if err != nil && !errors.Is(err, fsm.ErrNewerRelease) {
		return a.Store.Damaged(err)
	}
	return err
}
