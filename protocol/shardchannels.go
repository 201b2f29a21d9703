package protocol

import (
	"context"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/internal/pubsub"
)

// On a shard, the channels of SSUBSCRIBE follow their slots as keys do. A subscription does not move
// with its slot: as in Redis, it ends with a push, and the client subscribes again at the new owner.

// A movingNode tells of the changes to its shard's state.
type movingNode interface {
	// AwaitShard returns the state once that is not the known one, or when ctx ends.
	AwaitShard(ctx context.Context, known *shard.State) *shard.State
}

// announceMoves has the subscribers of shard channels look at each new state of the shard, until ctx ends.
func announceMoves(ctx context.Context, node movingNode, hub *pubsub.Hub) {
	for known := node.AwaitShard(ctx, nil); ctx.Err() == nil; known = node.AwaitShard(ctx, known) {
		hub.WakeSubscribers(pubsub.Shard)
	}
}

// checkShardChannels returns why the channels of an SSUBSCRIBE are not this shard's. The state may be nil.
// A slot that is changing hands counts as its own, since a subscription ends if the slot goes elsewhere.
func checkShardChannels(state *shard.State, call command.Call) error {
	if state == nil || !call.Spec.Is(command.ShardChannels) {
		return nil
	}
	slot, _, err := call.Slot()
	if err == nil && state.Verdict(slot) == shard.Redirect {
		return state.Moved(slot)
	}
	return err
}

// followSlots ends the subscriptions to shard channels whose slots have left. Call it only between two replies.
func (s *subscriptions) followSlots() {
	state := s.broker.shards.Shard()
	if state == s.servedBy {
		return
	}
	s.servedBy = state
	moved := slices.DeleteFunc(s.subscriber.Names(pubsub.Shard), func(name string) bool {
		return state.Verdict(slots.Of(name)) != shard.Redirect
	})
	if len(moved) == 0 {
		return
	}
	s.broker.hub.Flush() // what was published before the move still arrives
	totals := s.subscriber.Unsubscribe(pubsub.Shard, moved)
	s.client.setShardChannels(s.subscriber.Count(pubsub.Shard))
	s.drain()
	for i, name := range moved {
		s.out.Reply(reply.Push(reply.Bulk("sunsubscribe"), reply.Bulk(name), reply.Int(totals[i])))
	}
}
