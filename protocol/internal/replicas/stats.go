package replicas

import (
	"sync"
	"time"
)

// A State is how far a link has come.
type State string

// The states, in their order.
const (
	Copying State = "copying" // the node is sending the snapshot
	Loading State = "loading" // the replica has yet to acknowledge it
	Online  State = "online"
)

// Stats describe a [Set].
type Stats struct {
	Replicas []Replica // oldest first
	// Buffered is the memory of the stream that has yet to be sent.
	Buffered int64
	// Drops counts the links that have ended, and LastDrop is the latest.
	Drops    int64
	LastDrop Drop
}

// A Replica describes one link.
type Replica struct {
	Addr    string
	Release string
	State   State
	// Offset is the length of the replica's stream so far, and Acked how much of it the replica has confirmed.
	Offset, Acked int64
	// Silence is the time since the replica last sent anything.
	Silence time.Duration
}

// IsOnline reports whether the replica has loaded its snapshot.
func (r Replica) IsOnline() bool { return r.State == Online }

// A Drop is the end of a link.
type Drop struct {
	Addr  string
	At    time.Time
	Cause string
}

// history counts a set's drops. It is safe for concurrent use.
type history struct {
	mu    sync.Mutex
	drops int64
	last  Drop
}

func (h *history) noteDrop(d Drop) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.drops++
	h.last = d
}

func (h *history) load() (drops int64, last Drop) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.drops, h.last
}

// Stats describes the set. It never waits for the node.
func (s *Set) Stats() (stats Stats) {
	longest := map[string]int64{} // by release, as each one's queues share their bytes
	for _, l := range s.all() {
		offset := l.queue.offset.Load()
		r := Replica{
			Addr: l.addr, Release: l.reader.Name(), State: l.state.Load(),
			Offset: offset, Acked: min(max(l.acked.Load(), 0), offset), Silence: time.Since(*l.heard.Load()),
		}
		stats.Replicas = append(stats.Replicas, r)
		longest[r.Release] = max(longest[r.Release], l.queue.memory.Load())
	}
	for _, memory := range longest {
		stats.Buffered += memory
	}
	stats.Drops, stats.LastDrop = s.history.load()
	return stats
}
