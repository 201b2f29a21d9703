package protocol

import (
	"fmt"
	"math"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/pubsub"
)

// checkWhileListening refuses what RESP2's subscribed mode does not allow.
func checkWhileListening(spec *command.Spec) error {
	switch spec.Name {
	case "subscribe", "psubscribe", "ssubscribe", "unsubscribe", "punsubscribe", "sunsubscribe", "ping", "quit", "reset":
		return nil
	}
	return fmt.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context",
		spec.Name)
}

// subscribe first lets the node catch up, or the client would hear of the past.
func subscribe(kind pubsub.Kind) handler {
	return func(c *conn, call command.Call) reply.Value {
		if kind == pubsub.Shard && c.midReply {
			return reply.Errorf("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")
		}
		names := call.Args[1:]
		// To wait for a leader would be to miss the news of one, and to wait for a frozen
		// member would delay it.
		waitsForCluster := !c.server.cfg.Sentinel && !slices.Contains(names, command.SwitchChannel)
		if waitsForCluster {
			err := c.server.node.Sync(c.server.ctx)
			if err != nil {
				return reply.Err(err)
			}
		}
		c.server.hub.Flush()
		tallies, err := c.subscriber().Subscribe(kind, names)
		c.listening.allowedBy = nil // the users may have changed during the wait
		if err != nil {
			return reply.Err(err)
		}
		if waitsForCluster {
			c.awaitCounted()
		}
		return c.confirm(call, names, tallies)
	}
}

func unsubscribe(kind pubsub.Kind) handler {
	return func(c *conn, call command.Call) reply.Value {
		c.awaitOwedMessages()
		s, names := c.subscriber(), call.Args[1:]
		if len(names) == 0 {
			names = s.Names(kind)
		}
		if len(names) == 0 {
			return reply.Push(reply.Bulk(call.Spec.Name), reply.Null(), reply.Int(s.Tally(kind)))
		}
		tallies := s.Unsubscribe(kind, names)
		c.awaitCounted()
		if c.midReply {
			s.DiscardUnwanted()
		} else {
			c.sendMessages()
		}
		return c.confirm(call, names, tallies)
	}
}

// awaitOwedMessages lets the node catch up with what has been published so far. Without a
// leader it gives up, so that a subscriber can leave all the same.
func (c *conn) awaitOwedMessages() {
	if !c.isSubscribed() {
		return
	}
	if !c.server.cfg.Sentinel {
		_ = c.server.node.Sync(c.server.ctx)
	}
	c.server.hub.Flush()
}

// awaitCounted lets the other nodes learn of the connection's subscriptions as they are now.
func (c *conn) awaitCounted() {
	if !c.server.cfg.Sentinel {
		c.server.node.Directory().AwaitReaders(c.server.ctx)
	}
}

// endSubscriptions is RESET's part in pub/sub.
func (c *conn) endSubscriptions() {
	c.server.hub.Flush()
	c.listening.UnsubscribeAll()
	c.awaitCounted()
	c.sendMessages()
}

// confirm makes a reply for each name. It writes all but the last, which it returns.
func (c *conn) confirm(call command.Call, names []string, tallies []int) (last reply.Value) {
	for i, name := range names {
		if i > 0 {
			c.out.Reply(last)
		}
		last = reply.Push(reply.Bulk(call.Spec.Name), reply.Bulk(name), reply.Int(tallies[i]))
	}
	return last
}

// pubsubQuery needs no limit on its matching, which keeps only its own client waiting.
func (c *conn) pubsubQuery(call command.Call) reply.Value {
	return command.AnswerPubSub(call, c.audience(), math.MaxInt)
}
