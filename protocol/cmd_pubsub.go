package protocol

import (
	"math"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/internal/pubsub"
	"github.com/tenuredb/tenure/raftnode"
)

var subscriptionCommands = family(func(c *conn) *subscriptions { return &c.subscriptions }, methods[*subscriptions]{
	"subscribe":    (*subscriptions).subscribe,
	"psubscribe":   (*subscriptions).subscribe,
	"ssubscribe":   (*subscriptions).subscribe,
	"unsubscribe":  (*subscriptions).unsubscribe,
	"punsubscribe": (*subscriptions).unsubscribe,
	"sunsubscribe": (*subscriptions).unsubscribe,
})

// pubsubCmd serves PUBSUB.
type pubsubCmd struct {
	broker  *broker
	node    statusNode
	session *nodeSession
}

var pubsubCommands = family(func(c *conn) pubsubCmd { return pubsubCmd{c.server.broker, c.server.node, &c.session} }, methods[pubsubCmd]{
	"pubsub|channels":      pubsubCmd.query,
	"pubsub|shardchannels": pubsubCmd.query,
	"pubsub|numsub":        pubsubCmd.query,
	"pubsub|shardnumsub":   pubsubCmd.query,
	"pubsub|numpat":        pubsubCmd.query,
})

// subscriptionKind returns the kind of subscription that a command begins or ends.
func subscriptionKind(spec *command.Spec) pubsub.Kind {
	switch {
	case spec.Is(command.PatternChannels):
		return pubsub.Pattern
	case spec.Is(command.ShardChannels):
		return pubsub.Shard
	default:
		return pubsub.Channel
	}
}

// subscribe first lets the node catch up, so that the client gets no message from the past.
func (s *subscriptions) subscribe(call command.Call) reply.Value {
	kind, names := subscriptionKind(call.Spec), call.Args[1:]
	if kind == pubsub.Shard && s.out.MidReply {
		return reply.Errorf("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")
	}
	// A client that wants to hear of a new leader would miss the news if it waited for that leader,
	// and would get it late if it waited for a frozen member.
	waitsForCluster := !slices.Contains(names, events.SwitchChannel)
	if waitsForCluster {
		if err := s.broker.sync(); err != nil {
			return reply.Err(err)
		}
	}
	state := s.broker.shards.Shard()
	if err := checkShardChannels(state, call); err != nil {
		return reply.Err(err)
	}
	s.broker.hub.Flush()
	s.start()
	totals, err := s.subscriber.Subscribe(kind, names)
	s.allowedBy = nil // the users may have changed during the wait
	if err != nil {
		return reply.Err(err)
	}
	if state != s.broker.shards.Shard() {
		s.subscriber.Wake() // announceMoves may have come before the subscription
	}
	if waitsForCluster {
		s.broker.awaitCounted()
	}
	return s.confirm(call, names, totals)
}

func (s *subscriptions) unsubscribe(call command.Call) reply.Value {
	kind, names := subscriptionKind(call.Spec), call.Args[1:]
	s.awaitPublished()
	s.start()
	if len(names) == 0 {
		names = s.subscriber.Names(kind)
	}
	if len(names) == 0 {
		return reply.Push(reply.Bulk(call.Spec.Name), reply.Null(), reply.Int(s.subscriber.Total(kind)))
	}
	totals := s.subscriber.Unsubscribe(kind, names)
	s.broker.awaitCounted()
	if s.out.MidReply {
		s.subscriber.DiscardUnwanted()
	} else {
		s.drain()
	}
	return s.confirm(call, names, totals)
}

// confirm makes a reply for each name. It writes all but the last, which it returns.
func (s *subscriptions) confirm(call command.Call, names []string, totals []int) (last reply.Value) {
	for i, name := range names {
		if i > 0 {
			s.out.Reply(last)
		}
		last = reply.Push(reply.Bulk(call.Spec.Name), reply.Bulk(name), reply.Int(totals[i]))
	}
	return last
}

// query sets no limit on matching, as that keeps only its own client waiting.
//
// Cluster clients add up the answers, some of the masters and some of all nodes. Both sums are right if only
// a shard's leader tells of the shard's subscribers. While one shard has all slots, a client may know
// nothing of shards and ask just a follower, so then only a connection that has sent READONLY counts as a cluster client's.
func (p pubsubCmd) query(call command.Call) reply.Value {
	var subscribers directory.View
	isSummed := p.session.asReplica || p.broker.shards.Shard().IsDivided()
	if !isSummed || leadsItself(p.node.Status()) {
		subscribers = p.broker.view()
	}
	return command.AnswerPubSub(call, subscribers, math.MaxInt)
}

func leadsItself(s raftnode.Status) bool { return s.Leader == s.Name }
