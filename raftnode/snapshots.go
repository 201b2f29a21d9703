package raftnode

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// entryOverhead is about what the log's file spends on an entry besides its data.
	entryOverhead = 128
	// minTrailing is the fewest entries that stay behind a snapshot. A leader that lost
	// the answer to an append sends it again, and the entry before it must still be there.
	minTrailing = 2 * maxAppendEntries
	// snapshotRetry follows a snapshot that failed, as on a full disk.
	snapshotRetry = 5 * time.Second
)

// snapshots is the bookkeeping that decides when to take one.
type snapshots struct {
	logBytes  atomic.Int64 // applied since the latest
	threshold atomic.Int64
	wake      bell
	taking    sync.Mutex

	mu     sync.Mutex
	status SnapshotStatus
}

func (s *snapshots) init() {
	s.wake = newBell()
	s.status.Taken = time.Now()
}

func (s *snapshots) logged(size int) {
	if s.logBytes.Add(int64(size)+entryOverhead) >= s.threshold.Load() {
		s.wake.ring()
	}
}

func (s *snapshots) received() {
	s.logBytes.Store(0)
	s.update(func(status *SnapshotStatus) { status.Installed++ })
}

func (s *snapshots) update(change func(*SnapshotStatus)) SnapshotStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.status)
	return s.status
}

// compact takes a snapshot whenever the log has grown by twice the size of the last.
// So snapshots stay a bounded share of the work, however large the data is.
func (n *Node) compact() {
	s := &n.snapshots
	for {
		s.threshold.Store(max(n.cfg.SnapshotBytes, 2*n.store.Snapshot().Size))
		if s.logBytes.Load() >= s.threshold.Load() {
			if err := n.Snapshot(); err != nil && sleep(n.ctx, snapshotRetry) {
				n.log.Warn("the log cannot be compacted", "err", err)
			}
			s.wake.ring()
		}
		select {
		case <-s.wake:
		case <-n.ctx.Done():
			return
		}
	}
}

// Snapshot saves this node's state, while writes go on, and then shortens its log.
func (n *Node) Snapshot() (err error) {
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

	previous, logBytes := n.store.Snapshot().Index, s.logBytes.Swap(0)
	// Entry 1 alone is not worth a snapshot, and must stay in the log; see Store.GetLog.
	if index := n.applied.load().Index; index == previous || index <= 1 {
		return nil
	}
	if err := n.raft.Load().Snapshot().Error(); err != nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		s.logBytes.Add(logBytes)
		return fmt.Errorf("taking a snapshot in %s: %w", n.cfg.Dir, err)
	}
	// The leader's snapshot may have arrived meanwhile, ahead of stubs that wait to be applied.
	index := min(n.store.Snapshot().Index, n.applied.load().Index)
	n.store.Compact(index - min(index, n.trailing(index, index-previous, logBytes)))
	return nil
}

// trailing returns how many entries to keep behind the snapshot at index, out of those
// since the previous one. A follower that needs no older ones is spared a snapshot.
func (n *Node) trailing(index, entries uint64, bytes int64) uint64 {
	keep := uint64(float64(entries) * float64(n.cfg.SnapshotBytes/2) / float64(max(bytes, 1)))
	for _, m := range n.roll() {
		// One that is loading the previous snapshot must not find itself behind again.
		if h := n.members.health(m.ID); h.reachable && h.report.Applied < index {
			keep = max(keep, index-h.report.Applied+1)
		}
	}
	return max(minTrailing, min(keep, entries))
}
