package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
)

// scripted are the settings of the scenarios with shards. The timeout is too long to be what ends a freeze.
var scripted = settings{requestTimeout: 2 * maxFreeze, syncTime: time.Millisecond}

const maxFreeze = shard.MaxFreeze * time.Millisecond

// A blow is a fault that is aimed at one side of a move. The attack's target is that shard's leader.
type blow struct {
	name   string
	inject func(*attack)
	// fatal is set if the shard cannot go on, and so neither can the move.
	fatal bool
}

var blows = []blow{
	{name: "leader loses power", inject: func(a *attack) { a.crash(cutPower, a.target) }},
	{name: "leader is isolated", inject: func(a *attack) { a.isolateFromAll(a.target) }},
	{name: "leader reaches only the other shard", inject: func(a *attack) { a.partition(a.target) }},
	{name: "shard loses power", fatal: true, inject: func(a *attack) { a.crash(cutPower, a.members()...) }},
}

// A side is the source or the target of a move.
type side string

const (
	source side = "source"
	target side = "target"
)

// A move is one that a scenario makes.
type move struct {
	slots    slots.Set
	from, to *cluster
}

func (m move) back() move { return move{m.slots, m.to, m.from} }

// TestShardsAtEachStep deals each blow to each side of a move, at each step of it. The slots go back and forth between two
// shards under all workloads, and one shard's clocks are 30 ms ahead. Its -seed moves the moment within the step.
// With -short it deals only the first blow, because the race detector makes each ten times slower.
func TestShardsAtEachStep(t *testing.T) {
	dealt := blows
	if testing.Short() {
		dealt = blows[:1]
	}
	for _, victim := range []side{source, target} {
		total, began, cpuBefore := newTally(), time.Now(), cpuTime(t)
		for _, b := range dealt {
			t.Run(fmt.Sprintf("the %s's %s", victim, b.name), func(t *testing.T) {
				judge(t, cmp.Or(*onlySeed, 1), total, func(rep *report, random *rand.Rand) [][]workload {
					return strikeAtEachStep(rep, random, victim, b)
				})
			})
		}
		t.Logf("against the %s, %s", victim, total.summary(time.Since(began), cpuTime(t)-cpuBefore))
	}
}

func strikeAtEachStep(rep *report, random *rand.Rand, victim side, b blow) [][]workload {
	// Shard b is the source in the move that is struck at Release. As its clocks are ahead, the Take has to wait, and
	// so cannot slip through just before the blow.
	f := newFleet(rep, random, scripted, 0, 30*time.Millisecond)
	defer f.shutDown()
	tour := newTour(f, f.shards[0].machines[:2]...)
	m := move{f.movable(), f.shards[0], f.shards[1]}
	for _, at := range allSteps {
		if rep.failed() {
			break
		}
		tour.play(tour.newWorkloads(), func() { f.strikeMove(m, at, victim, b) })
		m = m.back()
	}
	return tour.played
}

// strikeMove makes a move, and deals the blow at a step of it. The move must finish with no further command.
func (f *fleet) strikeMove(m move, at step, victim side, b blow) {
	time.Sleep(servingWindow) // so that the move finds data
	a := &attack{cluster: map[side]*cluster{source: m.from, target: m.to}[victim], random: fork(f.random)}
	f.takeLongestFreeze(m.from)
	if !f.beginMoveUntil(m, at) {
		return
	}
	a.target = a.leader()
	inFlight, serving := f.traffic.state()
	f.tally.addFault(fmt.Sprintf("the %s's %s", victim, b.name), inFlight, serving)
	f.note("at %s, the %s's %s: %s", at.name, victim, b.name, a.target)
	b.inject(a)
	if b.fatal {
		f.outlast(m, a.cluster)
	} else {
		f.awaitOwner(m.slots, m.to)
	}
	if frozen := f.takeLongestFreeze(m.from); victim == target && frozen > maxFreeze {
		f.violate(briefFreeze, "they were frozen for %v", frozen)
	}
	a.undo()
	f.awaitOwner(m.slots, m.to)
}

// beginMoveUntil begins a move, and returns once it has taken a step. That is too soon for any log to have the next.
func (f *fleet) beginMoveUntil(m move, at step) (reached bool) {
	sprung, via := f.setTrap(at), pick(f.random, m.from.members()...)
	m.from.operators.Go(func() { _ = via.operateShards(beginMove(m.slots, m.to)) }) // a fault may take its answer
	select {
	case <-sprung:
		time.Sleep(time.Duration(f.random.Int64N(int64(m.from.syncTime))))
		return true
	case <-time.After(patience):
		f.violate(everyStep, "there was no %s: %s", at.name, f.describeMoves())
		return false
	}
}

// outlast is called when one side of a move has died. The other must go on serving its home. If it owns the slots
// of the move, it must soon serve those too.
func (f *fleet) outlast(m move, dead *cluster) {
	alive := m.from
	if dead == m.from {
		alive = m.to
	}
	f.expectServed(alive, alive.home())
	time.Sleep(10 * alive.syncTime) // for any step that was under way
	if s := f.stateOf(alive); s.IsFrozen() || s.IsPrepared() {
		time.Sleep(2 * maxFreeze) // a source must give up within that, and a target must not
	}
	if s := f.stateOf(alive); s.Owned.HasKey(registersTag) && !s.IsFrozen() {
		f.expectServed(alive, registersTag)
	}
}

// expectServed requires that a shard takes a write in the slot of a tag, on each of its members.
func (f *fleet) expectServed(c *cluster, tag string) {
	for _, reader := range c.readers() {
		if _, err := reader.read("INCR", tag+"served"); err != nil {
			f.violate(ownSlotsOnly, "%v", err)
		}
	}
}
