package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/shard"
)

const maxClockOffset = shard.MaxClockOffset * time.Millisecond

func TestShardsWithCloseClocksBringNothingBack(t *testing.T) {
	playOnShards(t, []time.Duration{maxClockOffset - 5*time.Millisecond, 0}, func(f *fleet) [][]workload {
		m := move{f.movable(), f.shards[0], f.shards[1]}
		for _, m := range []move{m, m.back()} {
			f.moveWhileKeysExpire(m)
		}
		return nil
	})
}

// moveWhileKeysExpire has a key expire in each millisecond of a move, and counts those that are left.
func (f *fleet) moveWhileKeysExpire(m move) {
	const keys = 400
	// The keys must still be there for the target to take them for alive.
	for _, c := range f.shards {
		c.leader().running().serving().SetActiveExpire(false)
	}
	var sets [][]string
	count := []string{"EXISTS"}
	for i := range keys {
		key := fmt.Sprint(registersTag, i)
		sets, count = append(sets, []string{"SET", key, "v", "PX", fmt.Sprint(1 + i)}), append(count, key)
	}
	c := f.client(m.from.machines[0])
	c.connect()
	c.pipeline(sets...)
	time.Sleep(2 * maxClockOffset)
	f.mustOperate(m.from, beginMove(m.slots, m.to))

	var atTarget int64
	for left := int64(keys); left > 0 && !f.failed(); time.Sleep(time.Millisecond) {
		now, err := c.read(count...)
		if err != nil {
			f.violate(progress, "%v", err)
		}
		if now.Int > left {
			f.violate(legalHistory, "%s has %d keys, after only %d were left", c.process.name, now.Int, left)
		}
		left = now.Int
		if c.node.Shard().Self == f.stateOf(m.to).Self {
			atTarget = max(atTarget, left)
		}
	}
	if atTarget == 0 {
		f.violate(progress, "all keys had expired before shard %s served them", m.to.name)
	}
	f.awaitRest()
}

func TestShardsWithFarClocksMoveNothingUntilTheyAgree(t *testing.T) {
	for _, skew := range []time.Duration{maxClockOffset + 10*time.Millisecond, -maxClockOffset - 10*time.Millisecond, time.Minute} {
		t.Run(skew.String(), func(t *testing.T) {
			playOnShards(t, []time.Duration{0, 0}, func(f *fleet) [][]workload {
				m := move{f.movable(), f.shards[0], f.shards[1]}
				f.setClocks(m.to, skew)
				f.expectRefusal(m)
				f.setClocks(m.from, skew)
				f.mustMove(m.slots, m.to)
				return nil
			})
		})
	}
}

func TestShardsWithClosingClocksMoveOnceTheyAreClose(t *testing.T) {
	playOnShards(t, []time.Duration{0, 0}, func(f *fleet) [][]workload {
		m := move{f.movable(), f.shards[0], f.shards[1]}
		f.setClocks(m.to, -3*maxClockOffset)
		m.to.setWallClocks(0)
		f.mustMove(m.slots, m.to)
		return nil
	})
}

// setWallClocks sets all the clocks of a shard wrong. Its time follows them slowly.
func (c *cluster) setWallClocks(skew time.Duration) {
	c.skew = skew
	for _, m := range c.machines {
		c.setSkew(m, 0)
	}
}

// setClocks is setWallClocks, and waits until the shard's time has followed.
func (f *fleet) setClocks(c *cluster, skew time.Duration) {
	c.setWallClocks(skew)
	f.await(progress, func() error {
		now, sure := c.leader().running().serving().Now()
		if off := time.Until(time.UnixMilli(now)); !sure || (off-skew).Abs() > 2*time.Millisecond {
			return fmt.Errorf("the time of shard %s is off by %v, and not by %v", c.name, off, skew)
		}
		return nil
	})
}

// expectRefusal begins a move, which must end with a reason before it freezes anything.
func (f *fleet) expectRefusal(m move) {
	frozen := f.setTrap(stepFreeze)
	err := m.from.leader().operateShards(beginMove(m.slots, m.to))
	time.Sleep(servingWindow)
	f.awaitRest()
	select {
	case <-frozen:
		f.violate(agreedClocks, "the clocks are off by %v and %v", m.from.skew, m.to.skew)
	default:
	}
	if err == nil && f.stateOf(m.from).Cancelled == "" {
		f.violate(agreedClocks, "the operator was given no reason: %s", f.describeMoves())
	}
}
