package simulation

import (
	"slices"
	"time"
)

// A cluster has as many members as founders, or one more.
var memberFaults = []fault{
	{name: "join", first: true, possible: func(c *cluster) bool { return !c.hasAllMachines() }, inject: join},
	{name: "remove", possible: (*cluster).hasAllMachines, inject: func(a *attack) {
		m := pick(a.random, a.members()...) // not by who leads, so that the seed decides which faults are possible later
		a.note("  %s is to leave", m)
		m.role = leaving
		a.operators.Go(func() { _ = remove(a.target, m) })
	}},
	{name: "new-address", first: true, inject: func(a *attack) {
		kill(a.target)
		a.target.port++
		a.start(a.target)
	}},
	{name: "erase", first: true, inject: func(a *attack) {
		a.erase(a.target)
		a.slowDown(a.target.disk) // so that catching up takes a while
		a.start(a.target)
	}},
	{name: "erase-holder", first: true, inject: eraseHolder},
	{name: "erase-founders", first: true, possible: func(c *cluster) bool { return c.spare().role == member }, inject: startFoundersEmpty},
}

func (c *cluster) hasAllMachines() bool {
	return !slices.ContainsFunc(c.machines, func(m *machine) bool { return m.role != member })
}

// spare returns the machine that is no founder.
func (c *cluster) spare() *machine { return c.machines[len(c.founders)] }

func (a *attack) erase(m *machine) {
	a.note("  %s is erased", m)
	pick(a.random, kill, cutPower)(m)
	m.disk = a.newDisk(m)
}

// join adds the machine that is outside, perhaps under a name that the others' flags have.
func join(a *attack) {
	m := a.machines[slices.IndexFunc(a.machines, func(m *machine) bool { return m.role == outside })]
	a.erase(m)
	m.role, m.joins = member, true
	a.start(m)
}

// eraseHolder commits writes on a bare majority, erases one of that majority, and cuts off the rest
// of it. If the erased node voted, it would elect a leader that lacks those writes.
func eraseHolder(a *attack) {
	a.aimAtLeader()
	holders, behind := a.splitFollowers()
	a.partition(behind...)
	a.sleep(electionTimeout, 3*electionTimeout)
	erased := holders[0]
	a.erase(erased)
	a.undo()
	a.partition(append(holders[1:], a.target)...)
	a.start(erased)
	a.sleep(3*electionTimeout, 5*electionTimeout)
}

// startFoundersEmpty starts the founders as if their disks were not mounted. That invites them to
// found a second cluster, while the spare machine remembers the first.
func startFoundersEmpty(a *attack) {
	pick(a.random, kill, cutPower)(a.founders...)
	for _, m := range shuffled(a.random, a.founders) {
		cfg := a.config(m)
		cfg.Join, cfg.Peers = nil, a.peers()
		a.startWith(m, a.newDisk(m), cfg)
	}
	time.Sleep(foundingDelay)
	a.sleep(2*electionTimeout, 4*electionTimeout)
	kill(a.founders...)
	a.start(a.members()...)
}
