package session

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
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
	var q waitQueues
	before := liveBytes()
	w := newWaiter(waitFor(keys))
	q.join(w)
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

func TestWaitersOnManyKeysAreWokenInOrder(t *testing.T) {
	var q waitQueues
	wait := waitFor(3 * keysPerLock)
	wait.Keys = append(wait.Keys, wait.Keys...)
	first, second := newWaiter(wait), newWaiter(wait)
	q.join(first)
	q.join(second)
	for _, notices := range []events.Notices{{Filled: wait.Keys[keysPerLock:][:1]}, {Swapped: true}} {
		q.wake(notices)
		if first.pending() == 0 || second.pending() != 0 {
			t.Fatalf("after %+v, the pending wakeups are %d and %d", notices, first.pending(), second.pending())
		}
		q.beginTry(first)
		q.sleep(first)
	}
	q.leave(first, false)
	q.wake(events.Notices{Swapped: true})
	if second.pending() == 0 {
		t.Error("the second was not woken once it was first")
	}
}
