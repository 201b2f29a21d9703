package protocol

import (
	"fmt"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
	"github.com/tenuredb/tenure/protocol/internal/pubsub"
)

// subscriptions is a connection's channels and patterns, and the messages that wait for it.
// The lock of out guards it.
type subscriptions struct {
	broker *broker
	users  *users
	client *client
	out    *clientio.Output

	subscriber *pubsub.Subscriber // nil until start
	relay      *clientio.Relay
	allowedBy  *acl.Users   // the version of the users that last allowed all of the subscriptions
	servedBy   *shard.State // the state of the shard that last had the slots of all the shard channels
}

// start creates the subscriber and its relay, unless the connection has them already.
func (s *subscriptions) start() {
	if s.subscriber == nil {
		s.subscriber = s.broker.hub.NewSubscriber(s.client.socket)
		s.relay = s.out.StartRelay(s.subscriber.Arrived(), s.sendMessages)
	}
}

func (s *subscriptions) exist() bool { return s.subscriber != nil && s.subscriber.Len() > 0 }

// inSubscribedMode reports whether the connection has subscriptions and speaks RESP2, in which a
// client could not tell most replies from messages.
func (s *subscriptions) inSubscribedMode() bool { return !s.out.RESP3 && s.exist() }

// checkAllowed refuses a command that subscribed mode does not allow.
func (s *subscriptions) checkAllowed(spec *command.Spec) error {
	if !s.inSubscribedMode() || spec.Is(command.WhileSubscribed) {
		return nil
	}
	return fmt.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context",
		spec.Name)
}

// sendMessages writes all that the client is owed. Call it only between two replies.
func (s *subscriptions) sendMessages() {
	if s.subscriber != nil {
		s.drain()
		s.followSlots()
	}
}

// drain writes the messages in the mailbox.
func (s *subscriptions) drain() {
	s.subscriber.Drain(func(message reply.Value) {
		if s.review() {
			s.out.Reply(message)
		}
	})
}

// sendAppliedMessages also waits for the messages that this node has applied and the hub has yet
// to post. So, as in Redis, a subscriber's PING is answered after all that was published through
// its node before.
func (s *subscriptions) sendAppliedMessages() {
	if s.exist() && !s.out.MidReply {
		s.broker.hub.Flush()
		s.sendMessages()
	}
}

// awaitPublished returns once the mailbox has every message that was published before, through
// any node. Without a leader it gives up, so that a subscriber can leave all the same.
func (s *subscriptions) awaitPublished() {
	if s.exist() {
		_ = s.broker.sync()
		s.broker.hub.Flush()
	}
}

// review reports whether the connection may go on receiving messages, and closes it if not.
// A node changes its users before it delivers the messages of the same entry, so no message slips
// through after its channel has been forbidden.
func (s *subscriptions) review() bool {
	current := s.users.current()
	if s.client.socket.Killed() {
		return false
	}
	if s.allowedBy == current {
		return true
	}
	if !s.areAllowedFor(s.users.of(s.client)) {
		if !s.client.changingUsers.Load() {
			s.client.socket.Kill()
		}
		s.out.End()
		return false
	}
	s.allowedBy = current
	return true
}

// reviewIfIdle is review for another goroutine. It passes over a connection that is busy, which
// reviews itself before its next message.
func (s *subscriptions) reviewIfIdle() {
	if !s.out.TryLock() {
		return
	}
	defer s.out.Unlock()
	if !s.out.Ended() {
		s.review()
	}
}

// areAllowedFor reports whether a user, who may be nil, is allowed all of the subscriptions.
func (s *subscriptions) areAllowedFor(u *acl.User) bool {
	if s.subscriber == nil {
		return true
	}
	for kind := range directory.Kinds {
		for _, name := range s.subscriber.Names(kind) {
			if u == nil || !u.MayHear(name, kind == pubsub.Pattern) {
				return false
			}
		}
	}
	return true
}

func (s *subscriptions) describe(p *profile) {
	if sub := s.subscriber; sub != nil {
		p.channels, p.patterns, p.shards = sub.Count(pubsub.Channel), sub.Count(pubsub.Pattern), sub.Count(pubsub.Shard)
	}
}

func (s *subscriptions) memory() int {
	if s.subscriber == nil {
		return 0
	}
	return s.subscriber.Memory()
}

// reset ends all subscriptions, and sends the messages that came by them.
func (s *subscriptions) reset() {
	if !s.exist() {
		return
	}
	s.broker.hub.Flush()
	s.subscriber.UnsubscribeAll()
	s.broker.awaitCounted()
	s.sendMessages()
}

func (s *subscriptions) close() {
	if s.subscriber != nil {
		s.subscriber.UnsubscribeAll()
		s.relay.Stop()
	}
}
