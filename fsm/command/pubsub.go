package command

import (
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/glob"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A SubscriberIndex is the subscribers of the whole cluster, as one node knows them. They are no part
// of the state, so no entry depends on them. Only a connection asks about them, or a script at its
// rehearsal.
//
// Matching is limited in steps, each about the work of comparing one byte.
type SubscriberIndex interface {
	// Reach counts the subscriptions that a message matches. It leaves out patterns that it
	// cannot try within about steps on each node.
	Reach(m events.Message, steps int) (subscriptions, spent int)
	// Subscribers counts the subscribers of one channel, leaving out patterns.
	Subscribers(channel string, shard bool) int
	// Patterns counts the different patterns.
	Patterns() int
	// Channels returns the channels that have a subscriber, in order, unless that takes more than
	// steps.
	Channels(filter ChannelFilter, steps int) (names []string, complete bool)
}

// A ChannelFilter says which channels to list.
type ChannelFilter struct {
	Shard   bool
	Pattern *glob.Pattern // nil for all
}

// A pubSubQuery answers a subcommand of PUBSUB, within a number of steps of matching.
type pubSubQuery func(call Call, index SubscriberIndex, steps int) reply.Value

// IsPubSubQuery reports whether the command is one that [AnswerPubSub] answers.
func (s *Spec) IsPubSubQuery() bool { return s.query != nil }

// AnswerPubSub serves the subcommands of PUBSUB that are about subscribers. Listing channels
// fails if it would take more than steps.
func AnswerPubSub(call Call, index SubscriberIndex, steps int) reply.Value {
	return call.Spec.query(call, index, steps)
}

func countPatterns(_ Call, index SubscriberIndex, _ int) reply.Value {
	return reply.Int(index.Patterns())
}

func countSubscribers(call Call, index SubscriberIndex, _ int) reply.Value {
	var items []reply.Value
	for _, channel := range call.Args[2:] {
		count := index.Subscribers(channel, call.Spec.Is(ShardChannels))
		items = append(items, reply.Bulk(channel), reply.Int(count))
	}
	return reply.Array(items...)
}

func listChannels(call Call, index SubscriberIndex, steps int) reply.Value {
	filter := ChannelFilter{Shard: call.Spec.Is(ShardChannels)}
	if len(call.Args) > 3 {
		return reply.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try PUBSUB HELP.", call.Args[1])
	}
	if len(call.Args) == 3 {
		pattern, err := glob.Compile(call.Args[2])
		if err != nil {
			return reply.Err(err)
		}
		filter.Pattern = &pattern
	}
	names, complete := index.Channels(filter, steps)
	if !complete {
		return reply.Errorf("ERR searching the channels would take more than %d steps: call PUBSUB outside a script", steps)
	}
	return reply.Bulks(names...)
}
