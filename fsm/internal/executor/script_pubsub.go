package executor

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// All writes wait while a script runs, so its matching is limited more tightly than a connection's.
const (
	// scriptReachSteps is for counting the subscribers of all its messages. It is enough to try
	// 10,000 short patterns once.
	scriptReachSteps = 256 << 10
	// scriptListSteps is for each listing of channels, and enough for 100,000 short ones.
	scriptListSteps = 12 << 20
)

// scriptSubscribers tells one run of a script about the cluster's subscribers.
type scriptSubscribers struct {
	index command.SubscriberIndex // nil if there are no subscribers to ask
	spent int                     // of scriptReachSteps
}

// answer serves PUBSUB, which has no handler and so can never be part of an entry.
func (s *scriptSubscribers) answer(call command.Call) reply.Value {
	if s.index == nil {
		return reply.Errorf("ERR this node serves no subscribers")
	}
	return command.AnswerPubSub(call, s.index, scriptListSteps)
}

// withReceivers returns the reply to a call, or the number of receivers if the call published a message.
func (s *scriptSubscribers) withReceivers(call command.Call, value reply.Value) reply.Value {
	message, publishes := call.Message()
	if !publishes || value.IsError() || s.index == nil {
		return value
	}
	subscriptions, spent := s.index.Reach(message, max(0, scriptReachSteps-s.spent))
	s.spent += spent
	return reply.Int(subscriptions)
}
