package session

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
)

// memoryPerKey is about what a waiter takes for each of its keys, if it is alone in those queues.
const memoryPerKey = 160

// A digest stands for a key that is waited for, or for the name of a consumer group. It has a fixed size, keeps
// no command's memory alive, and is computed before a lock is taken. Its seeds are secret, so two values share
// one only by a chance of 2⁻¹²⁸.
type digest [2]uint64

var digestSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digestOf[T events.WaitKey | string](value T) digest {
	return digest{maphash.Comparable(digestSeeds[0], value), maphash.Comparable(digestSeeds[1], value)}
}

// digestsOf returns one digest for each different key, in no order.
func digestsOf(keys []events.WaitKey) []digest {
	digests := make([]digest, len(keys))
	for i, key := range keys {
		digests[i] = digestOf(key)
	}
	slices.SortFunc(digests, func(a, b digest) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	return slices.Compact(digests)
}

// A queueKind tells the queues at one key apart.
type queueKind struct {
	mode  command.WaitMode
	group digest
	// A try that finds nothing speaks for its whole queue, so consumers share one only if they claim the same entries.
	claims  bool
	minIdle int64
}

// A queue is the waiters of one kind at one key, oldest first. It is empty only once it has been removed.
//
// A queue is ready from when its key is filled until a try finds nothing there. Its waiters are then
// given turns. The queues of plain readers are never ready, because those are all woken at once.
type queue struct {
	waiters []*waiter
	next    *queue // at the same key; only a stream has several

	// These are the earliest and the latest wakeup that no try has answered. Both are 0 unless it is ready.
	readySince, latest wakeup
	served             int32 // how many waiters it has served since a try last found nothing
	listed             bool  // in waitQueues.ready
}

func (q *queue) isReady() bool { return q.readySince != 0 && len(q.waiters) > 0 }

// window returns how many of its waiters try at once. The number of elements is unknown, so the
// window doubles while all are served. No more tries are then wasted than have succeeded, but for one.
func (q *queue) window() int { return max(1, int(q.served)) }

// foundEmpty follows a try that found nothing, and that began after a wakeup.
func (q *queue) foundEmpty(after wakeup) {
	q.served = 0
	if q.latest <= after {
		q.readySince, q.latest = 0, 0
	} else {
		q.readySince = max(q.readySince, after+1)
	}
}

// placeOf returns the index that w has, or would have.
func (q *queue) placeOf(w *waiter) int {
	at, _ := slices.BinarySearchFunc(q.waiters, w.number, func(other *waiter, number uint64) int { return cmp.Compare(other.number, number) })
	return at
}

// delete moves the fewer of the waiters before and behind w.
func (q *queue) delete(w *waiter) {
	at := q.placeOf(w)
	if at >= len(q.waiters)/2 {
		q.waiters = slices.Delete(q.waiters, at, at+1)
		return
	}
	copy(q.waiters[1:], q.waiters[:at])
	q.waiters[0], q.waiters = nil, q.waiters[1:]
}

// queuesByKey has the first queue at each key. One waiter may be in a million queues, so they are kept small.
type queuesByKey map[digest]*queue

func (qs queuesByKey) find(key digest, kind queueKind) (found, before *queue) {
	for found = qs[key]; found != nil && found.waiters[0].kind != kind; found = found.next {
		before = found
	}
	return found, before
}

func (qs queuesByKey) add(key digest, w *waiter) {
	q, _ := qs.find(key, w.kind)
	if q == nil {
		q = &queue{next: qs[key]}
		qs[key] = q
	}
	q.waiters = slices.Insert(q.waiters, q.placeOf(w), w)
}

// remove returns the queue that w was in.
func (qs queuesByKey) remove(key digest, w *waiter) *queue {
	q, before := qs.find(key, w.kind)
	q.delete(w)
	switch {
	case len(q.waiters) > 0:
	case before != nil:
		before.next = q.next
	case q.next != nil:
		qs[key] = q.next
	default:
		delete(qs, key)
	}
	return q
}
