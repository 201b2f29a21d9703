package followtest

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// NewShards starts the shards s1, s2 and so on, of one node each, with equal ranges of slots in that order.
func NewShards(t *testing.T, count int) (shards []*Cluster) {
	t.Helper()
	for i := range count {
		c := NewCluster(t, fmt.Sprint("s", i+1), 1)
		shards = append(shards, c)
		described := shard.Shard{Name: c.ID, Group: c.ID, Revision: 1, Members: []shard.Member{{ID: "n1", Addr: c.Options().Addr, Leads: true}}}
		if i == 0 {
			c.step(t, &shard.Init{Cluster: "test", Self: described})
		} else {
			shards[0].step(t, &shard.Enlist{Shard: described})
		}
	}
	for i := 1; i < count; i++ {
		adoption := shards[0].driver.Machine.Adoption()
		adoption.To = shard.ID(i + 1)
		shards[i].step(t, &adoption)
		moveEmptySlots(t, shards[0], shards[i], slots.Range{First: slots.Slot(i * slots.Count / count), Last: slots.Slot((i+1)*slots.Count/count - 1)})
	}
	report := sharding.Report{Cluster: "test"}
	for _, c := range shards {
		members := []sharding.NodeReport{{Addr: c.Options().Addr, Leads: true}}
		report.Shards = append(report.Shards, sharding.ShardReport{Name: c.ID, Slots: c.driver.Machine.Shard().Owned, Members: members})
	}
	for _, c := range shards {
		report.SeenBy = c.ID
		text, _ := json.Marshal(report)
		c.mu.Lock()
		c.shardList = reply.Bulk(string(text))
		c.mu.Unlock()
	}
	return shards
}

func moveEmptySlots(t *testing.T, source, target *Cluster, moving slots.Range) {
	t.Helper()
	source.step(t, &shard.Begin{Number: source.driver.Machine.Shard().Attempts + 1, To: target.driver.Machine.Shard().Self, Slots: slots.SetOf(moving)})
	source.sweep(t)
	out := source.driver.Machine.Shard().Outgoing
	attempt := shard.Attempt{From: shard.First, Number: out.Attempt}
	target.step(t, &shard.Open{Attempt: attempt, Slots: out.Slots, Epoch: out.Epoch})
	source.step(t, &shard.Freeze{Attempt: out.Attempt})
	target.step(t, &shard.Prepare{Attempt: attempt})
	source.step(t, &shard.Release{Attempt: out.Attempt})
	target.step(t, &shard.Take{Attempt: attempt, Slot: moving.First, Epoch: out.Epoch})
	source.step(t, &shard.Finish{Attempt: out.Attempt})
	target.sweep(t)
}

func (c *Cluster) sweep(t *testing.T) {
	t.Helper()
	for c.driver.Machine.Shard().Sweeping {
		c.step(t, &shard.Sweep{})
	}
}

func (c *Cluster) step(t *testing.T, step shard.Step) {
	t.Helper()
	if value := c.driver.Run(command.ShardStep(shard.Encode(step))); value.IsError() {
		t.Fatalf("%T on %s: %s", step, c.ID, value.Text)
	}
}
