package command

import (
	"fmt"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/reply"
)

const publishing = PubSub | Loading | Stale | Fast | Logged

var publishCommands = []Spec{
	{
		Name: "publish", Arity: 3, Flags: publishing, Group: GroupPubSub, cost: byArgs, run: publish(false),
		Syntax: "channel message", Summary: "Sends a message to a channel's subscribers on every node, and counts them.",
	},
	{
		Name: "spublish", Arity: 3, Flags: publishing | ShardChannels | Inspects, Keys: oneKey, Group: GroupPubSub, cost: byArgs, run: publish(true),
		Syntax: "shardchannel message", Summary: "Is PUBLISH for the channels of SSUBSCRIBE.",
	},
}

// publish answers 0. Subscribers are no part of the state, so the node puts in their number
// afterwards: see [SubscriberIndex].
func publish(shard bool) handler {
	return func(tx *Tx, args Args) reply.Value {
		tx.Journal.Publish(events.Message{Channel: args[0], Payload: args[1], Shard: shard})
		tx.Effects().Publish(args[0], args[1], shard)
		return reply.Int(0)
	}
}

func (s *Spec) publishes() bool { return s.Is(PubSub | Logged) }

// Message returns what the call publishes, if it is PUBLISH or SPUBLISH.
func (c Call) Message() (_ events.Message, publishes bool) {
	if !c.Spec.publishes() {
		return events.Message{}, false
	}
	return events.Message{Channel: c.Args[1], Payload: c.Args[2], Shard: c.Spec.Is(ShardChannels)}, true
}

// CheckChannel refuses a call that publishes a reserved message. It is for calls on their way to
// the log. Apply does not check, as the logs of earlier releases may hold such calls.
func (c Call) CheckChannel() error {
	message, publishes := c.Message()
	if publishes && message.IsReserved() {
		return fmt.Errorf("ERR the channel '%s' is reserved for Sentinel's events", message.Channel)
	}
	return nil
}
