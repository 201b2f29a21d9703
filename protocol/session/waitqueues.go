package session

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/internal/notify"
)

// keysPerLock is how many of its keys a waiter visits before it lets go of the lock, for which the goroutine
// that applies the log may be waiting.
const keysPerLock = 256

// waitQueues holds the blocked clients of a node. The zero value is ready for use.
//
// A stream has several queues: one for each consumer group, and one for its plain readers. Plain readers take
// nothing away, so all of them are woken at once.
type waitQueues struct {
	mu         sync.Mutex
	waiters    map[*waiter]struct{}
	queues     queuesByKey
	asleep     int
	lastWakeup wakeup

	turns      atomic.Uint64        // counts the tries that have ended, and the waiters that have left
	turnsEnded notify.Value[uint64] // a recent value of turns
}

// A wakeup numbers a reason to wake waiters, from 1. It keeps its number as it is passed down a queue, so a
// waiter that has timed out can tell which wakeups began before that.
type wakeup uint64

// A waiter is one blocked client. Apart from the first three, its fields are guarded by waitQueues.mu.
type waiter struct {
	keys []digest
	kind queueKind
	wake notify.Signal

	asleep  bool // its first try found nothing
	firstIn int  // how many of its queues it is first in
	// trying is the earliest wakeup that the try under way answers, and woken the earliest since that began.
	trying, woken wakeup
}

func newWaiter(wait command.Wait) *waiter {
	return &waiter{keys: digestsOf(wait.Keys), kind: queueKind{wait.Mode, digestOf(wait.Group)}, wake: notify.NewSignal()}
}

// competes reports whether the waiter takes something away, so that the order of its queues matters.
func (w *waiter) competes() bool { return w.kind.mode != command.Reading }

// pending returns the earliest wakeup for which w has yet to finish a try, or 0.
func (w *waiter) pending() wakeup { return cmp.Or(w.trying, w.woken) }

func (w *waiter) wakeFor(reason wakeup) {
	w.woken = min(reason, cmp.Or(w.woken, reason))
	w.wake.Send()
}

// eachKey calls visit for each key of w, with the lock held, until it returns false.
func (q *waitQueues) eachKey(w *waiter, visit func(key digest) bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, key := range w.keys {
		if i > 0 && i%keysPerLock == 0 {
			q.mu.Unlock()
			q.mu.Lock()
		}
		if !visit(key) {
			return
		}
	}
}

// anyAhead reports whether a waiter ahead of w, in any of its queues, satisfies match. Before w joins, all are ahead.
func (q *waitQueues) anyAhead(w *waiter, match func(*waiter) bool) (found bool) {
	if !w.competes() {
		return false
	}
	q.eachKey(w, func(key digest) bool {
		waiters := q.queues.waitersOf(key, w.kind)
		at := slices.IndexFunc(waiters, func(other *waiter) bool { return other == w || match(other) })
		found = at >= 0 && waiters[at] != w
		return !found
	})
	return found
}

// await returns once done is true, or ctx has ended. It calls done again whenever a waiter has had its turn.
// That may take long, so no lock is held meanwhile.
func (q *waitQueues) await(ctx context.Context, done func() bool) {
	for ctx.Err() == nil {
		before := q.turnsEnded.Load()
		if done() {
			return
		}
		_, _ = q.turnsEnded.Await(ctx, func(now uint64) bool { return now != before })
	}
}

func (q *waitQueues) endTurn() { q.turnsEnded.Store(q.turns.Add(1)) }

