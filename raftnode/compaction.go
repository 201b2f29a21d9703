package raftnode

import (
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
)

const (
	// minTrailing is the entries that stay behind a snapshot. A leader that lost the answer
	// to an append sends it again, and needs the entry before it, or else sends a snapshot.
	minTrailing = 2 * maxAppendEntries
	// tightTrailingBytes bounds those, when space matters more.
	tightTrailingBytes = 2 << 20
	// snapshotRetry follows a snapshot that failed, as on a full disk.
	snapshotRetry = 15 * time.Second

	// A log is idle when it has grown by less than idleBytes in idlePeriod.
	idlePeriod = 3 * time.Second
	idleBytes  = 64 << 10
	// The least space for which a snapshot is taken early: when the log is idle, and when the disk is low.
	minIdleGain   = 8 << 20
	minUrgentGain = 1 << 20
)

// compact is the goroutine that keeps the data directory small.
func (n *Node) compact() {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	busyAt, grownThen := time.Now(), int64(0)
	for {
		if grown := n.snapshots.grown.Load(); grown-grownThen >= idleBytes {
			busyAt, grownThen = time.Now(), grown
		}
		free, data := n.space.load().Free, n.applied.load().Bytes
		if err := n.compactIfDue(time.Since(busyAt) >= idlePeriod); err != nil && n.ctx.Err() == nil {
			n.log.Warn("the log cannot be compacted", "err", err)
			n.awaitRetry(free, data)
		}
		select {
		case <-n.snapshots.wake:
		case <-ticker.C:
		case <-n.ctx.Done():
			return
		}
	}
}

// awaitRetry waits after a failure, but only until there is more space or less data than before it.
func (n *Node) awaitRetry(free, data int64) {
	for giveUp := time.Now().Add(snapshotRetry); time.Now().Before(giveUp) && sleep(n.ctx, pollInterval); {
		if n.space.load().Free >= free+minUrgentGain || n.applied.load().Bytes < data/10*9 {
			return
		}
	}
}

// compactIfDue decides when to take a snapshot, and how much log to keep behind it.
func (n *Node) compactIfDue(idle bool) error {
	n.measureDisk()
	s, space := &n.snapshots, n.space.load()
	latest := n.store.Snapshot().Size
	next := s.nextSize(latest, n.applied.load().Bytes)
	// So snapshots stay a bounded share of the work, however large the data is.
	threshold := max(n.cfg.SnapshotBytes, 2*latest)
	s.threshold.Store(threshold)
	// The log may grow until the disk is low, or until it takes the space of a snapshot that would fit.
	room := space.Available() - n.cfg.MinFreeDisk
	if next <= space.Available()+space.Used {
		room = min(room, space.Free-next-n.diskReserve())
	}
	pressed := room < threshold
	// A snapshot frees the log since the latest, and the part of that which has been deleted.
	gain := s.logBytes.Load() + max(0, latest-next)

	switch {
	case pressed && gain >= min(threshold, max(room, minUrgentGain)):
		// The log has used half of the room that it had. What it can spare already goes first.
		return errors.Join(n.trimTightly(), n.snapshot(true))
	case s.logBytes.Load() >= threshold:
		oversized := space.Reusable/2 > threshold // as after the data has shrunk
		return n.snapshot(oversized && n.allReachable())
	case idle && gain >= max(next, minIdleGain):
		// A burst is over, and a snapshot frees more than it takes.
		return n.snapshot(n.allReachable())
	case room < 0, idle && space.Used+space.Reusable >= minIdleGain && n.allReachable():
		return n.trimTightly()
	}
	return nil
}

// allReachable reports whether every other member answers. One that is away needs the log's
// trailing entries when it returns, or else a whole snapshot.
func (n *Node) allReachable() bool {
	for _, m := range n.roll() {
		if !n.healthOf(m.ID).reachable {
			return false
		}
	}
	return true
}

// snapshotted returns the last entry that the log can do without. The leader's snapshot may have
// arrived ahead of stubs that wait to be applied.
func (n *Node) snapshotted() uint64 { return min(n.store.Snapshot().Index, n.applied.load().Index) }

// trim shortens the log after a snapshot that covers so many further entries and bytes. It keeps
// about half of SnapshotBytes: a follower that needs no more is spared a snapshot.
func (n *Node) trim(entries uint64, bytes int64) {
	index := n.snapshotted()
	keep := uint64(float64(entries) * float64(n.cfg.SnapshotBytes/2) / float64(max(bytes, 1)))
	keep = max(minTrailing, min(max(keep, n.neededByFollowers(index)), entries))
	n.store.Compact(index - min(index, keep))
}

// trimTightly keeps as little of the log as will do, and gives the space back. With a low disk
// it does not wait for a follower that is behind.
func (n *Node) trimTightly() error {
	n.snapshots.trimming.Lock()
	defer n.snapshots.trimming.Unlock()
	index := n.snapshotted()
	keep := n.countLast(index, minTrailing, tightTrailingBytes)
	if !n.lowDisk.Load() {
		keep = max(keep, min(n.neededByFollowers(index), n.snapshots.entries.Load()))
	}
	n.store.Compact(index - min(index, keep))
	defer n.measureDisk()
	return n.store.Shrink()
}

// neededByFollowers counts the entries up to index that a member has yet to apply, and the one
// before. One that is loading the previous snapshot must not find itself behind again.
func (n *Node) neededByFollowers(index uint64) (entries uint64) {
	for _, m := range n.roll() {
		if h := n.members.health(m.ID); h.reachable && h.report.Applied < index {
			entries = max(entries, index-h.report.Applied+1)
		}
	}
	return entries
}

// countLast counts the entries up to index that fit within two limits.
func (n *Node) countLast(index, most uint64, bytes int) (count uint64) {
	for ; count < min(most, index); count++ {
		var entry raft.Log
		if n.store.GetLogOrStub(index-count, &entry) != nil {
			break
		}
		if bytes -= persistence.EntrySize(&entry); bytes < 0 {
			break
		}
	}
	return count
}
