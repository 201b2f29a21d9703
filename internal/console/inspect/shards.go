package inspect

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/reshard"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// Shards describes all the shards, of which the node's must be one. Unlike [Cluster] it needs a leader,
// and each time waits a few seconds for a shard that is down.
func Shards(ctx context.Context, conn *redis.Conn, _ ShardsQuery) (ShardsResult, error) {
	r := newReader(ctx, conn)
	list, ok := r.ask(part{"shards", "the other shards"}, "shard|list")
	if !ok {
		return ShardsResult{Denied: r.denied}, r.err
	}
	var report sharding.Report
	if err := json.Unmarshal([]byte(list.text()), &report); err != nil {
		return ShardsResult{}, fmt.Errorf("reading SHARD LIST: %w", err)
	}
	return shardsOf(report), nil
}

func shardsOf(report sharding.Report) (result ShardsResult) {
	for _, s := range report.Shards {
		described := Shard{
			Name: s.Name, Self: s.Name == report.SeenBy, Slots: slotsOf(s.Slots), Reachable: s.Unreachable == "",
			Keys: s.Keys, Bytes: s.Bytes, HeldExpiries: s.HeldExpiries,
		}
		for _, m := range s.Members {
			described.Members = append(described.Members, ShardMember{m.Name, shard.ClientAddr(m.Addr), m.Leads, m.Healthy})
		}
		result.Shards = append(result.Shards, described)
		if m := s.Move; m != nil {
			result.Moves = append(result.Moves, Move{
				From: s.Name, To: m.To, Slots: slotsOf(m.Slots), Stage: m.Stage,
				Keys: m.Keys, Bytes: m.Bytes, CopiedBytes: m.Copied, HeldUp: m.Problem != "",
			})
		}
	}
	var found concerns
	found.aboutShards(report)
	result.Attention = found.sorted()
	return result
}

func slotsOf(set slots.Set) Slots {
	if set.IsEmpty() {
		return Slots{}
	}
	return Slots{set.Len(), reshard.Abridge(set)}
}
