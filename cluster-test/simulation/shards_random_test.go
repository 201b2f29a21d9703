package simulation

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/protocol/sharding"
)

const (
	roundsPerTour = 4
	// maxShardSkew keeps the clocks of any two shards close enough for moves.
	maxShardSkew = 20 * time.Millisecond
)

const (
	slotsMoved      effect = "move finished"
	slotsThawed     effect = "slots thawed"
	preparedDropped effect = "prepared keys dropped"
	moveCancelled   effect = "move cancelled"
	redirected      effect = "MOVED followed"
	watchHeld       effect = "watched transaction run"
	watchFailed     effect = "watched transaction aborted"
)

// TestShardsUnderRandomFaults moves slots among three shards, whose clocks differ, while the nemesis strikes any of them.
// It goes on until every fault between shards has occurred. TestShardsAtEachStep brings about the rarer effects.
func TestShardsUnderRandomFaults(t *testing.T) {
	runSeeds(t, simulateShards, func(total *tally) []string {
		return total.missingOf(shardFaults, []effect{slotsMoved, moveCancelled, redirected, watchHeld, watchFailed})
	})
}

func simulateShards(t *testing.T, seed uint64, total *tally) {
	t.Helper()
	judge(t, seed, total, func(rep *report, random *rand.Rand) [][]workload {
		skew := func() time.Duration { return time.Duration(random.Int64N(int64(2*maxShardSkew))) - maxShardSkew }
		f := newFleet(rep, fork(random), randomSettings(random), skew(), skew(), skew())
		defer f.shutDown()
		// About half of the faults are between shards.
		n := newNemesis(fork(random), slices.Concat(clusterFaults(), slices.Repeat(shardFaults, 4)), f.shards...)
		tour := newTour(f, f.shards[0].machines...)
		for len(tour.played) < roundsPerTour && !rep.failed() {
			tour.play(tour.newWorkloads(), func() {
				defer f.keepMoving(fork(random))()
				n.strike()
			})
		}
		return tour.played
	})
}

// keepMoving has two operators begin and cancel moves, until stop is called. Amid the faults and each other's moves,
// their commands may fail.
func (f *fleet) keepMoving(random *rand.Rand) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var operators sync.WaitGroup
	for range 2 {
		random := fork(random)
		operators.Go(func() {
			for notify.Sleep(ctx, between(random, 5*time.Millisecond, 200*time.Millisecond)) {
				f.moveAtRandom(random)
			}
		})
	}
	return func() {
		cancel()
		f.awaitGroup("an operator's command", &operators)
	}
}

// moveAtRandom begins to move some of a shard's slots, and now and then cancels that.
func (f *fleet) moveAtRandom(random *rand.Rand) {
	order, via := shuffled(random, f.shards), pick(random, f.machines()...)
	from, to := order[0], order[1]
	first := slots.Slot(random.IntN(slots.Count - 1000))
	chosen := slotsOf(shuffled(random, workloadTags)[:1+random.IntN(len(workloadTags))]...)
	chosen.Add(slots.Range{First: first, Last: first + 999})
	moving := chosen.Intersection(f.movable()).Intersection(f.stateOf(from).Owned)
	if moving.IsEmpty() || via.operateShards(beginMove(moving, to)) != nil || random.IntN(5) > 0 {
		return
	}
	time.Sleep(between(random, from.syncTime, 20*from.syncTime))
	_ = via.operateShards(func(ctx context.Context, o *sharding.Operator) error { return o.Cancel(ctx, from.name) })
}
