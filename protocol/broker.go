package protocol

import (
	"context"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/internal/pubsub"
	"github.com/tenuredb/tenure/protocol/session"
)

// A syncer is a node that can catch up with its cluster.
type syncer interface {
	// Sync returns once the node has applied all that was committed before the call, and has passed
	// on the messages and changes of those entries.
	Sync(ctx context.Context) error
}

// A pubsubNode passes on the messages that are published anywhere in the cluster.
type pubsubNode interface {
	syncer
	// SetSubscribers names the receiver of those messages.
	SetSubscribers(session.Subscribers)
	// Directory returns the node's count of the cluster's subscriptions.
	Directory() *directory.Directory
}

// A broker connects a server's subscribers and publishers with those of the other nodes.
type broker struct {
	ctx       context.Context
	node      syncer
	shards    shardNode
	hub       *pubsub.Hub
	directory *directory.Directory
}

func newBroker(ctx context.Context, node pubsubNode, shards shardNode) *broker {
	b := &broker{ctx: ctx, node: node, shards: shards, directory: node.Directory()}
	b.hub = pubsub.NewHub(b.directory)
	node.SetSubscribers(b.hub)
	return b
}

// view returns the subscriptions of the whole cluster.
func (b *broker) view() directory.View { return b.directory.AwaitView(b.ctx) }

// sync lets the node catch up, so that the hub has every message that was published before.
func (b *broker) sync() error { return b.node.Sync(b.ctx) }

// awaitCounted returns once the other nodes count this node's subscriptions as they are now.
func (b *broker) awaitCounted() { b.directory.AwaitReaders(b.ctx) }

// receiverCounts has the reply to each PUBLISH among some calls, in order. The counts are taken
// before the calls run, because afterwards a subscriber may have got the message and left.
type receiverCounts []int

// countReceivers appends the number of subscribers, on all nodes, of each message that call publishes.
func (b *broker) countReceivers(counts receiverCounts, call command.Call) receiverCounts {
	if message, publishes := call.Message(); publishes {
		subscriptions, _ := b.view().Reach(message, directory.MaxSteps)
		return append(counts, subscriptions)
	}
	if call.IsTransaction() {
		for _, queued := range call.Body.Calls {
			counts = b.countReceivers(counts, queued)
		}
	}
	return counts
}

// pace holds back calls that publish anything while the hub is behind.
func (b *broker) pace(counts receiverCounts) {
	if len(counts) > 0 {
		b.hub.Pace()
	}
}

// fillIn moves the counts that belong to call into its reply.
func (counts *receiverCounts) fillIn(call command.Call, value reply.Value) reply.Value {
	_, publishes := call.Message()
	switch {
	case publishes:
		if value.Kind == reply.KindInt {
			value = reply.Int((*counts)[0])
		}
		*counts = (*counts)[1:]
	case call.IsTransaction():
		// An EXEC that failed has no items, but its counts must still be used up.
		items := make([]reply.Value, len(call.Body.Calls))
		copy(items, value.Items)
		for i, queued := range call.Body.Calls {
			items[i] = counts.fillIn(queued, items[i])
		}
		value.Items = items[:len(value.Items)]
	}
	return value
}
