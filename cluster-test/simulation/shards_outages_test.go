package simulation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
	"github.com/tenuredb/tenure/internal/simnet"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// The first shard keeps the list of shards, and here also the feed. The others need it for neither data nor moves.
func TestShardsGoOnWhileTheFirstIsDown(t *testing.T) {
	playOnShards(t, threeShards, func(f *fleet) [][]workload {
		first, m := f.shards[0], move{f.movable().Without(slotsOf(feedTag)), f.shards[1], f.shards[2]}
		f.mustMove(m.slots, m.from)
		tour := newTour(f, first.machines[:2]...)
		tour.play([]workload{newFeed(f, "")}, func() {
			time.Sleep(servingWindow)
			cutPower(first.members()...)
			for _, m := range []move{m, m.back()} {
				f.expectServed(m.from, m.from.home())
				f.mustMove(m.slots, m.to)
				f.expectServed(m.to, registersTag)
			}
		})
		return tour.played
	})
}

func TestShardsCatchUpWithUsersAndPolicies(t *testing.T) {
	playOnShards(t, threeShards, func(f *fleet) [][]workload {
		via, down := f.shards[1], f.shards[2]
		cutPower(down.members()...)
		for _, change := range []string{"ACL SETUSER ada on nopass ~* +get", "EXPIRY POLICY SET idle: IDLE 60000"} {
			if _, err := via.readers()[0].read(strings.Fields(change)...); err == nil {
				f.violate(legalHistory, "%s was acknowledged, although shard %s is down", change, down.name)
			}
		}
		// The first shard must remember across an election that the other is behind.
		cutPower(f.shards[0].leader())
		f.heal()
		for _, c := range f.shards {
			for _, reader := range c.readers() {
				f.await(progress, func() error { return checkUserAndPolicy(reader, "ada", "idle:") })
			}
		}
		return nil
	})
}

func checkUserAndPolicy(c *client, user, prefix string) error {
	policies, err := c.read("EXPIRY", "POLICY", "LIST")
	switch {
	case err != nil:
		return err
	case !strings.Contains(resptest.Format(policies), prefix):
		return fmt.Errorf("%s has the policies %s", c.machine, resptest.Format(policies))
	case c.node.Users().Named(user) == nil:
		return fmt.Errorf("%s has no user %s", c.machine, user)
	}
	return nil
}

func TestShardsAreRemovedOnlyWithEmptyOutboxes(t *testing.T) {
	playOnShards(t, threeShards, func(f *fleet) [][]workload {
		first, feeds, leaver := f.shards[0], f.shards[1], f.shards[2]
		remove := func(ctx context.Context, o *sharding.Operator) error { return o.Remove(ctx, leaver.name, false) }
		f.must("EXPIRY", "POLICY", "SET", fedPrefix, "FEED", feedTag)
		f.mustMove(slotsOf(feedTag), feeds)
		cutPower(feeds.members()...)
		f.must("SET", fedPrefix+leaver.home(), "v", "PX", "1")
		time.Sleep(servingWindow)
		f.mustMove(slotsOf(leaver.home()), first)
		if first.leader().operateShards(remove) == nil {
			f.violate(legalHistory, "shard %s was removed with an expiry in its outbox", leaver.name)
		}
		f.heal()
		f.await(progress, func() error { return first.leader().operateShards(remove) })
		f.expectEntries(1)
		return nil
	})
}

func TestShardsThatWereRemovedWhileDownFindThatOut(t *testing.T) {
	playOnShards(t, twoShards, func(f *fleet) [][]workload {
		first, leaver := f.shards[0], f.shards[1]
		f.mustMove(slotsOf(leaver.home()), first)
		cutPower(leaver.members()...)
		f.mustOperate(first, func(ctx context.Context, o *sharding.Operator) error { return o.Remove(ctx, leaver.name, true) })
		leaver.start(leaver.members()...)
		for _, m := range leaver.members() {
			f.await(progress, func() error {
				if s := m.status(); s.Ready || !strings.Contains(s.Waiting, "shard has been removed") {
					return fmt.Errorf("%s waits for %q", m, s.Waiting)
				}
				return nil
			})
		}
		return nil
	})
}

