// Package pubsub knows who on this node has subscribed to what, and sorts published
// messages into their mailboxes.
//
// Messages come from the goroutine that applies the log, which only puts them in a queue.
// The hub's own goroutine matches them with the subscriptions, in order, so no subscriber
// can slow the log. Each subscriber's connection empties its own mailbox.
package pubsub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/internal/mailbox"
)

// A Kind is a name space of subscriptions.
type Kind = directory.Kind

// The kinds.
const (
	Channel = directory.Channel
	Pattern = directory.Pattern
	Shard   = directory.Shard
)

// Why the hub drops subscribers.
var (
	errGap       = errors.New("this node caught up by a snapshot, and so missed messages")
	errQueueFull = fmt.Errorf("this node fell more than %d bytes behind in passing on messages, and so missed some", maxQueueBytes)
	errCostly    = errors.New("its patterns took the most work to match, when a message took more than there was time for")
)

// A Hub passes messages to the subscribers of one node. It is a session.Subscribers, and safe for
// concurrent use.
type Hub struct {
	registry  *registry
	queue     *queue
	overflows atomic.Int64
	stopped   chan struct{} // closed when Run returns

	candidates []directory.Candidate // reused by Run, to save an allocation for each message
}

// NewHub returns a Hub without subscribers, which keeps their counts in dir. Call Run.
func NewHub(dir *directory.Directory) *Hub {
	return &Hub{registry: newRegistry(dir), queue: newQueue(), stopped: make(chan struct{})}
}

// Deliver queues the messages of one log entry. It leaves out those on channels that are reserved
// for Sentinel's events, which a client can still publish through a node of an earlier release.
func (h *Hub) Deliver(messages []events.Message) {
	if h.registry.isEmpty() {
		return
	}
	if slices.ContainsFunc(messages, events.Message.IsReserved) {
		messages = slices.DeleteFunc(slices.Clone(messages), events.Message.IsReserved)
	}
	h.queue.push(messages)
}

// Announce queues a message from the node itself.
func (h *Hub) Announce(m events.Message) { h.queue.push([]events.Message{m}) }

// Gap says that the node has missed messages. The hub posts the earlier ones, and then drops every
// subscriber, because a closed connection is the only way to tell a client of a loss.
func (h *Hub) Gap() { h.queue.pushGap(errGap) }

// WakeSubscribers wakes all that have a subscription of a kind.
func (h *Hub) WakeSubscribers(kind Kind) { h.registry.wake(kind) }

// Flush returns once all that was queued before is in the mailboxes, or Run has ended.
func (h *Hub) Flush() {
	select {
	case <-h.queue.drained():
	case <-h.stopped:
	}
}

// Pace holds back a publisher while the hub is behind. The log can take messages faster than
// they can be posted to many subscribers, and a full queue would drop every subscriber.
func (h *Hub) Pace() {
	if h.queue.bytes.Load() > paceBytes {
		h.Flush()
	}
}

// Run posts the queued messages until ctx ends.
func (h *Hub) Run(ctx context.Context) {
	defer close(h.stopped)
	for ctx.Err() == nil {
		b := h.queue.first()
		if b == nil {
			select {
			case <-h.queue.filled:
			case <-ctx.Done():
			}
			continue
		}
		for i := 0; i < len(b.messages) && ctx.Err() == nil; i++ {
			h.post(b.messages[i], h.queue.isLate(b))
		}
		if b.gap != nil {
			h.registry.dropAll(b.gap)
		}
		h.queue.pop()
	}
}

// post puts a message in the mailboxes of its subscribers, who share one copy. A message
// that is late gets only a small budget for matching patterns.
func (h *Hub) post(m events.Message, late bool) {
	memory := mailbox.NewShared(len(m.Channel) + len(m.Payload))
	h.registry.post(delivery{directory.Topic{Kind: directory.ChannelKind(m.Shard), Name: m.Channel}, &m, memory})
	if m.Shard {
		return
	}
	budget := int64(directory.MaxSteps)
	if late {
		budget = min(budget, int64(directory.BaseSteps(m.Channel)))
	}
	steps := h.findCandidates(m.Channel)
	if steps > budget {
		h.registry.dropCostliest(h.candidates, m.Channel, budget)
		steps = h.findCandidates(m.Channel)
	}
	h.queue.charge(steps)
	for _, c := range h.candidates {
		if c.Match(m.Channel) {
			h.registry.post(delivery{directory.Topic{Kind: Pattern, Name: c.Text}, &m, memory})
		}
	}
}

// findCandidates lists the patterns to try on a channel, and returns the work of trying them.
func (h *Hub) findCandidates(channel string) (steps int64) {
	clear(h.candidates)
	h.candidates = h.candidates[:0]
	for c := range h.registry.directory.Own().Candidates(channel) {
		h.candidates = append(h.candidates, c)
		steps += int64(c.Steps(channel))
	}
	return steps
}

// Stats are the figures of a Hub.
type Stats struct {
	Subscribers                       int
	Channels, Patterns, ShardChannels int
	// Overflows counts the subscribers that were dropped for reading too slowly.
	Overflows int64
}

// Stats returns the current figures.
func (h *Hub) Stats() Stats {
	stats := h.registry.stats()
	stats.Overflows = h.overflows.Load()
	return stats
}
