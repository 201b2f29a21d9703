package simulation

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/protocol/sharding"
)

var (
	twoShards   = make([]time.Duration, 2)
	threeShards = make([]time.Duration, 3)
)

// playOnShards plays a scenario on a shard for each skew. It returns the workloads that are to be checked, by round.
func playOnShards(t *testing.T, skews []time.Duration, scenario func(*fleet) [][]workload) {
	t.Helper()
	judge(t, cmp.Or(*onlySeed, 1), newTally(), func(rep *report, random *rand.Rand) [][]workload {
		f := newFleet(rep, random, scripted, skews...)
		defer f.shutDown()
		if rep.failed() {
			return nil
		}
		return scenario(f)
	})
}

// At each step, a follower of each side takes a snapshot and restarts from it.
func TestShardsRestartFromSnapshotsWithinAMove(t *testing.T) {
	playOnShards(t, twoShards, func(f *fleet) [][]workload {
		tour, m := newTour(f, f.shards[0].machines[:2]...), move{f.movable(), f.shards[0], f.shards[1]}
		for _, at := range allSteps {
			workloads := []workload{newBigKey(f, bigKeyTag, 200), newFeed(f, at.name)}
			tour.play(workloads, func() {
				time.Sleep(servingWindow)
				if f.beginMoveUntil(m, at) {
					f.restartFollowersFromSnapshots()
				}
				f.awaitOwner(m.slots, m.to)
			})
			m = m.back()
		}
		return tour.played
	})
}

// restartFollowersFromSnapshots holds up the move meanwhile, so that the snapshots are of its present step.
func (f *fleet) restartFollowersFromSnapshots() {
	a := &attack{cluster: f.shards[0], random: f.random}
	a.withNeighbours(func(own, other *machine) { a.atEnd(a.network.Partition(own.name, other.name)) })
	defer a.undo()
	time.Sleep(10 * a.syncTime)
	for _, c := range f.shards {
		c.restartFromSnapshot(pick(f.random, c.others(c.leader())...))
	}
}

func (c *cluster) restartFromSnapshot(m *machine) {
	if err := m.running().serving().Snapshot(); err != nil {
		c.violate(progress, "a snapshot of %s: %v", m, err)
	}
	cutPower(m)
	c.start(m)
}

// With so many keys a sweep takes several entries, between which the keys of a slot are in two tables. A leader restarts
// from a snapshot of that, first at the source and then at the target.
func TestShardsServeAndRestartWithinASweep(t *testing.T) {
	playOnShards(t, twoShards, func(f *fleet) [][]workload {
		tour, m := newTour(f, f.shards[0].machines...), move{f.movable(), f.shards[0], f.shards[1]}
		const ballast = 12_000
		f.must(strings.Fields("MSET" + simcluster.Numbered(ballast, " {ballast}%d v"))...)
		f.must("SET", m.from.home(), "v") // a shard with no other key would take the whole table in one step
		tour.play(tour.newWorkloads(), func() {
			time.Sleep(servingWindow)
			f.restartWithinSweep(m, stepBegin, m.from)
			f.restartWithinSweep(m.back(), stepTake, m.from)
			if found := f.must(strings.Fields("EXISTS" + simcluster.Numbered(ballast, " {ballast}%d"))...).Int; found != ballast {
				f.violate(legalHistory, "%d of %d keys are left", found, ballast)
			}
		})
		return tour.played
	})
}

// restartWithinSweep makes a move, and restarts the leader of a shard soon after the step at which that begins to sweep.
func (f *fleet) restartWithinSweep(m move, at step, sweeper *cluster) {
	if !f.beginMoveUntil(m, at) {
		return
	}
	time.Sleep(2 * sweeper.syncTime)
	if !f.stateOf(sweeper).Sweeping {
		f.violate(everyStep, "the sweep after %s is over too soon", at.name)
	}
	sweeper.restartFromSnapshot(sweeper.leader())
	f.awaitOwner(m.slots, m.to)
	f.heal()
	f.awaitRest()
}

