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
// a time may use it, except for Arrived and Err.
type Subscriber struct {
	hub       *Hub
	names     [directory.Kinds]map[string]struct{}
	nameBytes int
	box       *mailbox.Box[letter]
}

// NewSubscriber returns a Subscriber to nothing.
func (h *Hub) NewSubscriber(link mailbox.Link) *Subscriber {
	return &Subscriber{
		hub: h, names: [directory.Kinds]map[string]struct{}{{}, {}, {}},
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

func (s *Subscriber) has(t directory.Topic) bool {
	_, ok := s.names[t.Kind][t.Name]
	return ok
}

// Subscribe adds all of the names or none, and returns the tally after each. Its error
// begins with a reply code.
func (s *Subscriber) Subscribe(kind Kind, names []string) (tallies []int, err error) {
	fresh, tallies, err := s.admit(kind, names)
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
	return tallies, nil
}

// admit returns the topics that are new to s, if it has room for them, and what the tally will
// be after each name.
func (s *Subscriber) admit(kind Kind, names []string) (fresh []directory.Topic, tallies []int, err error) {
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
		tallies = append(tallies, s.Tally(kind)+len(fresh))
	}
	return fresh, tallies, nil
}

// Unsubscribe removes the names, and returns the tally after each. What has already
// arrived for them stays in the mailbox.
func (s *Subscriber) Unsubscribe(kind Kind, names []string) (tallies []int) {
	var ended []directory.Topic
	for _, name := range names {
		t := directory.Topic{Kind: kind, Name: name}
		if s.has(t) {
			delete(s.names[kind], name)
			s.nameBytes -= len(name)
			ended = append(ended, t)
		}
		tallies = append(tallies, s.Tally(kind))
	}
	s.hub.registry.remove(s, ended)
	return tallies
}

// UnsubscribeAll is Unsubscribe for every name of every kind.
func (s *Subscriber) UnsubscribeAll() {
	for kind := range directory.Kinds {
		s.Unsubscribe(kind, s.Names(kind))
	}
}

// DiscardUnwanted takes out of the mailbox what came by subscriptions that have ended.
func (s *Subscriber) DiscardUnwanted() { s.box.Discard(func(l letter) bool { return !s.has(l.Topic) }) }

// Arrived signals that there may be something to Drain.
func (s *Subscriber) Arrived() <-chan struct{} { return s.box.Arrived() }

// Drain passes the messages that have arrived to send, in order.
func (s *Subscriber) Drain(send func(reply.Value)) { s.box.Drain(func(l letter) { send(l.push()) }) }

// Err says why the subscriber was dropped, if it was.
func (s *Subscriber) Err() error { return s.box.Err() }
