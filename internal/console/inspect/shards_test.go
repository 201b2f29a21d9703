package inspect

import (
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/sharding"
)

func TestConcernsAboutShards(t *testing.T) {
	type shards = []sharding.ShardReport
	for wanted, change := range map[string]func(shards){
		"": func(s shards) { // the members of the node's own shard are left to Cluster
			s[0].Members[0].Healthy, s[0].Move = false, &sharding.MoveReport{To: "s2", Stage: "copying"}
		},
		"critical shard-down:s1":     func(s shards) { s[0].Unreachable = "no answer" },
		"warning shard-down:s2":      func(s shards) { s[1].Unreachable, s[1].Members[0].Healthy = "no answer", false },
		"warning shard-member:s2:n2": func(s shards) { s[1].Members[0].Healthy = false },
		"warning shard-behind:s2":    func(s shards) { s[1].Behind = true },
		"warning move:s1":            func(s shards) { s[0].Move = &sharding.MoveReport{To: "s2", Stage: "copying", Problem: "no answer"} },
		"critical move:s1":           func(s shards) { s[0].Move = &sharding.MoveReport{To: "s2", Stage: "released", Problem: "no answer"} },
		"notice move-cancelled:s1":   func(s shards) { s[0].Cancelled = "an operator cancelled it" },
		"notice shard-removed":       func(s shards) { s[0].Name = "s3" },
	} {
		report := sharding.Report{SeenBy: "s1", Shards: shards{
			{Name: "s1", Slots: slots.All(), Members: []sharding.NodeReport{{Name: "n1", Healthy: true}}},
			{Name: "s2", Members: []sharding.NodeReport{{Name: "n2", Healthy: true}}},
		}}
		change(report.Shards)
		want(t, summarise(shardsOf(report).Attention), wanted)
	}
}

func TestAShardMayHoldExpiriesForAsLongAsTheyDrain(t *testing.T) {
	w := watcher{isShard: true}
	want(t, w.poll(time.Hour, "shard_held_expiries:5"), "")
	want(t, w.poll(heldFor, "shard_held_expiries:4"), "")
	want(t, w.poll(heldFor, "shard_held_expiries:4"), "warning outbox")
	want(t, w.poll(time.Second, "shard_held_expiries:0"), "")
	want(t, w.poll(time.Minute, "shard_held_expiries:5000"), "")
	want(t, w.poll(heldFor, "shard_held_expiries:4990"), "warning outbox") // one outbox drains, beside another that does not
}
