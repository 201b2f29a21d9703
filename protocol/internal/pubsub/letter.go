package pubsub

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/internal/budget"
)

var messageWords = [directory.Kinds]string{Channel: "message", Pattern: "pmessage", Shard: "smessage"}

// A letter is a message, with the subscription that it came by.
type letter struct {
	directory.Topic
	message *command.Message
	body    *budget.Shared // the memory of message
}

func (l letter) Body() *budget.Shared { return l.body }

func (l letter) Size() int {
	const framing = 48
	size := framing + len(l.message.Channel) + len(l.message.Payload)
	if l.Kind == Pattern {
		size += len(l.Name)
	}
	return size
}

func (l letter) push() reply.Value {
	word, channel, payload := reply.Bulk(messageWords[l.Kind]), reply.Bulk(l.message.Channel), reply.Bulk(l.message.Payload)
	if l.Kind == Pattern {
		return reply.Push(word, reply.Bulk(l.Name), channel, payload)
	}
	return reply.Push(word, channel, payload)
}
