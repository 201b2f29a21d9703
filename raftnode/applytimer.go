package raftnode

import (
	"fmt"
	"sync/atomic"
	"time"
)

// longApply is how long one entry may take before the node reports that it is not ready.
// Every command on the node waits meanwhile.
const longApply = time.Second

// An applyTimer times the entry that is being applied. Its zero value is ready for use.
type applyTimer struct {
	current atomic.Pointer[applyStart] // nil between entries
}

type applyStart struct {
	index uint64
	at    time.Time
}

func (t *applyTimer) start(index uint64) { t.current.Store(&applyStart{index, time.Now()}) }

func (t *applyTimer) stop() { t.current.Store(nil) }

// read returns the entry that is being applied and its time so far, or zeros.
func (t *applyTimer) read() (index uint64, took time.Duration) {
	current := t.current.Load()
	if current == nil {
		return 0, 0
	}
	return current.index, time.Since(current.at)
}

// delay says that commands wait for a long apply. It is empty if they do not.
func (t *applyTimer) delay() string {
	index, took := t.read()
	if took < longApply {
		return ""
	}
	return fmt.Sprintf("this node has been applying log entry %d for over %v, and commands wait for it", index, longApply)
}
