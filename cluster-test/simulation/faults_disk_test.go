package simulation

import (
	"time"

	"github.com/tenuredb/tenure/internal/simdisk"
)

// stallLimit is how long an append may take before a leader falls silent.
const stallLimit = 3 * time.Second

var diskFaults = []fault{
	{name: "slow-disk", inject: func(a *attack) { a.slowDown(a.target.disk) }},
	{name: "slow-append", inject: func(a *attack) { a.holdAppend(a.target) }},
	{name: "slow-append-past-timeout", first: true, inject: func(a *attack) {
		// The writes in the entry are answered UNCERTAIN, and then land after all.
		a.aimAtLeader()
		a.holdAppend(a.target)
		time.Sleep(a.requestTimeout)
		a.sleep(10*time.Millisecond, electionTimeout)
		a.undo()
	}},
	{name: "slow-append-and-isolate", inject: func(a *attack) {
		// The hold outlasts the partition, so the target hears of a new term with its entry unsynced.
		hold := a.target.disk.HoldNextAppend()
		a.awaitHold(hold, servingWindow)
		a.partition(a.target)
		a.sleep(2*electionTimeout, 5*electionTimeout)
		a.undo()
		a.atEnd(hold.Release)
	}},
	{name: "stalled-disk", inject: func(a *attack) {
		a.atEnd(a.target.disk.Stall())
		a.duration += pick(a.random, 0, 0, stallLimit)
	}},
	{name: "low-disk", inject: func(a *attack) {
		a.fill(minFreeDisk / 2)
		a.observe(lowDiskNoticed, func() bool { return a.target.status().LowDisk })
	}},
	{name: "full-disk", inject: func(a *attack) {
		a.fill(a.random.Int64N(1000))
		a.atEnd(func() { a.start(a.target) })
	}},
}

func (a *attack) slowDown(disk *simdisk.Disk) {
	disk.SetSyncTime(between(a.random, 10*time.Millisecond, 200*time.Millisecond))
	a.atEnd(func() { disk.SetSyncTime(a.syncTime) })
}

// holdAppend keeps the machine's next append from being synced, and waits a while for one to come.
func (a *attack) holdAppend(m *machine) {
	hold := m.disk.HoldNextAppend()
	a.atEnd(hold.Release)
	a.awaitHold(hold, servingWindow)
}

func (c *cluster) awaitHold(hold *simdisk.Hold, limit time.Duration) {
	select {
	case <-hold.Reached():
		c.note("  entry %d is held", hold.Index())
	case <-time.After(limit):
	}
}

// fill leaves the target so many free bytes.
func (a *attack) fill(free int64) {
	disk := a.target.disk
	disk.SetFree(free)
	a.atEnd(func() { disk.SetFree(simdisk.DefaultFree) })
}
