package pubsub

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/internal/mailbox"
)

// MaxSubscriptions and MaxNameBytes bound the subscriptions of one subscriber.
const (
	MaxSubscriptions = 100_000
	MaxNameBytes     = 16 << 20
)

// A Subscriber is one connection's subscriptions, and its mailbox. Only one goroutine at
// a time may use it, except for Arrived and Wake.
type Subscriber struct {
	hub       *Hub
	names     [directory.Kinds]map[string]struct{}
	nameBytes int
	box       *mailbox.Box[delivery]
}

// NewSubscriber returns a Subscriber without subscriptions.
func (h *Hub) NewSubscriber(conn mailbox.Conn) *Subscriber {
	return &Subscriber{
		hub: h, names: [directory.Kinds]map[string]struct{}{{}, {}, {}},
		box: mailbox.New[delivery](conn, &h.overflows),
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

// Count counts the subscriptions of one kind.
func (s *Subscriber) Count(kind Kind) int { return len(s.names[kind]) }

// Total is the number with which Redis confirms a change to subscriptions of a kind.
// Redis counts channels and patterns together.
func (s *Subscriber) Total(kind Kind) int {
	if kind == Shard {
		return len(s.names[Shard])
	}
	return len(s.names[Channel]) + len(s.names[Pattern])
}

// Names returns the subscriptions of a kind, in order.
func (s *Subscriber) Names(kind Kind) []string { return slices.Sorted(maps.Keys(s.names[kind])) }

func (s *Subscriber) has(t directory.Topic) bool {
	_, ok := s.names[t.Kind][t.Name]
	return ok
}

// Subscribe adds all of the names or none, and returns the Total after each. Its error
// begins with a reply code.
func (s *Subscriber) Subscribe(kind Kind, names []string) (totals []int, err error) {
	fresh, totals, err := s.admit(kind, names)
	if err != nil {
		return nil, err
	}
	kept, err := s.hub.registry.add(s, fresh)
	if err != nil {
		return nil, err
	}
	for _, t := range kept {
		s.names[kind][t.Name] = struct{}{}
		s.nameBytes += len(t.Name)
	}
	return totals, nil
}

// admit returns the topics that are new to s, if it has room for them, and what the Total will
// be after each name.
func (s *Subscriber) admit(kind Kind, names []string) (fresh []directory.Topic, totals []int, err error) {
	seen, size := map[string]bool{}, s.nameBytes
	for _, name := range names {
		t := directory.Topic{Kind: kind, Name: name}
		if !seen[name] && !s.has(t) {
			seen[name] = true
			fresh, size = append(fresh, t), size+len(name)
		}
		if s.Len()+len(fresh) > MaxSubscriptions || size > MaxNameBytes {
			return nil, nil, fmt.Errorf("ERR a connection may have at most %d subscriptions, whose names have at most %d bytes in all",
				MaxSubscriptions, MaxNameBytes)
		}
		totals = append(totals, s.Total(kind)+len(fresh))
	}
	return fresh, totals, nil
}

// Unsubscribe removes the names, and returns the Total after each. What has already
// arrived for them stays in the mailbox.
func (s *Subscriber) Unsubscribe(kind Kind, names []string) (totals []int) {
	var ended []directory.Topic
	for _, name := range names {
		t := directory.Topic{Kind: kind, Name: name}
		if s.has(t) {
			delete(s.names[kind], name)
			s.nameBytes -= len(name)
			ended = append(ended, t)
		}
		totals = append(totals, s.Total(kind))
	}
	s.hub.registry.remove(s, ended)
	return totals
}

// UnsubscribeAll is Unsubscribe for every name of every kind.
func (s *Subscriber) UnsubscribeAll() {
	for kind := range directory.Kinds {
		s.Unsubscribe(kind, s.Names(kind))
	}
}

// DiscardUnwanted takes out of the mailbox the messages for subscriptions that have ended.
func (s *Subscriber) DiscardUnwanted() {
	s.box.Discard(func(d delivery) bool { return !s.has(d.Topic) })
}

// Arrived signals that there may be something to Drain.
func (s *Subscriber) Arrived() <-chan struct{} { return s.box.Arrived() }

// Wake signals Arrived without a message.
func (s *Subscriber) Wake() { s.box.Wake() }

// Drain passes the messages that have arrived to send, in order.
func (s *Subscriber) Drain(send func(reply.Value)) { s.box.Drain(func(d delivery) { send(d.push()) }) }
