package session

import (
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/raftnode"
)

func waitFor(keys int) command.Wait {
	wait := command.Wait{Keys: make([]events.WaitKey, keys)}
	for i := range wait.Keys {
		wait.Keys[i].Key = strconv.Itoa(i)
	}
	return wait
}

func TestAWaiterTakesNoMoreThanItIsCountedFor(t *testing.T) {
	const keys = 100_000
	liveBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	q := newWaitQueues()
	before := liveBytes()
	w := newWaiter(waitFor(keys), 0)
	q.join(w)
	q.wake(events.Notices{Swapped: true})
	(&scheduler{queues: q}).finishSweep() // each of its queues is then listed as ready
	perKey := (liveBytes() - before) / keys
	t.Logf("%d bytes for each key", perKey)
	if perKey > memoryPerKey {
		t.Errorf("that is more than %d", memoryPerKey)
	}
	q.leave(w, false)
	if q.queues != nil {
		t.Error("the queues outlive the last waiter")
	}
}

// A testQueues is waitQueues whose scheduler is stepped by hand.
type testQueues struct {
	*waitQueues
	scheduler scheduler
	names     map[*waiter]string
}

func newTestQueues() *testQueues {
	q := newWaitQueues()
	return &testQueues{q, scheduler{queues: q}, map[*waiter]string{}}
}

// add adds a sleeping waiter.
func (q *testQueues) add(name string, keys ...events.WaitKey) *waiter {
	w := newWaiter(command.Wait{Keys: keys}, 0)
	q.names[w] = name
	q.join(w)
	q.findNothing(w)
	return w
}

func (q *testQueues) findNothing(w *waiter) {
	q.beginTry(w)
	q.sleep(w)
}

// expectNext checks whom the next turn would have.
func (q *testQueues) expectNext(t *testing.T, want string) {
	t.Helper()
	var names []string
	for _, c := range q.scheduler.next() {
		names = append(names, q.names[c.waiter])
	}
	if got := strings.Join(names, " "); got != want {
		t.Fatalf("the next turn has %q, want %q", got, want)
	}
}

func TestWaitersOnManyKeysAreWokenInOrder(t *testing.T) {
	q, keys := newTestQueues(), waitFor(3*stepsPerLock).Keys
	keys = append(keys, keys...)
	first := q.add("first", keys...)
	q.add("second", keys...)
	for _, notices := range []events.Notices{{Filled: keys[stepsPerLock:][:1]}, {Swapped: true}} {
		q.wake(notices)
		q.expectNext(t, "first")
		q.findNothing(first)
		q.expectNext(t, "")
	}
	q.leave(first, false)
	q.wake(events.Notices{Swapped: true})
	q.expectNext(t, "second")
}

func TestAWaiterOnTwoKeysOvertakesOnlyInAQueueThatWasReadyLater(t *testing.T) {
	keys := waitFor(2).Keys
	q, a, b := newTestQueues(), keys[0], keys[1]
	older := q.add("older", a)
	q.add("beyond the window", a)
	q.add("both", a, b)
	q.wake(events.Notices{Filled: keys})
	q.expectNext(t, "older")

	// The older one's key is refilled during each of its tries.
	q.beginTry(older)
	q.wake(events.Notices{Filled: keys[:1]})
	q.sleep(older)
	q.expectNext(t, "older both")
}

func TestATurnIsBounded(t *testing.T) {
	for size, want := range map[int]int{1: maxTurn, raftnode.MaxRequestBytes / 3: 3, 2 * raftnode.MaxRequestBytes: 1} {
		q, keys := newTestQueues(), waitFor(2*maxTurn).Keys
		for _, key := range keys {
			q.add("", key).size = size
		}
		q.wake(events.Notices{Filled: keys})
		if got := len(q.scheduler.next()); got != want {
			t.Errorf("a turn has %d calls of %d bytes, want %d", got, size, want)
		}
	}
}