// awaitLastTurn is for a waiter that has timed out. It reports whether a wakeup that is being passed down its
// queues reaches it. A queue is served one waiter at a time, and what was pushed before the timeout is still theirs.
//
// It waits for no later wakeup, because a busy stream never runs out of them. Nor does it wait beyond limit:
// without a leader, each try ahead takes a request timeout.
func (q *waitQueues) awaitLastTurn(ctx context.Context, w *waiter, limit time.Duration) (reached bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	q.mu.Lock()
	cutoff := q.lastWakeup
	q.mu.Unlock()
	q.await(ctx, func() bool {
		underWay := q.anyAhead(w, func(other *waiter) bool { return other.pending() != 0 && other.pending() <= cutoff })
		q.mu.Lock()
		defer q.mu.Unlock()
		reached = w.woken != 0
		return reached || !underWay
	})
	return reached
}

// join comes before the first try, so that no push can fall between the two.
func (q *waitQueues) join(w *waiter) {
	q.mu.Lock()
	if q.queues == nil {
		q.waiters, q.queues = map[*waiter]struct{}{}, queuesByKey{}
	}
	q.waiters[w] = struct{}{}
	q.mu.Unlock()
	q.eachKey(w, func(key digest) bool {
		q.queues.add(key, w)
		return true
	})
}

// beginTry comes before a try, which answers all the wakeups so far.
func (q *waitQueues) beginTry(w *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	w.trying, w.woken = w.woken, 0
	select {
	case <-w.wake:
	default:
	}
}

// sleep follows a try that found nothing.
func (q *waitQueues) sleep(w *waiter) {
	defer q.endTurn()
	q.mu.Lock()
	defer q.mu.Unlock()
	w.trying = 0
	if !w.asleep {
		w.asleep = true
		q.asleep++
	}
}

// leave takes w out of its queues, and wakes the next in each if there may be something left for them.
func (q *waitQueues) leave(w *waiter, served bool) {
	defer q.endTurn()
	q.mu.Lock()
	if served && w.pending() == 0 {
		q.lastWakeup++
		w.trying = q.lastWakeup
	}
	q.mu.Unlock()
	q.eachKey(w, func(key digest) bool {
		next := q.queues.remove(key, w)
		if next != nil && w.competes() && w.pending() != 0 {
			next.wakeFor(w.pending())
		}
		return true
	})

	q.mu.Lock()
	defer q.mu.Unlock()
	if w.asleep {
		q.asleep--
	}
	delete(q.waiters, w)
	if len(q.waiters) == 0 && len(w.keys) > keysPerLock {
		q.waiters, q.queues = nil, nil // a map keeps the memory of its largest size
	}
}

// wake follows a log entry, on the goroutine that applies the log. Its work grows with the size of the entry and
// the number of waiters, but not with the number of keys that they wait for.
func (q *waitQueues) wake(notices events.Notices) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lastWakeup++
	if len(q.waiters) == 0 {
		return
	}
	if notices.Swapped || notices.Emptied {
		for w := range q.waiters {
			if w.firstIn > 0 || !w.competes() {
				q.wakeIfAffected(w, notices.Swapped)
			}
		}
	}
	q.wakeAt(notices.Dropped, false)
	q.wakeAt(notices.Filled, true)
}

// wakeAt wakes the first in each queue at the keys, and all plain readers.
func (q *waitQueues) wakeAt(keys []events.WaitKey, filled bool) {
	// An entry may name a key thousands of times, and a key may have thousands of waiters.
	done := map[*queue]bool{}
	for _, key := range keys {
		for at := q.queues[digestOf(key)]; at != nil && !done[at]; at = at.next {
			done[at] = true
			waiters := at.waiters
			if waiters[0].competes() {
				waiters = waiters[:1]
			}
			for _, w := range waiters {
				q.wakeIfAffected(w, filled)
			}
		}
	}
}

// wakeIfAffected follows a change to one of a waiter's keys. If the key has only lost something, that matters
// only to a stream's consumer, whose group may be gone.
func (q *waitQueues) wakeIfAffected(w *waiter, filled bool) {
	if filled || w.kind.mode == command.Consuming {
		w.wakeFor(q.lastWakeup)
	}
}

func (q *waitQueues) countAsleep() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.asleep
}
