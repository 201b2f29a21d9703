package pubsub

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/protocol/directory"
)

const (
	// maxQueueBytes is the size at which the queue takes no further batch.
	maxQueueBytes = 64 << 20
	// paceBytes is the size past which this node's publishers wait: about a thousand short messages.
	paceBytes = 64 << 10
	// maxBatchBytes is the size at which a batch takes no further message.
	maxBatchBytes = 1 << 20
	// These are the bytes that a batch and a message take, beside the text.
	batchOverhead, messageOverhead = 96, 48

	// maxWaitSteps is how many steps of matching may pass before a waiting batch is late. They take
	// a second or two.
	maxWaitSteps = 1 << 30
)

// A batch holds messages of one log entry, or else marks a gap in the messages.
type batch struct {
	messages []events.Message
	gap      error // why messages are missing here
	bytes    int64
	queuedAt int64 // the queue's count of steps when the batch was added

	// The queue's lock guards these.
	next *batch
	done chan struct{} // closed when it leaves the queue; nil unless someone waits for that
}

// newBatch copies as many of the messages as fit in one batch.
func newBatch(messages []events.Message) *batch {
	b, n := &batch{bytes: batchOverhead}, 0
	for ; n < len(messages) && b.bytes < maxBatchBytes; n++ {
		b.bytes += int64(messageOverhead + len(messages[n].Channel) + len(messages[n].Payload))
	}
	b.messages = make([]events.Message, n)
	for i, m := range messages[:n] {
		b.messages[i] = events.Message{Channel: strings.Clone(m.Channel), Payload: strings.Clone(m.Payload), Shard: m.Shard}
	}
	return b
}

// A queue holds batches until the hub has posted them. Pushing never waits for the hub.
type queue struct {
	filled notify.Signal // signals that there may be a first batch
	bytes  atomic.Int64
	steps  atomic.Int64 // the matching done so far, by which the queue measures time

	mu         sync.Mutex
	head, tail *batch
}

func newQueue() *queue { return &queue{filled: notify.NewSignal()} }

// push adds copies of messages, as the originals would keep their whole log entry alive. Once
// the queue is full, a gap takes the place of the rest.
func (q *queue) push(messages []events.Message) {
	for len(messages) > 0 {
		if q.bytes.Load() >= maxQueueBytes {
			q.pushGap(errQueueFull)
			return
		}
		b := newBatch(messages)
		messages = messages[len(b.messages):]
		q.mu.Lock()
		q.append(b)
		q.mu.Unlock()
	}
}

// pushGap adds a gap, unless the queue already ends in one that the hub has yet to reach.
func (q *queue) pushGap(why error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.tail == q.head || q.tail.gap == nil {
		q.append(&batch{gap: why})
	}
}

func (q *queue) append(b *batch) {
	b.queuedAt = q.steps.Load()
	q.bytes.Add(b.bytes)
	if q.tail == nil {
		q.head = b
	} else {
		q.tail.next = b
	}
	q.tail = b
	q.filled.Send()
}

// first returns the oldest batch, or nil. It stays in the queue until pop.
func (q *queue) first() *batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.head
}

func (q *queue) pop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	b := q.head
	q.head = b.next
	if q.head == nil {
		q.tail = nil
	}
	q.bytes.Add(-b.bytes)
	if b.done != nil {
		close(b.done)
	}
}

// drained returns a channel that is closed once the present batches have left.
func (q *queue) drained() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.tail == nil {
		done := make(chan struct{})
		close(done)
		return done
	}
	if q.tail.done == nil {
		q.tail.done = make(chan struct{})
	}
	return q.tail.done
}

// charge adds to the count of matching steps.
func (q *queue) charge(steps int64) { q.steps.Add(steps) }

// isLate reports whether matching has held up a batch for too long. Once the queue is half
// full, the most steps that one message may take are already too many.
func (q *queue) isLate(b *batch) bool {
	waited := q.steps.Load() - b.queuedAt
	return waited > maxWaitSteps || waited > directory.MaxSteps && q.bytes.Load() > maxQueueBytes/2
}
