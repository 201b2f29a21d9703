package journal

import (
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// A bulk write begins when the records since the last one fill a share of the ring, or when the first
// of them has waited long enough. The rest of the ring takes the appends that come meanwhile.
const (
	bulkWritesPerLap = 4
	// MaxDelay is how long an entry waits for a bulk write to begin.
	MaxDelay = time.Second
)

// A backlog is the entries that are in the journal but not yet in the store, and the part of the ring that
// they take. That bounds their memory by the size of the file. It is safe for concurrent use.
type backlog struct {
	bulkWrite func() // is called on a goroutine of its own when one is due

	mu      sync.RWMutex
	entries []*raft.Log
	ring    ring
	claimed int64       // the ring's head when the latest bulk write began
	timer   *time.Timer // calls bulkWrite
}

func (b *backlog) setCapacity(capacity int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ring.capacity = capacity
}

// recover takes the entries that a previous process left. They must be stored before the ring is used.
func (b *backlog) recover(entries []*raft.Log) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.entries = entries
}

// currentRing returns a copy of the ring. Only an append moves its head, so a place in it stays free until then.
func (b *backlog) currentRing() ring {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.ring
}

// add takes the entries of a record that has been synced, and that ends at the position head.
func (b *backlog) add(entries []*raft.Log, head int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, entry := range entries {
		// This is a copy. On a leader, entry points into Raft's future for it, and would keep its replies in memory.
		b.entries = append(b.entries, new(*entry))
	}
	before, after, enough := b.ring.head-b.claimed, head-b.claimed, b.ring.capacity/bulkWritesPerLap
	b.ring.head = head
	switch {
	case before < enough && after >= enough:
		b.setTimer(0)
	case before == 0:
		b.setTimer(MaxDelay)
	}
}

func (b *backlog) setTimer(delay time.Duration) {
	b.stopTimer()
	b.timer = time.AfterFunc(delay, b.bulkWrite)
}

func (b *backlog) stopTimer() {
	if b.timer != nil {
		b.timer.Stop()
	}
}

// claim returns the entries for a bulk write. They can still be read, until release.
func (b *backlog) claim() []*raft.Log {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopTimer()
	b.claimed = b.ring.head
	return slices.Clip(b.entries)
}

// release drops the entries that were claimed, once the store has synced them, and frees their blocks.
func (b *backlog) release(claimed []*raft.Log) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.entries = append([]*raft.Log(nil), b.entries[len(claimed):]...)
	b.ring.tail = b.claimed
}

// get returns the entry at index, or nil.
func (b *backlog) get(index uint64) *raft.Log {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if len(b.entries) == 0 || index-b.entries[0].Index >= uint64(len(b.entries)) {
		return nil
	}
	return b.entries[index-b.entries[0].Index]
}

// lastIndex returns 0 if there is no entry.
func (b *backlog) lastIndex() uint64 {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if len(b.entries) == 0 {
		return 0
	}
	return b.entries[len(b.entries)-1].Index
}