// The key takes several batches. Amid them a follower of the target is erased, and so is sent a snapshot.
func TestShardsMoveABigKeyThatIsWrittenThroughout(t *testing.T) {
	playOnShards(t, twoShards, func(f *fleet) [][]workload {
		tour, m := newTour(f, f.shards[0].machines...), move{f.movable(), f.shards[0], f.shards[1]}
		tour.play([]workload{newBigKey(f, bigKeyTag, 20_000)}, func() {
			if !f.beginMoveUntil(m, stepLoad) {
				return
			}
			a := &attack{cluster: m.to, random: f.random}
			follower := pick(f.random, a.others(a.leader())...)
			a.erase(follower)
			a.start(follower)
			f.awaitOwner(m.slots, m.to)
			f.heal()
			f.awaitRest()
			f.strikeMove(m.back(), stepLoad, source, blows[0])
		})
		return tour.played
	})
}

func TestShardsSendBlockedClientsAfterTheirSlot(t *testing.T) {
	playOnShards(t, twoShards, func(f *fleet) [][]workload {
		f.must("XADD", queueTag+"stream", "1-1", "n", "1")
		f.must("LEASE", "ACQUIRE", queueTag+"lease", "holder", "60000")
		waits := []struct{ blocked, wakes string }{
			{"BLPOP {queue}list 0", "RPUSH {queue}list job"},
			{"XREAD BLOCK 0 STREAMS {queue}stream 1-1", "XADD {queue}stream 2-1 n 2"},
			{"LEASE ACQUIRE {queue}lease waiter 1000 BLOCK 0", "LEASE RELEASE {queue}lease holder"},
		}
		source := f.shards[0]
		for seat, w := range waits {
			source.operators.Go(func() {
				c := f.client(source.machines[seat])
				c.connect()
				a := c.block(strings.Fields(w.blocked)...)
				if a.outcome != history.Done || a.reply.IsError() || a.reply.Int == 0 && len(a.reply.Items) == 0 {
					f.violate(legalHistory, "%s is %s: %s", w.blocked, a.outcome, resptest.Format(a.reply))
				}
			})
		}
		time.Sleep(servingWindow)
		f.mustMove(f.movable(), f.shards[1])
		for _, w := range waits {
			f.must(strings.Fields(w.wakes)...)
		}
		f.awaitGroup("the blocked clients", &source.operators)
		return nil
	})
}

func TestShardsFailAWatchWhoseKeyChangedElsewhere(t *testing.T) {
	playOnShards(t, twoShards, func(f *fleet) [][]workload {
		for _, change := range [][]string{{"SET", watchTag, "1"}, {"SET", watchTag, "2"}, {"DEL", watchTag}} {
			c := f.client(f.shards[0].machines[1])
			if _, err := c.read("WATCH", watchTag); err != nil {
				f.violate(progress, "%v", err)
				break
			}
			f.mustMove(f.movable(), f.shards[1])
			f.must(change...)
			f.mustMove(f.movable(), f.shards[0])
			exec := command.Transaction(mustParseAll([][]string{{"SET", watchTag, "lost update"}}))
			if a := c.exchangeHere([]command.Call{exec}, c.do)[0]; a.reply.Kind != reply.KindNullArray {
				f.violate(legalHistory, "after %q, EXEC got %s", change, resptest.Format(a.reply))
			}
		}
		return nil
	})
}

func TestShardsGiveUpAMoveThatAlwaysOverrunsItsFreeze(t *testing.T) {
	playOnShards(t, []time.Duration{0, 0}, func(f *fleet) [][]workload {
		from, to := f.shards[0], f.shards[1]
		if err := from.leader().operateShards(func(_ context.Context, o *sharding.Operator) error { return o.HoldBefore("prepare") }); err != nil {
			f.violate(progress, "%v", err)
		}
		f.mustOperate(from, beginMove(f.movable(), to))
		time.Sleep(30 * time.Second)
		f.awaitRest()
		if why := f.stateOf(from).Cancelled; !strings.Contains(why, "times in a row") || !strings.Contains(why, time.Now().UTC().Format(time.DateOnly)) {
			f.violate(progress, "the move ended with %q", why)
		}
		return nil
	})
}
