package snapshot

import (
	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/transport"
)

const (
	// MinTrailing is how many entries stay in the log behind a snapshot. A leader that lost the answer
	// to an append sends it again, and needs the entry before it, or else sends a whole snapshot.
	MinTrailing = 2 * transport.MaxAppendEntries
	// TightTrailingBytes bounds those entries, when space matters more.
	TightTrailingBytes = 2 << 20
)

// lastSnapshotted returns the last entry that the log can do without. That may be before the end of the
// snapshot: one from the leader can arrive while earlier entries still wait to be loaded and applied.
func (c *Compactor) lastSnapshotted() uint64 {
	return min(c.Store.Snapshot().Index, c.Applied.Load().Index)
}

// trim shortens the log after a snapshot that covers so many further bytes. It keeps about half of
// SnapshotBytes, so a follower that is no further behind is spared a snapshot.
func (c *Compactor) trim(bytes int64) {
	index := c.lastSnapshotted()
	keep := uint64(float64(c.lastEntries) * float64(c.SnapshotBytes/2) / float64(max(bytes, 1)))
	keep = max(MinTrailing, min(max(keep, c.neededByFollowers(index)), c.lastEntries))
	c.Store.Compact(index - min(index, keep))
}

// trimTightly keeps as little of the log as will do, and gives the space back to the file system. With a
// low disk, it keeps nothing for a follower that is behind.
func (c *Compactor) trimTightly() error {
	index := c.lastSnapshotted()
	keep := c.tightTrailing(index)
	if !c.Disk.Low() {
		keep = max(keep, min(c.neededByFollowers(index), c.lastEntries))
	}
	c.Store.Compact(index - min(index, keep))
	defer c.Disk.Measure()
	return c.Store.Shrink()
}

// neededByFollowers counts the entries up to index that some member has yet to apply, and the one before
// them. A member that is loading the previous snapshot must not then find itself behind the log again.
func (c *Compactor) neededByFollowers(index uint64) (entries uint64) {
	cluster := c.Cluster()
	for _, m := range cluster.Members {
		if h := cluster.Health[m.ID]; h.Reachable && h.Report.Applied < index {
			entries = max(entries, index-h.Report.Applied+1)
		}
	}
	return entries
}

// tightTrailing counts the entries up to index that fit within both MinTrailing and TightTrailingBytes.
func (c *Compactor) tightTrailing(index uint64) (count uint64) {
	for bytes := 0; count < min(MinTrailing, index); count++ {
		var entry raft.Log
		if c.Store.GetLogOrStub(index-count, &entry) != nil {
			break
		}
		bytes += persistence.EntrySize(&entry)
		if bytes > TightTrailingBytes {
			break
		}
	}
	return count
}
