package persistence

import (
	"slices"
	"sync"
	"time"
)

const (
	// timedWrites is how many of the latest writes are kept. Their median ignores two slow ones.
	timedWrites = 5
	// syncBytes is roughly how much a disk transfers in the time that a sync takes.
	syncBytes = 1 << 20
)

// writeTimes holds the durations of the latest appends and records.
type writeTimes struct {
	mu     sync.Mutex
	latest []time.Duration
}

// add records a write of size bytes that has just ended. It scales down the duration of a large
// write, to estimate what a small one would have taken.
func (w *writeTimes) add(began time.Time, size int) {
	took := time.Since(began) / time.Duration(1+size/syncBytes)
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.latest) == timedWrites {
		w.latest = slices.Delete(w.latest, 0, 1)
	}
	w.latest = append(w.latest, took)
}

func (w *writeTimes) median() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	sorted := slices.Sorted(slices.Values(w.latest))
	return sorted[len(sorted)/2] // never empty, because Open writes the identity
}
