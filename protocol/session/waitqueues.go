package session

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/internal/notify"
)

// stepsPerLock is how many keys or waiters are visited before the lock is let go, for which the goroutine
// that applies the log may be waiting.
const stepsPerLock = 256

// waitQueues holds the blocked clients of a node. The [scheduler] gives them their turns.
//
// A stream has several queues: one for each consumer group and value of CLAIM, and one for its plain readers. Plain readers take
// nothing away, so all of them are woken at once.
type waitQueues struct {
	changed   notify.Signal        // wakes the scheduler when it may have a turn to give
	scheduled notify.Value[uint64] // counts the scheduler's passes

	mu         sync.Mutex
	waiters    map[*waiter]struct{}
	queues     queuesByKey
	ready      []*queue // has every ready queue that the scheduler is not looking at, and some that were ready
	sweep      sweep
	reminders  map[*queue]reminder
	joined     uint64
	asleep     int
	lastWakeup wakeup
	held       bool // no turns are given; see [Blocker.HoldBlocked]
}

func newWaitQueues() *waitQueues { return &waitQueues{changed: notify.NewSignal()} }

// A wakeup numbers a log entry that may concern waiters, from 1.
type wakeup uint64

const anyWakeup wakeup = math.MaxUint64

// A sweep stands for entries that may have changed any key, until the scheduler has visited every queue.
type sweep struct {
	since, latest wakeup // 0 if there are none
	filled        bool   // keys may have gained something, and not only lost
}

// A waiter is one blocked client. Apart from the first four, its fields are guarded by waitQueues.mu.
type waiter struct {
	keys []digest
	kind queueKind
	size int // of its call
	wake notify.Signal

	number uint64 // in the order of joining
	asleep bool   // its first try found nothing
	left   bool
	woken  bool // it is to begin a try
	trying bool // from when it joins or is woken until its try has found nothing; it gets no turn meanwhile

	after wakeup   // the latest before its try began
	part  turnPart // in the turn that woke it
	pass  uint64   // the scheduler's latest in which it was a candidate
}

func newWaiter(wait command.Wait, size int) *waiter {
	kind := queueKind{wait.Mode, digestOf(wait.Group), wait.Claims, wait.MinIdle}
	return &waiter{keys: digestsOf(wait.Keys), kind: kind, size: size, wake: notify.NewSignal()}
}

// competes reports whether the waiter takes something away, so that the order of its queues matters.
func (w *waiter) competes() bool { return w.kind.mode != command.Reading }

// caresAbout reports whether a change to one of its keys matters to the waiter. If the key has only lost
// something, that matters only to those who wait for a lease, and to a stream's consumer, whose group may be gone.
func (w *waiter) caresAbout(filled bool) bool {
	return filled || w.kind.mode == command.Consuming || w.kind.mode == command.Acquiring
}

func (w *waiter) wakeUp() {
	w.woken, w.trying = true, true
	w.wake.Send()
}

// letOthersIn is called with the lock held, before each step of a long loop.
func (q *waitQueues) letOthersIn(step int) {
	if step > 0 && step%stepsPerLock == 0 {
		q.mu.Unlock()
		q.mu.Lock()
	}
}

// anyQueue reports whether match holds for a queue that w is in, or would join. The caller holds the
// lock, which is let go now and then.
func (q *waitQueues) anyQueue(w *waiter, match func(*queue) bool) bool {
	for i, key := range w.keys {
		q.letOthersIn(i)
		at, _ := q.queues.find(key, w.kind)
		if at != nil && match(at) {
			return true
		}
	}
	return false
}

// eachReadyQueue is like anyQueue, and visits all that are ready.
func (q *waitQueues) eachReadyQueue(w *waiter, visit func(*queue)) {
	q.anyQueue(w, func(at *queue) bool {
		if at.isReady() {
			visit(at)
		}
		return false
	})
}

// anyAsleepAhead reports whether a waiter that has yet to join would compete with one that sleeps.
func (q *waitQueues) anyAsleepAhead(w *waiter) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	isAsleep := func(other *waiter) bool { return other.asleep }
	return w.competes() && q.anyQueue(w, func(at *queue) bool { return slices.ContainsFunc(at.waiters, isAsleep) })
}

// anyReady reports whether a queue of w may have been ready since a wakeup up to cutoff. While
// the queues are held, none counts, as there is no turn to wait for.
func (q *waitQueues) anyReady(w *waiter, cutoff wakeup) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.held {
		return false
	}
	if q.sweep.since != 0 && q.sweep.since <= cutoff {
		return true
	}
	return q.anyQueue(w, func(at *queue) bool { return at.isReady() && at.readySince <= cutoff })
}

func (q *waitQueues) latestWakeup() wakeup {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.lastWakeup
}

