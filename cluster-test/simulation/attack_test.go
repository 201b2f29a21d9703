package simulation

import (
	"math/rand/v2"
	"slices"
	"time"
)

// An attack is one injection of a fault.
type attack struct {
	*cluster
	random *rand.Rand
	// target is a running member, and most often the leader. peer is another member.
	target, peer *machine
	// duration is how long the fault lasts after inject has returned. inject may change it.
	duration time.Duration

	ends  time.Time
	undos []func()
}

// atEnd registers what ends the fault.
func (a *attack) atEnd(undo func()) { a.undos = append(a.undos, undo) }

// undo ends what the attack has done so far.
func (a *attack) undo() {
	for _, undo := range a.undos {
		undo()
	}
	a.undos = nil
}

// aim chooses the target and the peer. It draws the same numbers whoever leads.
func (a *attack) aim() {
	order, atLeader := shuffled(a.random, a.members()), a.random.IntN(3) > 0
	a.target = order[max(0, slices.IndexFunc(order, func(m *machine) bool { return m.running() != nil }))]
	if leader := a.leader(); atLeader && leader != nil {
		a.target = leader
	}
	a.peer = pick(a.random, a.others(a.target)...)
}

// aimAtLeader makes the leader the target, if there is one.
func (a *attack) aimAtLeader() {
	if leader := a.leader(); leader != nil && leader != a.target {
		a.target, a.peer = leader, a.target
		a.note("  the target is the leader, %s, and the peer %s", a.target, a.peer)
	}
}

// sleep waits for a random time.
func (a *attack) sleep(lo, hi time.Duration) { time.Sleep(between(a.random, lo, hi)) }

// observe counts the effect if it can be seen just before the attack ends.
func (a *attack) observe(e effect, seen func() bool) {
	a.undos = slices.Insert(a.undos, 0, func() {
		if seen() {
			a.tally.addEffect(e)
		}
	})
}

// splitFollowers divides the members other than the target. The first part is the least that makes
// a majority with the target.
func (a *attack) splitFollowers() (enough, rest []*machine) {
	followers := shuffled(a.random, a.others(a.target))
	count := len(a.members()) / 2
	return slices.Clip(followers[:count]), followers[count:]
}
