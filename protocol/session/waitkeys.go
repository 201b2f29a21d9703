package session

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
)

// memoryPerKey is about what a waiter takes for each of its keys, if it is alone in those queues.
const memoryPerKey = 128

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
}

// A queue is the waiters of one kind at one key, oldest first. It is never empty.
type queue struct {
	waiters []*waiter
	next    *queue // at the same key; only a stream has several
}

// queuesByKey has the first queue at each key. One waiter may be in a million queues, so they are kept small.
type queuesByKey map[digest]*queue

func (qs queuesByKey) find(key digest, kind queueKind) (found, before *queue) {
	for found = qs[key]; found != nil && found.waiters[0].kind != kind; found = found.next {
		before = found
	}
	return found, before
}

func (qs queuesByKey) waitersOf(key digest, kind queueKind) []*waiter {
	q, _ := qs.find(key, kind)
	if q == nil {
		return nil
	}
	return q.waiters
}

func (qs queuesByKey) add(key digest, w *waiter) {
	q, _ := qs.find(key, w.kind)
	if q == nil {
		q = &queue{next: qs[key]}
		qs[key] = q
		w.firstIn++
	}
	q.waiters = append(q.waiters, w)
}

// remove returns the waiter that is then first in the queue, if there is one.
func (qs queuesByKey) remove(key digest, w *waiter) (first *waiter) {
	q, before := qs.find(key, w.kind)
	at := slices.Index(q.waiters, w)
	q.waiters = slices.Delete(q.waiters, at, at+1)
	switch {
	case len(q.waiters) > 0:
		if at == 0 {
			q.waiters[0].firstIn++
		}
		return q.waiters[0]
	case before != nil:
		before.next = q.next
	case q.next != nil:
		qs[key] = q.next
	default:
		delete(qs, key)
	}
	return nil
}
