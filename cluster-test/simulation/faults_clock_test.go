package simulation

import (
	"slices"
	"time"
)

const year = 365 * 24 * time.Hour

// Tenure promises to survive one wrong clock. Each of these comes first, so a round has at most one.
var clockFaults = []fault{
	{name: "clock-ahead", first: true, inject: func(a *attack) { a.skew(between(a.random, 100*time.Millisecond, year)) }},
	{name: "clock-behind", first: true, inject: func(a *attack) { a.skew(-between(a.random, 100*time.Millisecond, year)) }},
	{name: "slow-leader-isolated", first: true, inject: isolateSlowLeader},
}

// skew sets the target's wall clock wrong, through restarts too, for long enough to meet other faults.
func (a *attack) skew(by time.Duration) {
	a.note("  by %v", by)
	a.setSkew(a.target, by)
	a.observe(strayClockNoticed, func() bool { return slices.Contains(a.peer.status().StrayClocks, a.target.name) })
	a.atEnd(func() { a.setSkew(a.target, 0) })
	a.duration += time.Second
}

// isolateSlowLeader makes a node lead on after its successor has been elected, as one does that was
// paused or whose monotonic clock runs slow. A bubble has one clock, so a longer timeout stands in for that.
func isolateSlowLeader(a *attack) {
	slow, cfg := a.target, a.config(a.target)
	cfg.ElectionTimeout *= 8
	stop(slow)
	a.startWith(slow, slow.disk, cfg)
	a.await(progress, a.checkHealth)
	a.await(progress, func() error { return a.handOver(slow, slow.name) })
	a.partition(slow)
	a.sleep(4*electionTimeout, 8*electionTimeout)
	a.crash(kill, slow)
}
