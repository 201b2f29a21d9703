package raftnode

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/versions"
)

// applier is the node as Raft's state machine.
type applier struct{ n *Node }

// An outcome is what the proposer learns about its entry.
type outcome struct {
	term    uint64 // in which Raft appended it
	results []fsm.Result
	err     error // if this node could not sync it
}

// Apply implements raft.FSM. It waits for nothing but the disk: Raft's main loop would too.
func (a applier) Apply(log *raft.Log) any {
	n := a.n
	n.store.BeginApply(log.Index) // to load and decode an entry can exhaust memory too
	log, err := n.store.Load(log)
	if err != nil {
		n.cfg.Fatal(n.store.Damaged(err)) // a committed entry stays in the log until it is applied
	}
	entry, err := fsm.DecodeEntry(asText(log.Data))
	if err != nil {
		n.store.CancelApply()
		// To skip it would be to diverge from the nodes that can read it.
		n.cfg.Fatal(fmt.Errorf("cannot apply log entry %d: %w. Upgrade this node", log.Index, err))
	}
	if err := n.disk.Await(log.Index); err != nil {
		n.store.CancelApply()
		return outcome{err: err}
	}
	n.applying.start(log.Index)
	defer n.applying.stop()
	own := n.batcher.flying.Load()
	isOwn := func(mark fsm.Mark) bool { return own != nil && mark == own.batch.Mark }
	o := n.office.Load()
	proposedHere := o != nil && o.term == log.Term

	out := n.machine.Apply(log.Index, log.Term, entry, func(mark fsm.Mark) bool {
		return proposedHere || isOwn(mark)
	})
	n.refreshUsers()
	n.announce(out.Notices)
	if restore := out.Notices.Restore; restore != nil {
		n.log.Warn("a restore replaced all keys with those of a backup", "index", log.Index, "forced", restore.Forced,
			"keys", restore.Keys, "backup_time", time.UnixMilli(restore.Time).UTC())
	}
	n.invalidate(log.Index, out.Notices.Changes)
	// Before any client has its reply: an entry that may have been acknowledged cannot be skipped.
	if n.store.EndApply(log.Index) {
		n.log.Info("got past the log entry in which this node had died", "index", log.Index)
	}
	for _, result := range out.Results {
		if result.Verdict == fsm.Applied && isOwn(result.Mark) {
			own.land(result.Replies)
		}
	}
	n.applied.store(out.Progress)
	a.raiseFormat(out.Progress)
	n.snapshots.logged(len(log.Data))
	return outcome{term: log.Term, results: out.Results}
}

// raiseFormat lets the data directory follow the cluster version.
func (a applier) raiseFormat(progress fsm.Progress) {
	if progress.ClusterVersion >= versions.Bounds {
		a.n.store.AllowEntryFiles()
	}
}

// StoreConfiguration implements raft.ConfigurationStore.
func (a applier) StoreConfiguration(index uint64, c raft.Configuration) {
	ids := make([]string, len(c.Servers))
	for i, server := range c.Servers {
		ids[i] = string(server.ID)
	}
	a.n.machine.SetMembers(index, ids)
	a.n.applied.store(a.n.machine.Progress())
}

// Snapshot implements raft.FSM.
func (a applier) Snapshot() (raft.FSMSnapshot, error) {
	// Raft takes an entry for applied even if Apply gave it up.
	if err := a.n.disk.Flush(); err != nil {
		return nil, err
	}
	return frozenState{a.n, a.n.machine.Fork()}, nil
}

// Restore implements raft.FSM. It is called only for a snapshot from the leader.
func (a applier) Restore(r io.ReadCloser) error {
	n := a.n
	if err := n.machine.Restore(r); errors.Is(err, fsm.ErrNewerRelease) {
		n.cfg.Fatal(fmt.Errorf("cannot load the leader's snapshot: %w. Upgrade this node", err))
	} else if err != nil {
		n.cfg.Fatal(n.store.Damaged(err))
	}
	last, err := n.store.LastIndex()
	if err != nil {
		return err
	}
	n.store.Reconcile()
	snapshot := n.store.Snapshot()
	if last >= snapshot.Index {
		// Raft goes on believing in the tail that it had before. It would reject every
		// append, and be sent the snapshot again and again.
		n.restartRaft(func() {})
	}
	n.announceGap()
	n.applied.store(n.machine.Progress())
	a.raiseFormat(n.applied.load())
	n.snapshots.received(n.applied.load())
	n.log.Info("caught up by a snapshot from the leader", "index", snapshot.Index, "bytes", snapshot.Size)
	return nil
}
