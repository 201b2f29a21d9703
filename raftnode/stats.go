package raftnode

import (
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
)

// statsWait is how long a statsCache waits for the state machine's lock.
const statsWait = 100 * time.Millisecond

// A statsCache keeps the latest count of the data. It answers with that while a long entry holds the
// state machine's lock, which is when monitoring is needed most.
type statsCache struct {
	machine *fsm.Machine
	clock   *clock.Clock

	mu     sync.Mutex // held while counting, so that an older count never replaces a newer
	latest fsm.Stats
}

func (c *statsCache) get() fsm.Stats {
	giveUp := time.Now().Add(statsWait)
	for !c.refresh() && time.Now().Before(giveUp) {
		time.Sleep(time.Millisecond)
	}
	return c.cached()
}

// cached returns the latest count, and does not wait for a newer.
func (c *statsCache) cached() fsm.Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.latest
}

// refresh counts again. It reports false if the state machine is busy.
func (c *statsCache) refresh() bool {
	now, _, hasTime := c.clock.Now()
	if !hasTime {
		now = 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	stats, ok := c.machine.TryStats(now)
	if ok {
		c.latest = stats
	}
	return ok
}
