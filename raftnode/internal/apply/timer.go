package apply

import (
	"fmt"
	"sync/atomic"
	"time"
)

// Long is how long one entry may take before the node reports that it is not ready.
const Long = time.Second

// A Timer times the entry that is being applied. Its zero value is ready for use.
type Timer struct {
	current atomic.Pointer[timedEntry] // nil between entries
}

type timedEntry struct {
	index   uint64
	started time.Time
}

func (t *Timer) start(index uint64) { t.current.Store(&timedEntry{index, time.Now()}) }

func (t *Timer) stop() { t.current.Store(nil) }

// Elapsed returns how long the entry has taken so far, or 0 between entries.
func (t *Timer) Elapsed() time.Duration {
	current := t.current.Load()
	if current == nil {
		return 0
	}
	return time.Since(current.started)
}

// Delay tells a user that commands are waiting for a long entry. It is empty if they are not.
func (t *Timer) Delay() string {
	current := t.current.Load()
	if current == nil || time.Since(current.started) < Long {
		return ""
	}
	return fmt.Sprintf("this node has been applying log entry %d for over %v, and commands wait for it", current.index, Long)
}
