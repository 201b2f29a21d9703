package simulation

import (
	"time"
)

var processFaults = []fault{
	{name: "kill", inject: func(a *attack) { a.crash(kill, a.target) }},
	{name: "power-cut", inject: func(a *attack) { a.crash(cutPower, a.target) }},
	{name: "power-cut-all", inject: func(a *attack) { a.crash(cutPower, a.members()...) }},
	{name: "power-cut-all-mid-sync", inject: func(a *attack) {
		a.holdAppend(a.target)
		a.sleep(time.Millisecond, 50*time.Millisecond)
		a.crash(cutPower, a.members()...)
	}},
	{name: "power-cut-leader-mid-sync", first: true, inject: cutLeadersPowerMidSync},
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
