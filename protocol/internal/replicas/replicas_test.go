package replicas

import (
	"errors"
	"strconv"
	"testing"
	"time"
)

func TestAQueueLeavesOutWhatTheSnapshotHas(t *testing.T) {
	// The entries up to 2 are in the snapshot. Any number of the entries may come before the queue knows that.
	entries := []piece{{index: 1, err: errSnapshotLoaded}, {index: 2, bytes: []byte("two")}, {index: 3, bytes: []byte("three")}}
	for early := range len(entries) + 1 {
		var q queue
		for _, p := range entries[:early] {
			q.add(p)
		}
		q.beginAfter(2)
		for _, p := range entries[early:] {
			q.add(p)
		}
		got := q.take()
		if len(got) != 1 || got[0].index != 3 || q.offset.Load() != 5 || q.memory.Load() != got[0].memory() {
			t.Errorf("with %d early entries: %v, at offset %d, in %d bytes", early, got, q.offset.Load(), q.memory.Load())
		}
	}
}

func TestHoldoffsGrowAndAreForgotten(t *testing.T) {
	var h holdoffs
	now, cause := time.Unix(0, 0), errors.New("of a cause")
	dropAndWait := func(snapshot, want time.Duration) {
		t.Helper()
		h.add("a", cause, snapshot, now)
		now = now.Add(want)
		if !errors.Is(h.check("a", now.Add(-1)), cause) || h.check("a", now) != nil || h.check("b", now.Add(-1)) != nil {
			t.Fatalf("want a holdoff of %v, got %+v", want, h.byAddr)
		}
	}
	for _, seconds := range []int{2, 4, 8, 16, 32, 60, 60} {
		dropAndWait(0, time.Duration(seconds)*time.Second)
	}
	dropAndWait(time.Minute, 4*time.Minute)
	now = now.Add(holdoffMemory + 1)
	dropAndWait(0, shortestHoldoff)
	h.forget("a", errNotLoaded)
	dropAndWait(0, 2*shortestHoldoff)
	h.forget("a", cause)
	dropAndWait(0, shortestHoldoff)

	for i := range 2 * maxHoldoffs {
		h.add(strconv.Itoa(i), cause, 0, now)
	}
	if len(h.byAddr) > maxHoldoffs {
		t.Errorf("%d replicas are remembered", len(h.byAddr))
	}
}