func (q *waitQueues) isWoken(w *waiter) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return w.woken
}

// await returns once done is true, or limit has passed, or ctx has ended. It calls done again after each pass
// of the scheduler. That call may take long, so no lock is held meanwhile.
func (q *waitQueues) await(ctx context.Context, limit time.Duration, done func() bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for ctx.Err() == nil {
		before := q.scheduled.Load()
		if done() {
			return
		}
		_, _ = q.scheduled.Await(ctx, func(now uint64) bool { return now != before })
	}
}

// awaitLastTurn is for a waiter that has timed out. It reports whether the turns that are under way in its
// queues reach it, because what was pushed before the timeout is still theirs.
//
// It waits for no later wakeup, because a busy stream never runs out of them. Nor does it wait beyond limit:
// without a leader, each try ahead takes a request timeout.
func (q *waitQueues) awaitLastTurn(ctx context.Context, w *waiter, limit time.Duration) (reached bool) {
	cutoff := q.latestWakeup()
	q.await(ctx, limit, func() bool { return q.isWoken(w) || !q.anyReady(w, cutoff) })
	return q.isWoken(w)
}

// join comes before the first try, so that no push can fall between the two.
func (q *waitQueues) join(w *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.queues == nil {
		q.waiters, q.queues = map[*waiter]struct{}{}, queuesByKey{}
	}
	q.joined++
	q.waiters[w], w.number, w.trying = struct{}{}, q.joined, true
	for i, key := range w.keys {
		q.letOthersIn(i)
		q.queues.add(key, w)
	}
}

// beginTry comes before a try, which answers all the wakeups so far.
func (q *waitQueues) beginTry(w *waiter) turnPart {
	q.mu.Lock()
	defer q.mu.Unlock()
	w.woken, w.after = false, q.lastWakeup
	select {
	case <-w.wake:
	default:
	}
	return w.part
}

// sleep follows a try that found nothing. Nor would any other waiter in its queues have.
func (q *waitQueues) sleep(w *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.eachReadyQueue(w, func(at *queue) { at.foundEmpty(w.after) })
	w.trying = w.woken
	if !w.asleep {
		w.asleep = true
		q.asleep++
	}
	q.endTry(w)
}

// leave takes w out of its queues. Served says whether it has had an answer from the cluster.
func (q *waitQueues) leave(w *waiter, served bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	w.left, w.trying = true, true // it holds up the queues that it is still in
	for i, key := range w.keys {
		q.letOthersIn(i)
		at := q.queues.remove(key, w)
		if served && at.isReady() {
			at.served = min(at.served+1, maxTurn)
		}
		if len(at.waiters) == 0 {
			q.cancelReminder(at)
		}
	}
	if w.asleep {
		q.asleep--
	}
	delete(q.waiters, w)
	if len(q.waiters) == 0 && len(w.keys) > stepsPerLock {
		q.waiters, q.queues = nil, nil // a map keeps the memory of its largest size
	}
	q.endTry(w)
}

// endTry lets the scheduler go on with the queues that w has held up. The caller holds the lock.
func (q *waitQueues) endTry(w *waiter) {
	w.part.end()
	w.part = turnPart{}
	if w.competes() {
		q.changed.Send()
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
		q.sweep = sweep{cmp.Or(q.sweep.since, q.lastWakeup), q.lastWakeup, q.sweep.filled || notices.Swapped}
		q.changed.Send()
	}
	if notices.Swapped {
		for w := range q.waiters {
			if !w.competes() {
				w.wakeUp()
			}
		}
	}
	q.wakeAt(notices.Dropped, false)
	q.wakeAt(notices.Filled, true)
}

// wakeAt makes the queues at the keys ready, and wakes their plain readers.
func (q *waitQueues) wakeAt(keys []events.WaitKey, filled bool) {
	// An entry may name a key thousands of times, and a key may have thousands of readers.
	done := map[*queue]bool{}
	for _, key := range keys {
		for at := q.queues[digestOf(key)]; at != nil && !done[at]; at = at.next {
			done[at] = true
			switch first := at.waiters[0]; {
			case !first.caresAbout(filled):
			case first.competes():
				q.makeReady(at, q.lastWakeup, q.lastWakeup)
				q.changed.Send()
			default:
				for _, w := range at.waiters {
					w.wakeUp()
				}
			}
		}
	}
}

// makeReady needs the lock.
func (q *waitQueues) makeReady(at *queue, since, latest wakeup) {
	at.readySince, at.latest = min(since, cmp.Or(at.readySince, since)), max(at.latest, latest)
	if !at.listed {
		at.listed = true
		q.ready = append(q.ready, at)
	}
}

func (q *waitQueues) countAsleep() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.asleep
}
