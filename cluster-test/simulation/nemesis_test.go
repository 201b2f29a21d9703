package simulation

import (
	"math/rand/v2"
	"slices"
	"time"
)

// A fault is one kind of harm.
type fault struct {
	name string
	// inject does the harm, and says through the attack how it ends. It may take virtual time.
	inject func(*attack)
	// first marks a fault that needs a healthy cluster, so only the first of a round can be one.
	first bool
	// possible, unless it is nil, reports whether the cluster has the members that the fault needs.
	possible func(*cluster) bool
}

// clusterFaults are those that need no shards.
func clusterFaults() []fault {
	return slices.Concat(processFaults, networkFaults, diskFaults, clockFaults, operatorFaults, memberFaults)
}

// A nemesis deals faults from shuffled decks, so that a short run meets every kind.
type nemesis struct {
	clusters       []*cluster // one, or all the shards
	random         *rand.Rand
	firsts, others deck
	active         []*attack // in the order in which they end
}

func newNemesis(random *rand.Rand, faults []fault, clusters ...*cluster) *nemesis {
	n := &nemesis{clusters: clusters, random: random}
	for _, f := range faults {
		if f.first {
			n.firsts.all = append(n.firsts.all, f)
		} else {
			n.others.all = append(n.others.all, f)
		}
	}
	return n
}

// A deck deals each of its faults once before it deals any again, as far as they are possible.
type deck struct{ all, left []fault }

func (d *deck) deal(c *cluster, random *rand.Rand) fault {
	for {
		i := slices.IndexFunc(d.left, func(f fault) bool { return f.possible == nil || f.possible(c) })
		if i >= 0 {
			f := d.left[i]
			d.left = slices.Delete(d.left, i, i+1)
			return f
		}
		d.left = shuffled(random, d.all)
	}
}

// strike injects the faults of one round, which overlap at random, and returns when all have ended.
func (n *nemesis) strike() {
	time.Sleep(servingWindow) // so that the first fault finds data
	n.inject(&n.firsts)
	for range 3 + n.random.IntN(5) {
		n.waitUntil(time.Now().Add(between(n.random, 10*time.Millisecond, 600*time.Millisecond)))
		n.inject(&n.others)
	}
	n.waitUntil(n.active[len(n.active)-1].ends)
}

// waitUntil lets time pass, and ends the attacks that are due meanwhile.
func (n *nemesis) waitUntil(t time.Time) {
	for len(n.active) > 0 && !n.active[0].ends.After(t) {
		a := n.active[0]
		n.active = n.active[1:]
		time.Sleep(time.Until(a.ends))
		a.undo()
	}
	time.Sleep(time.Until(t))
}

func (n *nemesis) inject(d *deck) {
	c := pick(n.random, n.clusters...)
	f := d.deal(c, n.random)
	a := &attack{cluster: c, random: fork(n.random), duration: between(n.random, 40*time.Millisecond, time.Second)}
	// A write takes two round trips and a sync. Strike at some point of that.
	if c.overseer != nil && a.random.IntN(3) > 0 {
		c.overseer.awaitStep(pick(a.random, allSteps...), 3*servingWindow) // a step is a write too
	} else {
		c.traffic.awaitWrite()
	}
	time.Sleep(time.Duration(a.random.Int64N(int64(c.syncTime))))
	a.aim()
	inFlight, serving := c.traffic.state()
	c.tally.addFault(f.name, inFlight, serving)
	c.note("%s: target %s, peer %s", f.name, a.target, a.peer)
	f.inject(a)
	a.atEnd(func() { c.note("end of %s", f.name) })
	a.ends = time.Now().Add(a.duration)
	n.active = append(n.active, a)
	slices.SortStableFunc(n.active, func(x, y *attack) int { return x.ends.Compare(y.ends) })
}