func TestShardsMoveNoKeysOntoALowDisk(t *testing.T) {
	playOnShards(t, twoShards, func(f *fleet) [][]workload {
		from, to, moving := f.shards[0], f.shards[1], slotsOf(registersTag)
		f.must("SET", registersTag, "v")
		for _, m := range to.members() {
			m.disk.SetFree(minFreeDisk / 2)
			f.await(progress, func() error {
				if !m.status().LowDisk {
					return fmt.Errorf("%s has not noticed its low disk", m)
				}
				return nil
			})
		}
		f.mustOperate(from, beginMove(moving, to))
		f.await(progress, func() error { return from.leader().operateShards(checkHeldUpByADisk) })
		for _, m := range to.members() {
			if staged := m.running().serving().Stats().MovingKeys; staged > 0 {
				f.violate(legalHistory, "%s has taken %d keys", m, staged)
			}
		}
		f.expectServed(from, registersTag)

		f.heal()
		f.awaitOwner(moving, to)
		return nil
	})
}

func checkHeldUpByADisk(_ context.Context, o *sharding.Operator) error {
	if problem := o.MoveProblem(); !strings.Contains(problem, "disk is nearly full") {
		return fmt.Errorf("the move has the problem %q", problem)
	}
	return nil
}

// CLUSTERDOWN promises that nothing was changed, so a step whose answer is lost must give UNCERTAIN.
func TestShardsSayWhenAnOperatorsStepMayHaveBeenTaken(t *testing.T) {
	playOnShards(t, twoShards, func(f *fleet) [][]workload {
		via, other := f.shards[0], f.shards[1]
		a := &attack{cluster: other}
		a.withNeighbours(func(own, caller *machine) { a.impair(own, caller, simnet.Fault{CutReplies: true}) })
		err := via.leader().operateShards(func(ctx context.Context, o *sharding.Operator) error { return o.Pause(ctx, "token", time.Second) })
		if reply.CodeOf(err) != reply.Uncertain {
			f.violate(legalHistory, "the reply is %v", err)
		}
		if f.stateOf(other).PausedBy != "token" {
			f.violate(progress, "the step has not reached shard %s", other.name)
		}
		a.undo()
		return nil
	})
}

// The feed takes an expiry, but its sender does not hear so. It delivers it again once the feed has moved, be that
// to a third shard or to the sender itself.
func TestShardsDeliverOnceToAFeedThatMoves(t *testing.T) {
	playOnShards(t, threeShards, func(f *fleet) [][]workload {
		sender, owner := f.shards[0], f.shards[1]
		f.must("EXPIRY", "POLICY", "SET", fedPrefix, "FEED", feedTag)
		for i, next := range []*cluster{f.shards[2], sender} {
			f.mustMove(slotsOf(feedTag), owner)
			a := &attack{cluster: owner}
			a.withNeighbours(func(own, other *machine) {
				a.impair(own, other, simnet.Fault{CutReplies: slices.Contains(sender.machines, other)})
			})
			f.must("SET", fedPrefix+sender.home(), "v", "PX", "1")
			time.Sleep(servingWindow)
			f.expectEntries(i + 1)
			f.mustOperate(owner, beginMove(slotsOf(feedTag), next))
			f.awaitOwner(slotsOf(feedTag), next)
			time.Sleep(2 * sender.requestTimeout) // for the sender to give up on the answer
			a.undo()
			f.await(progress, func() error { return sender.leader().operateShards(checkOutboxesEmpty) })
			f.expectEntries(i + 1)
		}
		return nil
	})
}

func (f *fleet) expectEntries(want int) {
	if entries := f.must("XLEN", feedTag).Int; entries != int64(want) {
		f.violate(legalHistory, "the feed has %d entries, and not %d", entries, want)
	}
}
