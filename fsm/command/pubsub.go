package command

import (
	"github.com/tenuredb/tenure/fsm/glob"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A SubscriberIndex is the subscribers of the whole cluster, as one node knows them. They are no part
// of the state, so no entry depends on them: a connection asks, or a script at its rehearsal.
//
// Matching is limited in steps, each about the work of comparing one byte.
type SubscriberIndex interface {
	// Reach counts the subscriptions that a message matches. It leaves out patterns that it
	// cannot try within about steps on each node.
	Reach(m Message, steps int) (subscriptions, spent int)
	// Subscribers counts those of one channel, leaving out patterns.
	Subscribers(channel string, shard bool) int
	// Patterns counts the different patterns.
	Patterns() int
	// Channels returns those that have a subscriber, in order, unless that takes more than steps.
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

// All writes wait while a script runs, so its matching is limited more tightly than a connection's.
const (
	// scriptReachSteps is for counting the subscribers of all its messages. It is enough to try
	// 10,000 short patterns once.
	scriptReachSteps = 256 << 10
	// scriptListSteps is for each listing of channels, and enough for 100,000 short ones.
	scriptListSteps = 12 << 20
)

// A scriptSubscribers is a SubscriberIndex for one run of a script.
type scriptSubscribers struct {
	SubscriberIndex // nil if there are no subscribers to ask
	spent           int
}

// answer serves PUBSUB, which has no handler and so can never be part of an entry.
func (a *scriptSubscribers) answer(call Call) reply.Value {
	if a.SubscriberIndex == nil {
		return reply.Errorf("ERR this node serves no subscribers")
	}
	return AnswerPubSub(call, a, scriptListSteps)
}

// withReach puts the count into the reply to a call, if that published a message.
func (a *scriptSubscribers) withReach(call Call, value reply.Value) reply.Value {
	message, publishes := call.Message()
	if !publishes || value.IsError() || a.SubscriberIndex == nil {
		return value
	}
	subscriptions, spent := a.Reach(message, max(0, scriptReachSteps-a.spent))
	a.spent += spent
	return reply.Int(subscriptions)
}
