package pubsub

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/protocol/directory"
)

// MaxNodeSubscriptions bounds the subscriptions of all subscribers together. The directory has
// further limits, on the topics.
const MaxNodeSubscriptions = 1_000_000

// A registry knows the subscribers of each topic, and keeps the directory's counts in step.
// Neither the goroutine that applies the log nor a publisher takes its lock.
type registry struct {
	directory     *directory.Directory
	subscriptions atomic.Int64

	mu     sync.Mutex
	topics [directory.Kinds]map[string]group // by name; no group is empty
	held   map[*Subscriber]int               // the number of subscriptions of each subscriber that has any
}

// A group is the subscribers of one topic, who share one copy of its name.
type group struct {
	topic   directory.Topic
	members map[*Subscriber]struct{}
}

func newRegistry(dir *directory.Directory) *registry {
	return &registry{directory: dir, topics: [directory.Kinds]map[string]group{{}, {}, {}}, held: map[*Subscriber]int{}}
}

func (r *registry) isEmpty() bool { return r.subscriptions.Load() == 0 }

// add subscribes s to all of the topics, which must be new to it, or to none. It returns the
// topics with copies of their names, which the caller may keep.
func (r *registry) add(s *Subscriber, topics []directory.Topic) (kept []directory.Topic, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.subscriptions.Load()+int64(len(topics)) > MaxNodeSubscriptions {
		return nil, fmt.Errorf("ERR the clients of one node may have at most %d subscriptions", MaxNodeSubscriptions)
	}
	for _, t := range topics {
		g, known := r.topics[t.Kind][t.Name]
		if !known {
			g.topic = directory.Topic{Kind: t.Kind, Name: strings.Clone(t.Name)}
		}
		kept = append(kept, g.topic)
	}
	// Once the directory counts a subscriber, Deliver must not take the registry for empty.
	r.subscriptions.Add(int64(len(kept)))
	err = r.directory.Add(kept)
	if err != nil {
		r.subscriptions.Add(-int64(len(kept)))
		return nil, err
	}
	for _, t := range kept {
		if r.topics[t.Kind][t.Name].members == nil {
			r.topics[t.Kind][t.Name] = group{t, map[*Subscriber]struct{}{}}
		}
		r.topics[t.Kind][t.Name].members[s] = struct{}{}
		r.held[s]++
	}
	return kept, nil
}

// remove unsubscribes s from those of the topics that it has.
func (r *registry) remove(s *Subscriber, topics []directory.Topic) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.removeLocked(s, topics)
}

func (r *registry) removeLocked(s *Subscriber, topics []directory.Topic) {
	var ended []directory.Topic
	for _, t := range topics {
		g := r.topics[t.Kind][t.Name]
		_, subscribed := g.members[s]
		if !subscribed {
			continue
		}
		delete(g.members, s)
		if len(g.members) == 0 {
			delete(r.topics[t.Kind], t.Name)
		}
		ended = append(ended, g.topic)
	}
	r.held[s] -= len(ended)
	if r.held[s] == 0 {
		delete(r.held, s)
	}
	r.directory.Remove(ended)
	r.subscriptions.Add(-int64(len(ended)))
}

// post puts a message in the mailbox of each subscriber of its topic.
func (r *registry) post(d delivery) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for s := range r.topics[d.Kind][d.Name].members {
		s.box.Post(d)
	}
}

func (r *registry) wake(kind Kind) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, g := range r.topics[kind] {
		for s := range g.members {
			s.Wake()
		}
	}
}

func (r *registry) dropAll(why error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for s := range r.held {
		s.box.Drop(why)
	}
}

// dropCostliest drops the subscribers whose patterns cost most, until trying the remaining patterns
// on a channel takes at most budget steps. The subscribers of one pattern share its cost. Their
// patterns are removed at once, so that the next message does not pay for them while their
// connections close.
func (r *registry) dropCostliest(candidates []directory.Candidate, channel string, budget int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var total int64
	shares, patterns := map[*Subscriber]float64{}, map[*Subscriber][]*directory.Candidate{}
	for i, c := range candidates {
		members := r.topics[Pattern][c.Text].members
		for s := range members {
			shares[s] += float64(c.Steps(channel)) / float64(len(members))
			patterns[s] = append(patterns[s], &candidates[i])
		}
		if len(members) > 0 {
			total += int64(c.Steps(channel))
		}
	}
	costliestFirst := func(a, b *Subscriber) int { return cmp.Compare(shares[b], shares[a]) }
	for _, s := range slices.SortedFunc(maps.Keys(shares), costliestFirst) {
		if total <= budget {
			return
		}
		var topics []directory.Topic
		for _, c := range patterns[s] {
			g := r.topics[Pattern][c.Text]
			topics = append(topics, g.topic)
			if len(g.members) == 1 {
				total -= int64(c.Steps(channel))
			}
		}
		s.box.Drop(errCostly)
		r.removeLocked(s, topics)
	}
}

func (r *registry) stats() Stats {
	r.mu.Lock()
	defer r.mu.Unlock()
	return Stats{Subscribers: len(r.held), Channels: len(r.topics[Channel]), Patterns: len(r.topics[Pattern]), ShardChannels: len(r.topics[Shard])}
}
