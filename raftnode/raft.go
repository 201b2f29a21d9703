package raftnode

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/overlap"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/transport"
)

const (
	// maxAppendEntries is how many entries, or stubs of large ones, Raft takes for one append.
	maxAppendEntries = 16
	// commitTimeout bounds how long an idle leader keeps a commit from its followers.
	commitTimeout = 10 * time.Millisecond
	// stalledDisk is how long one append may take before a leader falls silent, so
	// that the others elect a new one.
	stalledDisk = 3 * time.Second
)

// A raftRun is Raft from one start to its shutdown.
type raftRun struct {
	*raft.Raft
	transport *transport.Transport
}

func (n *Node) newDisk() *overlap.Log {
	leading := func() bool {
		r := n.raft.Load()
		return r != nil && r.State() == raft.Leader
	}
	var disk overlap.Disk = raftDisk{n.store, leading}
	if n.cfg.wrapDisk != nil {
		disk = n.cfg.wrapDisk(disk)
	}
	return overlap.New(disk, leading)
}

// raftDisk is the store as Raft reads it.
type raftDisk struct {
	persistence.Storage
	leading func() bool
}

// GetLog gives stubs in place of large entries.
//
// It also hides the first entry from a leader that has a snapshot, which it then sends to an
// empty node. Otherwise that might replay the very entry for which it was erased.
func (d raftDisk) GetLog(index uint64, entry *raft.Log) error {
	if index == 1 && d.Snapshot().Index > 1 && d.leading() {
		return raft.ErrLogNotFound
	}
	return d.GetLogOrStub(index, entry)
}

// commitIndex is the last entry that this node knows to be on the disks of a majority.
func (n *Node) commitIndex() uint64 { return n.disk.Synced(n.raft.Load().CommitIndex()) }

func (n *Node) startRaft() (raftRun, error) {
	logger := raftLogger(n.log)
	cfg := raft.DefaultConfig()
	cfg.LocalID = raft.ServerID(n.self.ID)
	cfg.Logger = logger
	cfg.HeartbeatTimeout = n.cfg.ElectionTimeout
	cfg.ElectionTimeout = n.cfg.ElectionTimeout
	cfg.LeaderLeaseTimeout = n.cfg.ElectionTimeout
	cfg.CommitTimeout = commitTimeout
	cfg.MaxAppendEntries = maxAppendEntries
	cfg.ShutdownOnRemove = false
	cfg.NoLegacyTelemetry = true
	// The machine has loaded the snapshot already, and outlives a restart of Raft.
	cfg.NoSnapshotRestoreOnStart = true
	// Raft counts entries. The compact goroutine goes by bytes instead.
	cfg.SnapshotThreshold, cfg.TrailingLogs = math.MaxUint64, math.MaxUint64

	t := transport.New(n.network.Stream(n.self), transportView{n}, logger)
	r, err := raft.NewRaft(cfg, applier{n}, n.disk, n.disk, n.store.Snapshots(), t)
	if err != nil {
		_ = t.Close()
		return raftRun{}, fmt.Errorf("starting Raft: %w", err)
	}
	transport.LargeAppend.Handle(n.network, t.ServeLargeAppend)
	r.RegisterObserver(raft.NewObserver(n.observed, false, nil))
	n.raft.Store(r)
	return raftRun{r, t}, nil
}

func (r raftRun) stop() {
	done := r.Shutdown()
	_ = r.transport.Close() // Raft waits for its calls to peers, and closes it only then
	_ = done.Error()
}

// supervise owns Raft, and proposes entries while this node leads.
func (n *Node) supervise(run raftRun) {
	for {
		restart := n.serveTerms(run.Raft)
		run.stop()
		_ = n.disk.Flush() // a failure of the store is fatal there
		if restart == nil {
			return
		}
		restart()
		err := n.loadSnapshot()
		if err == nil {
			run, err = n.startRaft()
		}
		if err != nil {
			n.cfg.Fatal(err)
		}
	}
}

// loadSnapshot brings the machine up to the stored snapshot, which a new run of Raft takes
// for applied. The previous run may have stopped between storing and applying one.
func (n *Node) loadSnapshot() error {
	if n.store.Snapshot().Index > n.machine.Progress().Index {
		if err := n.store.LoadSnapshot(n.machine.Restore); err != nil {
			return err
		}
		n.store.Reconcile()
		n.snapshots.dataBytes.Store(n.machine.Progress().Bytes)
		n.announceGap()
	}
	n.refreshUsers()
	n.applied.store(n.machine.Progress())
	return nil
}

// serveTerms returns when Raft must stop: with nil at Close, and otherwise with what
// to do before it starts again.
func (n *Node) serveTerms(r *raft.Raft) (restart func()) {
	for {
		v := n.view.load()
		if v.leader.ID == n.self.ID && r.State() == raft.Leader && v.ctx.Err() == nil {
			n.lead(r, v)
		}
		select {
		case <-n.ctx.Done():
			return nil
		case restart := <-n.restarts:
			return restart
		case <-v.ctx.Done():
		case <-time.After(n.cfg.ElectionTimeout / 4): // a hand-over may have failed
		}
	}
}

// restartRaft asks for a restart of Raft within the process, which clears state that
// it has no other way to drop. It reports false if one has been asked for already.
func (n *Node) restartRaft(between func()) bool {
	select {
	case n.restarts <- between:
		return true
	default:
		return false
	}
}

// transportView is the node as a transport.Node.
type transportView struct{ n *Node }

func (t transportView) Term() uint64  { return t.n.store.Term() }
func (t transportView) Stalled() bool { return t.n.store.Stalled() > stalledDisk }

func (t transportView) Snapshot() persistence.SnapshotInfo { return t.n.store.Snapshot() }

func (t transportView) Synced(index uint64) uint64 { return t.n.disk.Synced(index) }

func (t transportView) Load(entry *raft.Log) (*raft.Log, error) { return t.n.store.Load(entry) }

func (t transportView) Upload(ctx context.Context, to raft.ServerAddress, req raft.AppendEntriesRequest, data []byte) (raft.AppendEntriesResponse, error) {
	return transport.LargeAppend.Call(ctx, t.n.network, peer.ParseRaftAddress(to), req, data)
}

func (t transportView) AnyVoter() raft.ServerID {
	if voters := t.n.roll().voters(); len(voters) > 0 {
		return raft.ServerID(voters[0].ID)
	}
	return ""
}

func (t transportView) Reachable(id raft.ServerID) bool {
	return t.n.members.health(peer.ID(id)).reachable
}

func (t transportView) Vacating(to raft.ServerAddress) bool {
	old := t.n.vacating.Load()
	return old != nil && old.RaftAddress() == to
}

func (t transportView) Replicating(term uint64, to raft.ServerAddress) bool {
	r := t.n.raft.Load()
	if r == nil || r.State() != raft.Leader || r.CurrentTerm() != term {
		return false
	}
	return slices.ContainsFunc(t.n.roll(), func(m member) bool { return m.RaftAddress() == to })
}

// raftLogger shows Raft's log at debug level. Its warnings and errors are routine
// while a peer is away, and the node logs what an operator needs in its own words.
func raftLogger(log *slog.Logger) hclog.Logger {
	if !log.Enabled(context.Background(), slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	out := slog.NewLogLogger(log.Handler(), slog.LevelDebug).Writer()
	return hclog.New(&hclog.LoggerOptions{Name: "raft", Output: out, Level: hclog.Debug, DisableTime: true})
}
