package protocol

import (
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/internal/pubsub"
)

// newHub returns a server's hub. A sentinel's hears nothing from the log, and nobody counts
// its subscribers.
func newHub(cfg Config, node Node) *pubsub.Hub {
	if cfg.Sentinel {
		return pubsub.NewHub(directory.New(directory.Config{}))
	}
	hub := pubsub.NewHub(node.Directory())
	node.SetSubscribers(hub)
	return hub
}

// audience returns the subscribers of the whole cluster.
func (c *conn) audience() command.Audience { return c.server.node.Directory().AwaitView(c.server.ctx) }

// A listening is what a connection has from its first subscription on.
type listening struct {
	*pubsub.Subscriber
	relay
	allowedBy *acl.Users // under which its subscriptions were last found in order
}

func (c *conn) subscriber() *pubsub.Subscriber {
	if c.listening == nil {
		s := c.server.hub.NewSubscriber(link{c})
		c.listening = &listening{Subscriber: s, relay: c.startRelay(s.Arrived(), c.sendMessages)}
	}
	return c.listening.Subscriber
}

// sendMessages writes those that have arrived. Call it only between two replies.
func (c *conn) sendMessages() {
	if c.listening != nil {
		c.listening.Drain(func(message reply.Value) {
			if c.reviewSubscriptions() {
				c.out.Reply(message)
			}
		})
	}
}

// sendAppliedMessages is sendMessages, once the hub has posted all that this node has applied.
// So, as in Redis, a subscriber's PING is answered after what was published through its node before.
func (c *conn) sendAppliedMessages() {
	if c.isSubscribed() && !c.midReply {
		c.server.hub.Flush()
		c.sendMessages()
	}
}

func (c *conn) isSubscribed() bool { return c.listening != nil && c.listening.Len() > 0 }

// onlyListens reports whether the connection is in RESP2's subscribed mode, in which a
// client could not tell most replies from messages.
func (c *conn) onlyListens() bool { return !c.out.RESP3 && c.isSubscribed() }
