package latency

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// MaxSpikes is how many spikes of each event are kept.
const MaxSpikes = 160

// A Monitor keeps the latest spikes of each kind of event. It is safe for concurrent use.
type Monitor struct {
	// Threshold is the milliseconds from which a time is a spike. Nothing is kept while it is 0.
	Threshold atomic.Int64

	mu     sync.Mutex
	events map[string]Event
}

// A Spike is the longest time that an event took in one second.
type Spike struct {
	Unix   int64 // the second
	Millis int64
}

// An Event is the history of one kind of event.
type Event struct {
	Name    string
	Spikes  []Spike // oldest first; never empty
	Longest int64   // milliseconds, including the spikes that are no longer kept
}

// Latest returns the newest spike.
func (e Event) Latest() Spike { return e.Spikes[len(e.Spikes)-1] }

// IsSpike reports whether a time is to be given to Add. It takes no lock.
func (m *Monitor) IsSpike(took time.Duration) bool {
	threshold := m.Threshold.Load()
	return threshold > 0 && took.Milliseconds() >= threshold
}

// Add notes that an event ended at now. The names must come from a fixed set.
func (m *Monitor) Add(name string, now time.Time, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, spike := m.events[name], Spike{now.Unix(), took.Milliseconds()}
	if len(e.Spikes) > 0 && e.Latest().Unix == spike.Unix {
		e.Spikes[len(e.Spikes)-1].Millis = max(e.Latest().Millis, spike.Millis)
	} else {
		e.Spikes = append(e.Spikes[max(len(e.Spikes)+1-MaxSpikes, 0):], spike)
	}
	if m.events == nil {
		m.events = map[string]Event{}
	}
	m.events[name] = Event{name, e.Spikes, max(e.Longest, spike.Millis)}
}

// Events returns a copy of the events that have spikes, by name.
func (m *Monitor) Events() (events []Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(m.events)) {
		e := m.events[name]
		e.Spikes = slices.Clone(e.Spikes)
		events = append(events, e)
	}
	return events
}

// Reset forgets the named events, or all if there are no names. It returns how many it forgot.
func (m *Monitor) Reset(names []string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := len(m.events)
	maps.DeleteFunc(m.events, func(name string, _ Event) bool { return len(names) == 0 || slices.Contains(names, name) })
	return before - len(m.events)
}
