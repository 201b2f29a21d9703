package pubsub

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/mailbox"
)

// The limits on subscriptions.
const (
	// MaxSubscriptions and MaxNameBytes bound those of one subscriber.
	MaxSubscriptions = 100_000
	MaxNameBytes     = 16 << 20

	// Messages are matched with patterns while the log waits. MaxPatterns bounds the
	// different patterns of a node, and MaxPatternLength the bytes of each.
	MaxPatterns      = 10_000
	MaxPatternLength = 1024
)

// A Subscriber is one connection's subscriptions, and its mailbox. Only one goroutine at
// a time may use it, except for Arrived and Err.
type Subscriber struct {
	hub       *Hub
	names     [kinds]map[string]struct{}
	nameBytes int
	box       *mailbox.Box[letter]
}

// NewSubscriber returns a Subscriber to nothing.
func (h *Hub) NewSubscriber(link mailbox.Link) *Subscriber {
	return &Subscriber{
		hub: h, names: [kinds]map[string]struct{}{{}, {}, {}},
		box: mailbox.New[letter](link, &h.overflows),
	}
}

// Len counts the subscriptions of all kinds.
func (s *Subscriber) Len() int {
	return len(s.names[Channel]) + len(s.names[Pattern]) + len(s.names[Shard])
}

// Memory returns about how many bytes the subscriptions take, here and in the hub.
func (s *Subscriber) Memory() int {
	const perSubscription = 320
	return s.nameBytes + perSubscription*s.Len()
}

// Count counts those of one kind.
func (s *Subscriber) Count(kind Kind) int { return len(s.names[kind]) }

// Tally is the number in a confirmation. Redis counts channels and patterns together.
func (s *Subscriber) Tally(kind Kind) int {
	if kind == Shard {
		return len(s.names[Shard])
	}
	return len(s.names[Channel]) + len(s.names[Pattern])
}

// Names returns the subscriptions of a kind, in order.
func (s *Subscriber) Names(kind Kind) []string { return slices.Sorted(maps.Keys(s.names[kind])) }

func (s *Subscriber) has(t topic) bool {
	_, ok := s.names[t.kind][t.name]
	return ok
}

// Subscribe adds all of the names or none, and returns the tally after each. Its error
// begins with a reply code.
func (s *Subscriber) Subscribe(kind Kind, names []string) (tallies []int, err error) {
	fresh, err := s.admit(kind, names)
	if err != nil {
		return nil, err
	}
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if kind == Pattern {
		maps.DeleteFunc(fresh, func(name string, _ struct{}) bool { return h.topics[Pattern][name] != nil })
		if len(h.topics[Pattern])+len(fresh) > MaxPatterns {
			return nil, fmt.Errorf("ERR the clients of one node may subscribe to at most %d different patterns", MaxPatterns)
		}
	}
	for _, name := range names {
		if t := (topic{kind, name}); !s.has(t) {
			t.name = strings.Clone(name)
			s.names[kind][t.name] = struct{}{}
			s.nameBytes += len(name)
			h.add(t, s)
			h.everyone[s] = struct{}{}
		}
		tallies = append(tallies, s.Tally(kind))
	}
	return tallies, nil
}

// admit returns the names that are new to s, if it has room for them.
func (s *Subscriber) admit(kind Kind, names []string) (map[string]struct{}, error) {
	fresh, size := map[string]struct{}{}, s.nameBytes
	for _, name := range names {
		if kind == Pattern && len(name) > MaxPatternLength {
			return nil, fmt.Errorf("ERR a pattern may have at most %d bytes", MaxPatternLength)
		}
		if _, repeated := fresh[name]; !repeated && !s.has(topic{kind, name}) {
			fresh[name] = struct{}{}
			size += len(name)
		}
		if s.Len()+len(fresh) > MaxSubscriptions || size > MaxNameBytes {
			return nil, fmt.Errorf("ERR a connection may have at most %d subscriptions, whose names have at most %d bytes in all",
				MaxSubscriptions, MaxNameBytes)
		}
	}
	return fresh, nil
}

// Unsubscribe removes the names, and returns the tally after each. What has already
// arrived for them stays in the mailbox.
func (s *Subscriber) Unsubscribe(kind Kind, names []string) (tallies []int) {
	h := s.hub
	for _, name := range names {
		if t := (topic{kind, name}); s.has(t) {
			delete(s.names[kind], name)
			s.nameBytes -= len(name)
			h.mu.Lock()
			if h.remove(t, s); s.Len() == 0 {
				delete(h.everyone, s)
			}
			h.mu.Unlock()
		}
		tallies = append(tallies, s.Tally(kind))
	}
	return tallies
}

// UnsubscribeAll is Unsubscribe for every name of every kind.
func (s *Subscriber) UnsubscribeAll() {
	for kind := range kinds {
		s.Unsubscribe(kind, s.Names(kind))
	}
}

// DiscardUnwanted takes out of the mailbox what came by subscriptions that have ended.
func (s *Subscriber) DiscardUnwanted() { s.box.Discard(func(l letter) bool { return !s.has(l.topic) }) }

// Arrived signals that there may be something to Drain.
func (s *Subscriber) Arrived() <-chan struct{} { return s.box.Arrived() }

// Drain passes the messages that have arrived to send, in order.
func (s *Subscriber) Drain(send func(reply.Value)) { s.box.Drain(func(l letter) { send(l.push()) }) }

// Err says why the subscriber was dropped, if it was.
func (s *Subscriber) Err() error { return s.box.Err() }
