package persistence

import (
	"slices"
	"sync"
	"time"
)

const (
	// timedWrites is how many of the latest writes decide what is typical. Fewer than half of
	// them may be slow by chance.
	timedWrites = 5
	// syncBytes is about what a disk transfers in the time of a sync.
	syncBytes = 1 << 20
)

// writeTimes keeps how long the latest writes to the log's file took.
type writeTimes struct {
	mu     sync.Mutex
	latest []time.Duration
}

// note counts a write of that size, which has just ended. It discounts the time for the transfer.
func (w *writeTimes) note(began time.Time, size int) {
	took := time.Since(began) / time.Duration(1+size/syncBytes)
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.latest) == timedWrites {
		w.latest = slices.Delete(w.latest, 0, 1)
	}
	w.latest = append(w.latest, took)
}

// WriteTime returns how long it has lately taken to store a small entry, a term or a vote.
// Each of those is two syncs.
func (s *Store) WriteTime() time.Duration {
	w := &s.writeTimes
	w.mu.Lock()
	defer w.mu.Unlock()
	sorted := slices.Sorted(slices.Values(w.latest))
	return sorted[len(sorted)/2] // Open has made a write
}
