package pubsub

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// A letter is a message, with the subscription that it came by.
type letter struct {
	topic
	message *command.Message
	body    *budget.Shared // the memory of message
}

func (l letter) Body() *budget.Shared { return l.body }

func (l letter) Size() int {
	const framing = 48
	size := framing + len(l.message.Channel) + len(l.message.Payload)
	if l.kind == Pattern {
		size += len(l.name)
	}
	return size
}

func (l letter) push() reply.Value {
	word, channel, payload := reply.Bulk(l.kind.Prefix()+"message"), reply.Bulk(l.message.Channel), reply.Bulk(l.message.Payload)
	if l.kind == Pattern {
		return reply.Push(word, reply.Bulk(l.name), channel, payload)
	}
	return reply.Push(word, channel, payload)
}
