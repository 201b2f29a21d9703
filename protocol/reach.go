package protocol

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/directory"
)

func isPublish(call command.Call) bool {
	_, publishes := call.Message()
	return publishes
}

// appendReach counts the subscribers of each message that call publishes, on all nodes.
func (c *conn) appendReach(reach []int, call command.Call) []int {
	message, publishes := call.Message()
	if publishes {
		subscriptions, _ := c.audience().Reach(message, directory.MaxSteps)
		return append(reach, subscriptions)
	}
	if call.IsTransaction() {
		for _, queued := range call.Body.Calls {
			reach = c.appendReach(reach, queued)
		}
	}
	return reach
}

// pacePublisher comes before a trip, with the counts of the messages that it publishes.
func (c *conn) pacePublisher(reach []int) {
	if len(reach) > 0 {
		c.server.hub.Pace()
	}
}

// withReach puts those counts into the reply to call, and returns the ones that are left.
func withReach(call command.Call, value reply.Value, reach []int) (reply.Value, []int) {
	switch {
	case isPublish(call):
		if value.Kind == reply.KindInt {
			value = reply.Int(reach[0])
		}
		reach = reach[1:]
	case call.IsTransaction():
		// If EXEC failed there are no items, but its counts must still be used up.
		items := make([]reply.Value, len(call.Body.Calls))
		copy(items, value.Items)
		for i, queued := range call.Body.Calls {
			items[i], reach = withReach(queued, items[i], reach)
		}
		value.Items = items[:len(value.Items)]
	}
	return value, reach
}
