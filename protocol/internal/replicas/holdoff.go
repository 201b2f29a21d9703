package replicas

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"
)

// A replica that is dropped again and again is held off for twice as long each time, within these bounds.
const (
	shortestHoldoff = 2 * time.Second
	longestHoldoff  = time.Minute
)

const (
	// holdoffPerSnapshot makes a holdoff at least so many times as long as the wasted snapshot took.
	holdoffPerSnapshot = 4
	// holdoffMemory is how long after its end a holdoff still makes the next one longer.
	holdoffMemory = 5 * time.Minute
	// maxHoldoffs bounds the replicas that are remembered.
	maxHoldoffs = 256
)

// A recurringError is a cause of a drop that a new snapshot may well not cure.
type recurringError struct{ error }

func (e recurringError) Unwrap() error { return e.error }

type holdoff struct {
	cause   error
	backoff time.Duration
	until   time.Time
}

// holdoffs keeps replicas, by their addresses, from making the node write one snapshot after another.
// It is safe for concurrent use.
type holdoffs struct {
	mu     sync.Mutex
	byAddr map[string]holdoff
}

// add holds off a replica that has been dropped, and whose snapshot took so long.
func (h *holdoffs) add(addr string, cause error, snapshot time.Duration, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.byAddr, func(_ string, old holdoff) bool { return now.Sub(old.until) > holdoffMemory })
	if h.byAddr == nil || len(h.byAddr) >= maxHoldoffs {
		h.byAddr = map[string]holdoff{}
	}
	backoff := min(max(2*h.byAddr[addr].backoff, shortestHoldoff), longestHoldoff)
	h.byAddr[addr] = holdoff{cause, backoff, now.Add(max(backoff, holdoffPerSnapshot*snapshot))}
}

// check returns why a replica must wait, or nil.
func (h *holdoffs) check(addr string, now time.Time) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	held := h.byAddr[addr]
	if !now.Before(held.until) {
		return nil
	}
	return fmt.Errorf("refused for %v more, because %w", (held.until.Sub(now) + time.Second - 1).Truncate(time.Second), held.cause)
}

// forget drops a replica's holdoff, if that is for a cause which has been cured.
func (h *holdoffs) forget(addr string, cured error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if errors.Is(h.byAddr[addr].cause, cured) {
		delete(h.byAddr, addr)
	}
}

func (h *holdoffs) clear() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.byAddr = nil
}
