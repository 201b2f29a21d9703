package sharding

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// maxRelayBytes bounds the messages that wait for one shard, unless there is only one. Any more are dropped.
	maxRelayBytes = 32 << 20
	// relayBatchBytes is about the most that one step carries.
	relayBatchBytes = 256 << 10
	// messageOverhead is what a message counts for, beyond its text.
	messageOverhead = 64
	// relayPause separates the tries at a batch that was not applied.
	relayPause = 20 * time.Millisecond
)

// A relay passes the messages of this node's clients on to the other shards, in order. As in Redis, each is delivered at most once:
// a batch is dropped if it may have arrived, or if its shard stays down for the request timeout.
type relay struct {
	local *local
	peers *peers
	added notify.Signal

	mu     sync.Mutex
	queues map[shard.ID]*relayQueue
}

// A relayQueue has the messages for one shard.
type relayQueue struct {
	messages []shard.Message
	bytes    int
	dropped  int
	draining bool // a goroutine is sending them
	// addr is that of a member that took the latest batch. Only that goroutine uses it.
	addr string
}

func newRelay(l *local, p *peers) *relay {
	return &relay{local: l, peers: p, added: notify.NewSignal(), queues: map[shard.ID]*relayQueue{}}
}

func sizeOf(m shard.Message) int { return len(m.Channel) + len(m.Payload) + messageOverhead }

func (r *relay) enqueue(messages []events.Message) {
	s := r.local.state.Load()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, other := range s.Shards {
		if other.ID == s.Self {
			continue
		}
		q := r.queues[other.ID]
		if q == nil {
			q = new(relayQueue)
			r.queues[other.ID] = q
		}
		for _, m := range messages {
			q.add(shard.Message{Channel: m.Channel, Payload: m.Payload})
		}
	}
	r.added.Send()
}

func (q *relayQueue) add(m shard.Message) {
	if q.bytes > 0 && q.bytes+sizeOf(m) > maxRelayBytes {
		q.dropped++
		return
	}
	q.messages, q.bytes = append(q.messages, m), q.bytes+sizeOf(m)
}

func (r *relay) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for {
		select {
		case <-r.added:
		case <-ctx.Done():
			return
		}
		r.mu.Lock()
		for id, q := range r.queues {
			if !q.draining && len(q.messages) > 0 {
				q.draining = true
				running.Go(func() { r.drain(ctx, id, q) })
			}
		}
		r.mu.Unlock()
	}
}

// next takes a batch off a queue. If it returns none, the queue is no longer being drained.
func (r *relay) next(q *relayQueue) (batch []shard.Message, dropped int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := 0
	for limit := q.bytes - relayBatchBytes; count < len(q.messages) && q.bytes > limit; count++ {
		q.bytes -= sizeOf(q.messages[count])
	}
	batch, dropped = slices.Clone(q.messages[:count]), q.dropped
	clear(q.messages[:count])
	q.messages, q.dropped, q.draining = q.messages[count:], 0, count > 0
	return batch, dropped
}

// discard empties a queue, and counts what it had.
func (r *relay) discard(q *relayQueue) (count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	count, q.messages, q.bytes = len(q.messages), nil, 0
	return count
}

func (r *relay) drain(ctx context.Context, id shard.ID, q *relayQueue) {
	for {
		batch, dropped := r.next(q)
		if dropped > 0 {
			r.local.Log.Warn("dropped messages for a shard that takes them too slowly", "shard", nameOf(r.local.state.Load(), id), "messages", dropped)
		}
		if len(batch) == 0 {
			return
		}
		err := r.send(ctx, id, q, shard.Encode(&shard.Publish{Messages: batch}))
		if err == nil {
			continue
		}
		lost := len(batch)
		if wasNotApplied(err) { // the rest would be stale by the time that the shard is back
			lost += r.discard(q)
		}
		if ctx.Err() == nil {
			r.local.Log.Warn("messages may not have reached a shard", "shard", nameOf(r.local.state.Load(), id), "messages", lost, "err", messageOf(err))
		}
	}
}

func (r *relay) send(ctx context.Context, id shard.ID, q *relayQueue, step string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, r.local.RequestTimeout)
	defer cancel()
	for {
		to, listed := r.local.state.Load().Find(id)
		if !listed {
			return nil
		}
		if !slices.ContainsFunc(to.Members, func(m shard.Member) bool { return m.PeerAddr == q.addr && m.Healthy }) {
			q.addr, err = r.peers.locate(ctx, to)
		}
		if q.addr != "" {
			_, err = bulkStepCall.send(ctx, r.local, to, q.addr, step)
		}
		if err == nil {
			return nil
		}
		q.addr = ""
		if !wasNotApplied(err) || !notify.Sleep(ctx, relayPause) {
			return err
		}
	}
}
