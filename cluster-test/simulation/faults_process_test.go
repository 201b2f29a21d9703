package simulation

import (
	"time"
)

var processFaults = []fault{
	{name: "kill", inject: func(a *attack) { a.crash(kill, a.target) }},
	{name: "kill-and-restart", inject: func(a *attack) {
		kill(a.target)
		a.start(a.target)
	}},
	{name: "power-cut", inject: func(a *attack) { a.crash(cutPower, a.target) }},
	{name: "power-cut-all", inject: func(a *attack) { a.crash(cutPower, a.members()...) }},
	{name: "power-cut-all-mid-sync", inject: func(a *attack) {
		a.holdAppend(a.target)
		a.sleep(time.Millisecond, 50*time.Millisecond)
		a.crash(cutPower, a.members()...)
	}},
	{name: "power-cut-leader-mid-sync", first: true, inject: cutLeadersPowerMidSync},
	{name: "power-cut-after-conflict", first: true, inject: cutPowerAfterConflict},
	{name: "clean-restart", inject: func(a *attack) { a.crash(stop, a.target) }},
}

// crash ends the machines' processes in some way, and starts them again at the end of the attack.
func (a *attack) crash(how func(...*machine), machines ...*machine) {
	how(machines...)
	a.atEnd(func() { a.start(machines...) })
}

// cutLeadersPowerMidSync loses an entry that the leader has sent to just enough followers for a
// majority with its own copy. Then it cuts those followers off, so that the rest replace the entry.
func cutLeadersPowerMidSync(a *attack) {
	a.aimAtLeader()
	informed, uninformed := a.splitFollowers()
	a.partition(uninformed...)
	a.holdAppend(a.target)
	a.sleep(electionTimeout/5, electionTimeout)
	cutPower(a.target)
	a.undo()
	a.partition(informed...)
	a.start(a.target)
	a.sleep(3*electionTimeout, 5*electionTimeout)
}

// cutPowerAfterConflict leaves the leader with an entry that the others replace. It cuts that node's power
// once it has dropped the entry, while its journal's file still has the record.
func cutPowerAfterConflict(a *attack) {
	a.aimAtLeader()
	deposed := a.target.running()
	if deposed == nil {
		return
	}
	select {
	case <-deposed.truncated: // by an earlier conflict
	default:
	}
	a.partition(a.target)
	a.sleep(4*electionTimeout, 6*electionTimeout)
	a.undo()
	select {
	case <-deposed.truncated:
	case <-time.After(10 * electionTimeout):
	}
	time.Sleep(pick(a.random, a.syncTime/2, a.syncTime/2, 2*a.syncTime)) // in the next append, or after it
	a.crash(cutPower, a.target)
}
