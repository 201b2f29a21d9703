package raftnode

import (
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm"
)

// statsPatience is how long Stats waits for the machine's lock.
const statsPatience = 100 * time.Millisecond

// Stats counts the data that this node holds. While an entry holds the machine's lock, it
// soon gives the latest count instead: that is when monitoring is needed most.
func (n *Node) Stats() fsm.Stats {
	giveUp := time.Now().Add(statsPatience)
	for !n.recount() && time.Now().Before(giveUp) {
		time.Sleep(time.Millisecond)
	}
	return n.stats.load()
}

// recount renews the latest count, and reports false if the machine is busy.
func (n *Node) recount() bool {
	now, _, known := n.clock.Now()
	if !known {
		now = 0
	}
	return n.stats.renew(n.machine, now)
}

// latestStats is the latest count of the data. Its zero value is ready for use.
type latestStats struct {
	mu    sync.Mutex // held while counting, so that an older count never replaces a newer
	stats fsm.Stats
}

func (l *latestStats) renew(machine *fsm.Machine, now int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	stats, ok := machine.TryStats(now)
	if ok {
		l.stats = stats
	}
	return ok
}

func (l *latestStats) load() fsm.Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stats
}
