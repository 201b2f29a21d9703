package target

import (
	"context"
	"errors"
	"slices"
	"sync"
)

const (
	// window is how many transactions may be unanswered.
	window = 4
	// A queue takes no further batch while it has so many, or so many bytes.
	maxQueuedBatches = 16
	maxQueuedBytes   = 8 << 20
)

var errCannotSplit = errors.New("it refused a transaction just after a lost connection, so that the transaction cannot safely be split")

// A queue is the batches that the cluster has not answered, in order. Any goroutine may use it.
type queue struct {
	limits limits

	mu      sync.Mutex
	changed chan struct{} // nil while nobody waits
	batches []*batch
	serial  int64               // of the latest batch that was answered
	sealed  int                 // how many batches have been sent, and so take no more units
	held    bool                // no further batch may be sealed
	closed  bool                // the cluster has been cut over, so further units are dropped
	ended   error               // why the writer has stopped for good, if it has
	given   map[string]Position // for each source, up to where the queue or the shard has had its stream
	bare    map[string]Position // positions that are later than that of their source's last unit
	applied map[string]int64    // for each source whose copy is whole, the offset up to which its writes have been applied
}

func newQueue(l limits) *queue {
	return &queue{limits: l, given: map[string]Position{}, bare: map[string]Position{}, applied: map[string]int64{}}
}

// await waits until ready reports true. The caller holds the lock, and so does ready.
func (q *queue) await(ctx context.Context, ready func() bool) error {
	for !ready() {
		if q.changed == nil {
			q.changed = make(chan struct{})
		}
		changed := q.changed
		q.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		q.mu.Lock()
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func (q *queue) wake() {
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
}

// newest returns the index of the source's newest batch in the current copy, or -1.
func (q *queue) newest(source string) int {
	for i, b := range slices.Backward(q.batches) {
		if b.restart != nil {
			break
		}
		if b.source == source {
			return i
		}
	}
	return -1
}

func (q *queue) hasRoom() bool {
	size := 0
	for _, b := range q.batches {
		size += len(b.body)
	}
	return len(q.batches) < maxQueuedBatches && size < maxQueuedBytes
}

// add puts a unit in the newest batch of its source, or waits for room for a new one. It drops one that it has had.
func (q *queue) add(ctx context.Context, u Unit, restart []string) error {
	size, selects, err := q.limits.measure(u)
	if err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.hasHad(u.Source, u.After) {
		return nil
	}
	delete(q.bare, u.Source)
	i := q.newest(u.Source)
	if restart != nil || i < q.sealed || !q.limits.allowBatch(q.batches[i].load.plus(size).plus(selecting)) {
		if err := q.await(ctx, func() bool { return q.closed || q.hasRoom() }); err != nil || q.closed {
			return err
		}
		i, q.batches = len(q.batches), append(q.batches, &batch{source: u.Source, restart: restart})
		q.wake()
	}
	q.batches[i].add(u, size, selects)
	if u.After.ID != "" {
		q.given[u.Source] = u.After
	}
	return nil
}

// addBare queues the positions that no unit has brought, as far as there is room.
func (q *queue) addBare() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for source, position := range q.bare {
		if q.hasRoom() {
			b := &batch{source: source}
			b.add(Unit{After: position}, load{}, false)
			q.batches = append(q.batches, b)
			delete(q.bare, source)
			q.wake()
		}
	}
}

// addEmpty queues a batch without writes or a position, if there is room.
func (q *queue) addEmpty() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.hasRoom() {
		b := new(batch)
		b.add(Unit{}, load{}, false)
		q.batches = append(q.batches, b)
		q.wake()
	}
}

// firstSerial returns the serial of the oldest batch, which may be yet to come.
func (q *queue) firstSerial() int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.serial + 1
}

// take waits until the batch with that serial may be sent, and counts it as sent.
func (q *queue) take(ctx context.Context, serial int64) (*batch, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var i int
	err := q.await(ctx, func() bool {
		i = int(serial - q.serial - 1)
		if i >= min(len(q.batches), window) || q.held && i >= q.sealed {
			return false
		}
		return i == 0 || q.batches[i-1].load.costly == 0 || !q.batches[i-1].divisible()
	})
	if err != nil {
		return nil, err
	}
	q.sealed = max(q.sealed, i+1)
	q.batches[i].unanswered++
	return q.batches[i], nil
}

// done removes the oldest batch, which has been applied.
func (q *queue) done() {
	q.mu.Lock()
	defer q.mu.Unlock()
	b := q.batches[0]
	if b.position().ID != "" {
		q.applied[b.source] = b.passed
	}
	q.batches = slices.Delete(q.batches, 0, 1)
	q.serial++
	q.sealed--
	q.wake()
}

// refused notes that one copy of a batch will never be applied.
func (q *queue) refused(b *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	b.unanswered--
}

// splitOldest splits the oldest batch, unless the cluster may have, or may yet get, a batch under its old serial.
// Nothing may be sending.
func (q *queue) splitOldest() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.ContainsFunc(q.batches, func(b *batch) bool { return b.unanswered > 0 }) {
		return errCannotSplit
	}
	first, second := q.batches[0].split()
	q.batches = slices.Replace(q.batches, 0, 1, first, second)
	q.sealed++
	return nil
}

// waitUntil waits for a condition on the queue.
func (q *queue) waitUntil(ctx context.Context, ready func() bool) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.await(ctx, ready)
}

// hold stops, or resumes, the sending of batches that have never been sent.
func (q *queue) hold(held bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held = held
	q.wake()
}

// awaitAnswers waits until every batch that was sent has been applied. It fails if the writer has stopped.
func (q *queue) awaitAnswers(ctx context.Context) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.await(ctx, func() bool { return q.sealed == 0 || q.ended != nil }); err != nil {
		return err
	}
	return q.ended
}

// end notes that nothing more will be sent.
func (q *queue) end(why error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ended = why
	q.wake()
}

// close drops all further units.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.wake()
}
