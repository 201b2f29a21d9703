package snapshot

import (
	"context"
	"errors"
	"io"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
)

// measureEvery is how many bytes of the log or of a snapshot are written between looks at the disk.
const measureEvery = 1 << 20

var errNoSpace = errors.New("the disk has no space for it beside the previous one. Free some space, or delete keys")

// A writer saves a snapshot of the state machine, while the machine itself goes on. It gives up rather than
// fill the disk, or hold up the node's shutdown.
type writer struct {
	ctx      context.Context
	disk     *Disk
	snapshot *fsm.Snapshot

	sink       io.Writer
	unmeasured int64
}

// Persist implements raft.FSMSnapshot.
func (w *writer) Persist(sink raft.SnapshotSink) error {
	w.sink = sink
	return w.snapshot.Write(w)
}

// Release implements raft.FSMSnapshot.
func (w *writer) Release() {}

func (w *writer) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	size := int64(len(p))
	w.disk.unfinished.Add(size)
	w.unmeasured += size
	if w.unmeasured >= measureEvery {
		w.unmeasured = 0
		w.disk.Measure()
		if w.disk.Space().Free-size < w.disk.reserve() {
			return 0, errNoSpace
		}
	}
	return w.sink.Write(p)
}
