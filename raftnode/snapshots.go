package raftnode

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
)

// entryOverhead is about what the log's file spends on an entry besides its data.
const entryOverhead = 128

// snapshots is the bookkeeping that decides when to take one.
type snapshots struct {
	logBytes   atomic.Int64  // applied since the latest
	grown      atomic.Int64  // applied since the node started
	dataBytes  atomic.Int64  // the size of the data in the latest, as maxmemory counts it
	entries    atomic.Uint64 // between the latest and the one before
	unfinished atomic.Int64  // bytes of the one that is being written
	threshold  atomic.Int64
	wake       bell
	taking     sync.Mutex
	trimming   sync.Mutex

	mu     sync.Mutex
	status SnapshotStatus
}

func (s *snapshots) init() {
	s.wake = newBell()
	s.status.Taken = time.Now()
}

func (s *snapshots) logged(size int) {
	bytes := int64(size) + entryOverhead
	grown, logBytes := s.grown.Add(bytes), s.logBytes.Add(bytes)
	if logBytes >= s.threshold.Load() || grown%spaceCheckBytes < bytes {
		s.wake.ring()
	}
}

func (s *snapshots) received(state fsm.Progress) {
	s.logBytes.Store(0)
	s.dataBytes.Store(state.Bytes)
	s.update(func(status *SnapshotStatus) { status.Installed++ })
}

// nextSize estimates that of a snapshot of so much data, from that of the latest.
func (s *snapshots) nextSize(latest, dataBytes int64) int64 {
	then := s.dataBytes.Load()
	if then == 0 || dataBytes > then {
		return latest + dataBytes - then // the count of what is new errs on the high side
	}
	return int64(float64(latest) * float64(dataBytes) / float64(then))
}

func (s *snapshots) update(change func(*SnapshotStatus)) SnapshotStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.status)
	return s.status
}

// Snapshot saves this node's state, while writes go on. It then shortens the log, and gives back
// the space that no member needs.
func (n *Node) Snapshot() error { return n.snapshot(n.lowDisk.Load() || n.allReachable()) }

func (n *Node) snapshot(tight bool) (err error) {
	s := &n.snapshots
	s.taking.Lock()
	defer s.taking.Unlock()
	s.update(func(status *SnapshotStatus) { status.InProgress = true })
	defer s.update(func(status *SnapshotStatus) {
		if status.InProgress, status.Failed = false, err != nil; err == nil {
			status.Taken = time.Now()
			status.Count++
		}
	})

	previous, logBytes, state := n.store.Snapshot().Index, s.logBytes.Swap(0), n.applied.load()
	// Entry 1 alone is not worth a snapshot, and must stay in the log; see Store.GetLog.
	isNew := state.Index != previous && state.Index > 1
	if isNew {
		err := n.raft.Load().Snapshot().Error()
		s.unfinished.Store(0)
		n.measureDisk()
		if err != nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
			s.logBytes.Add(logBytes)
			return fmt.Errorf("taking a snapshot in %s: %w", n.cfg.Dir, err)
		}
		s.entries.Store(n.snapshotted() - previous)
	}
	s.dataBytes.Store(state.Bytes)
	switch {
	case tight:
		return n.trimTightly()
	case isNew:
		n.trim(s.entries.Load(), logBytes)
	}
	return nil
}

// frozenState streams a fork of the machine, while the machine itself goes on.
type frozenState struct {
	n    *Node
	fork *fsm.Machine
}

func (s frozenState) Release() {}

func (s frozenState) Persist(sink raft.SnapshotSink) error {
	return s.fork.WriteSnapshot(&snapshotWriter{n: s.n, out: sink})
}

// spaceCheckBytes is how much of the log or of a snapshot is written between looks at the disk.
const spaceCheckBytes = 1 << 20

var errNoSpaceForSnapshot = errors.New("the disk has no space for it beside the previous one. Free some space, or delete keys")

// A snapshotWriter keeps a snapshot from holding up Close, and from filling the disk.
type snapshotWriter struct {
	n         *Node
	out       io.Writer
	unchecked int64
}

func (w *snapshotWriter) Write(p []byte) (int, error) {
	if err := w.n.ctx.Err(); err != nil {
		return 0, err
	}
	w.n.snapshots.unfinished.Add(int64(len(p)))
	if w.unchecked += int64(len(p)); w.unchecked >= spaceCheckBytes {
		w.unchecked = 0
		w.n.measureDisk()
		if w.n.space.load().Free-int64(len(p)) < w.n.diskReserve() {
			return 0, errNoSpaceForSnapshot
		}
	}
	return w.out.Write(p)
}
