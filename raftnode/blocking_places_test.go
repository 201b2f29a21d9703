package raftnode

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
)

func waitFor(keys int) command.Wait {
	wait := command.Wait{Places: make([]command.Place, keys)}
	for i := range wait.Places {
		wait.Places[i].Key = strconv.Itoa(i)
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
	var ws waiters
	before := liveBytes()
	w := newWaiter(waitFor(keys))
	ws.join(w)
	perKey := (liveBytes() - before) / keys
	t.Logf("%d bytes for each key", perKey)
	if perKey > placeMemory {
		t.Errorf("that is more than %d", placeMemory)
	}
	ws.leave(w, false)
	if ws.lines != nil {
		t.Error("the lines outlive the last waiter")
	}
}

func TestWaitersOnManyKeysAreCalledInOrder(t *testing.T) {
	var ws waiters
	wait := waitFor(3 * placesPerLock)
	wait.Places = append(wait.Places, wait.Places...)
	first, second := newWaiter(wait), newWaiter(wait)
	ws.join(first)
	ws.join(second)
	for _, notices := range []command.Notices{{Filled: wait.Places[placesPerLock:][:1]}, {Swapped: true}} {
		ws.signal(notices)
		if first.owes() == 0 || second.owes() != 0 {
			t.Fatalf("after %+v, the first owes %d and the second %d", notices, first.owes(), second.owes())
		}
		ws.begin(first)
		ws.sleep(first)
	}
	ws.leave(first, false)
	ws.signal(command.Notices{Swapped: true})
	if second.owes() == 0 {
		t.Error("the second was not called once it was first")
	}
}
