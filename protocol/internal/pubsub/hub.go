// Package pubsub knows who on this node has subscribed to what, and sorts published
// messages into their mailboxes.
//
// Messages come from the goroutine that applies the log, so that path does no I/O and
// never waits for a client. Each subscriber's connection empties its own mailbox.
package pubsub

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/mailbox"
)

// A Kind is a name space of subscriptions.
type Kind uint8

// The kinds.
const (
	Channel Kind = iota
	Pattern
	Shard
	kinds
)

// Prefix is what the kind puts before "subscribe", "unsubscribe" and "message".
func (k Kind) Prefix() string { return [kinds]string{Pattern: "p", Shard: "s"}[k] }

var (
	errGap     = errors.New("this node caught up by a snapshot, and so missed messages")
	errUntried = fmt.Errorf("its pattern was not tried on a message: a node's patterns may search %d bytes of a channel's name in all", maxSearch)
)

type subscribers map[*Subscriber]struct{}

func (all subscribers) drop(why error) {
	for s := range all {
		s.box.Drop(why)
	}
}

// A Hub holds the subscriptions of one node. It is a raftnode.Audience, and safe for
// concurrent use.
type Hub struct {
	overflows atomic.Int64

	mu       sync.RWMutex
	topics   [kinds]map[string]subscribers // none is empty
	patterns patternIndex
	everyone subscribers // with at least one subscription
}

// NewHub returns a Hub without subscribers.
func NewHub() *Hub {
	return &Hub{topics: [kinds]map[string]subscribers{{}, {}, {}}, patterns: newPatternIndex(), everyone: subscribers{}}
}

// A topic is what can be subscribed to.
type topic struct {
	kind Kind
	name string
}

// matching yields the topics that have subscribers, and that m belongs to or may belong to.
func (h *Hub) matching(m command.Message) iter.Seq2[topic, verdict] {
	return func(yield func(topic, verdict) bool) {
		kind := Channel
		if m.Shard {
			kind = Shard
		}
		if h.topics[kind][m.Channel] != nil && !yield(topic{kind, m.Channel}, matched) || m.Shard {
			return
		}
		for pattern, v := range h.patterns.matching(m.Channel) {
			if !yield(topic{Pattern, pattern}, v) {
				return
			}
		}
	}
}

// Deliver posts each message to its subscribers. It drops those of a pattern that it could
// not afford to try, as they may have missed one.
func (h *Hub) Deliver(messages []command.Message) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, m := range messages {
		// The subscribers share one copy. The original would keep its whole entry alive.
		var kept *command.Message
		var body *budget.Shared
		for t, v := range h.matching(m) {
			audience := h.topics[t.kind][t.name]
			if v == untried {
				audience.drop(errUntried)
				continue
			}
			if kept == nil {
				kept = &command.Message{Channel: strings.Clone(m.Channel), Payload: strings.Clone(m.Payload)}
				body = mailbox.NewBody(len(m.Channel) + len(m.Payload))
			}
			if t.kind != Pattern {
				t.name = kept.Channel
			}
			for s := range audience {
				s.box.Post(letter{t, kept, body})
			}
		}
	}
}

// Gap drops every subscriber, as that is the only way to tell them.
func (h *Hub) Gap() {
	h.mu.RLock()
	defer h.mu.RUnlock()
	h.everyone.drop(errGap)
}

// Count returns how many subscriptions a message matches.
func (h *Hub) Count(m command.Message) (n int) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for t, v := range h.matching(m) {
		if v == matched {
			n += len(h.topics[t.kind][t.name])
		}
	}
	return n
}

// Names returns the names of a kind that have a subscriber, in no order.
func (h *Hub) Names(kind Kind) []string {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return slices.Collect(maps.Keys(h.topics[kind]))
}

// Subscribers counts those of one name.
func (h *Hub) Subscribers(kind Kind, name string) int {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return len(h.topics[kind][name])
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
	h.mu.RLock()
	defer h.mu.RUnlock()
	return Stats{len(h.everyone), len(h.topics[Channel]), len(h.topics[Pattern]), len(h.topics[Shard]), h.overflows.Load()}
}

// add and remove are for the holder of the write lock.

func (h *Hub) add(t topic, s *Subscriber) {
	if h.topics[t.kind][t.name] == nil {
		h.topics[t.kind][t.name] = subscribers{}
		if t.kind == Pattern {
			h.patterns.add(t.name)
		}
	}
	h.topics[t.kind][t.name][s] = struct{}{}
}

func (h *Hub) remove(t topic, s *Subscriber) {
	audience := h.topics[t.kind][t.name]
	if delete(audience, s); len(audience) > 0 {
		return
	}
	delete(h.topics[t.kind], t.name)
	if t.kind == Pattern {
		h.patterns.remove(t.name)
	}
}
