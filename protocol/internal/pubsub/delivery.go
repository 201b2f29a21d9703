package pubsub

import (
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/internal/budget"
)

var messageWords = [directory.Kinds]string{Channel: "message", Pattern: "pmessage", Shard: "smessage"}

// A delivery is a message, together with the subscription that it matched.
type delivery struct {
	directory.Topic
	message *events.Message
	memory  *budget.Shared // that of message
}

func (d delivery) Memory() *budget.Shared { return d.memory }

func (d delivery) Size() int {
	const framing = 48
	size := framing + len(d.message.Channel) + len(d.message.Payload)
	if d.Kind == Pattern {
		size += len(d.Name)
	}
	return size
}

func (d delivery) push() reply.Value {
	word, channel, payload := reply.Bulk(messageWords[d.Kind]), reply.Bulk(d.message.Channel), reply.Bulk(d.message.Payload)
	if d.Kind == Pattern {
		return reply.Push(word, reply.Bulk(d.Name), channel, payload)
	}
	return reply.Push(word, channel, payload)
}
