// Package snapshot keeps a node's data directory small, and watches the space on its disk.
//
// The [Compactor] decides when to take a snapshot, and how much of the log to keep behind it.
//
// A [Disk] with less free space than the configured minimum is low. Its node compacts the log as far as
// it can, and does not stay leader. If no other voter can take over, the cluster is out of space.
package snapshot

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/persistence"
)

// maxReserve caps Disk.reserve.
const maxReserve = 16 << 20

// A Disk is the space that a data directory has left. It is safe for concurrent use.
type Disk struct {
	Store   persistence.Storage
	Dir     string
	MinFree int64
	Applied *notify.Value[fsm.Progress]
	Log     *slog.Logger

	space notify.Value[persistence.Space]
	low   atomic.Bool

	latest     notify.Value[sizes] // of the latest snapshot
	unfinished atomic.Int64        // the bytes of the snapshot that is being written
	compacting atomic.Bool         // a snapshot is being taken, or the log trimmed behind it
}

// Space returns the latest measurement.
func (d *Disk) Space() persistence.Space { return d.space.Load() }

// Low reports whether the disk was low at the latest measurement.
func (d *Disk) Low() bool { return d.low.Load() }

// WriteTime returns how long the disk has lately taken for a small write.
func (d *Disk) WriteTime() time.Duration { return d.Store.WriteTime() }

// WorstWriteTime is WriteTime, or the time of the write under way if that has taken longer already.
func (d *Disk) WorstWriteTime() time.Duration { return max(d.Store.WriteTime(), d.Store.Stalled()) }

// reserve is the free space that a snapshot leaves for the log, because a node that cannot append stops.
func (d *Disk) reserve() int64 { return min(d.MinFree/4, maxReserve) }

// Fits reports whether a leader may append an entry of that size. It leaves half of the reserve.
func (d *Disk) Fits(size int) bool { return d.Space().After(size) >= d.reserve()/2 }

// Measure looks at the disk, and logs if it has become low, or has space again.
func (d *Disk) Measure() {
	space, err := d.Store.Space()
	if err != nil {
		return // the next write will fail too, and say why
	}
	d.space.Store(space)
	low := d.isLow(space)
	wasLow := d.low.Swap(low)
	switch {
	case low && !wasLow:
		d.Log.Warn("the disk is nearly full: this node will not take writes as leader. Free some space",
			"dir", d.Dir, "free_bytes", space.Available())
	case wasLow && !low:
		d.Log.Info("the disk has space again", "dir", d.Dir, "free_bytes", space.Available())
	}
}

func (d *Disk) isLow(space persistence.Space) bool {
	// An unfinished snapshot counts as free: it will free either the previous one's space, or its own.
	written := d.unfinished.Load()
	if space.Available()+written < d.MinFree || space.Free < d.reserve() {
		return true
	}
	// The log must not take the space that snapshots need, or none would ever fit again. Its file cannot
	// shrink while it holds many entries.
	return d.compacting.Load() && space.Free+written-d.spaceForSnapshots(space) < 2*d.reserve()
}

// startCompacting keeps the log from the space that snapshots need, until finish is called.
func (d *Disk) startCompacting() (finish func()) {
	d.compacting.Store(true)
	d.Measure()
	return func() {
		d.compacting.Store(false)
		d.Measure()
	}
}

// roomForLog returns how much the log may grow before the disk is low, or before the log takes the space of a
// snapshot that would fit now.
func (d *Disk) roomForLog() int64 {
	space, next := d.Space(), d.nextSnapshotSize()
	room := space.Available() - d.MinFree
	if next <= space.Available()+space.Used {
		room = min(room, space.Free-next-d.reserve())
	}
	return room
}
