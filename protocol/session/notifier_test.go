package session

import (
	"sync/atomic"
	"testing"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/raftnode"
)

// A flushCounter counts how often all keys are invalidated.
type flushCounter struct{ atomic.Int64 }

func (f *flushCounter) Invalidate(_ uint64, changes events.Changes) {
	if changes.All {
		f.Add(1)
	}
}

func TestASnapshotFromTheLeaderInvalidatesEverything(t *testing.T) {
	simulate(t, func(cfg *raftnode.Config) { cfg.SnapshotBytes = 1 << 10 }, func(c testCluster) {
		_, laggard := c.roles()
		c.expectOK(laggard, "SET k old")
		var flushes flushCounter
		laggard.SetTracker(&flushes)

		c.Isolate(laggard)
		c.outrun(laggard)
		c.Heal()
		c.Await("the invalidation", func() bool { return flushes.Load() > 0 })
	})
}
