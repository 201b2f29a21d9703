package fsm

import (
	"math"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/policy"
	"github.com/tenuredb/tenure/fsm/internal/store"
)

// The leader alone evicts. An entry names victims for what its writes are likely to add, and every node deletes as many of
// them as it takes to get back under maxmemory. The numbers below are no part of any format.
const (
	// An entry names at most baseVictims, and one more for each of its calls. Their names take at most victimBytes,
	// unless there is only one.
	baseVictims = 2048
	victimBytes = 1 << 20
	// The search for them gives up when it has passed over so many keys that cannot be evicted.
	sparedVisits = 16 << 10
	// maxLag is how far the data may grow while eviction does not keep up, before writes have to wait.
	maxLag = store.MemoryLeeway / 2
	// likelyOverhead is what a call is expected to add, beyond the bytes of its arguments.
	likelyOverhead = 96
)

// An Evictor chooses the victims for the entries of one leader. As Redis does, it takes the least used keys of a sample.
// It is not safe for concurrent use.
type Evictor struct {
	Machine *Machine

	sweep sweep
	// scarce is set from when a whole round of the sweep has found too little to evict, until a sample suggests that there is enough.
	scarce bool
	// exhausted is set if a whole round has found nothing, and there has been no sign of a change since.
	exhausted bool
	seen      signs // at the latest look

	settings eviction.Settings
	lowest   int64 // the least excess under those settings; never below 0
}

// signs tell of the common ways in which a key comes to be evictable. The sweep finds the others, but more slowly.
type signs struct {
	bytes    int64
	expiring int
	policies *policy.Table
}

func (s signs) promiseMoreThan(old signs) bool {
	return s.bytes > old.bytes || s.expiring > old.expiring || s.policies != old.policies
}

// IsDue reports whether an entry should follow soon, to evict, even if there are no writes.
func (ev *Evictor) IsDue(p Progress) bool {
	return p.Memory.Evicts() && !p.Following && p.Bytes > p.Memory.MaxMemory && (!ev.exhausted || p.Bytes > ev.seen.bytes || p.Memory != ev.settings)
}

// IsBehind reports whether writes have to wait until more has been evicted. Lowering maxmemory is no reason for that.
func (ev *Evictor) IsBehind(p Progress) bool {
	return ev.IsDue(p) && !ev.scarce && p.Memory == ev.settings && p.Bytes-p.Memory.MaxMemory > ev.lowest+maxLag
}

// Plan sets the Victims and the Headroom of the entry that the machine is to apply next.
func (ev *Evictor) Plan(e *Entry) {
	m := ev.Machine
	m.mu.RLock()
	defer m.mu.RUnlock()
	settings := m.shared.Memory.Settings
	bytes := m.dataSize()
	excess := bytes - settings.MaxMemory
	if settings != ev.settings {
		*ev = Evictor{Machine: m, sweep: sweep{cursor: ev.sweep.cursor}, settings: settings, lowest: math.MaxInt64}
	}
	if !m.shared.Evicts() {
		return
	}
	seen := signs{bytes, m.keys.CountExpiring(), m.shared.Policies}
	if ev.exhausted && seen.promiseMoreThan(ev.seen) {
		ev.sweep.sinceCandidate, ev.exhausted = 0, false
	}
	ev.seen, ev.lowest = seen, min(ev.lowest, max(excess, 0))
	e.Headroom = max(excess, 0) + store.MemoryLeeway
	calls, growth := e.likelyGrowth()
	wanted := amount{keys: baseVictims + calls, bytes: excess + growth}
	if wanted.bytes <= 0 {
		return
	}
	e.Victims = e.withoutItsKeys(ev.findVictims(e, wanted))
}

// findVictims chooses among a sample. If there is too little to evict, it cuts the entry's Headroom to what there is.
func (ev *Evictor) findVictims(e *Entry, wanted amount) []Victim {
	keys, samples := ev.Machine.keys, int(ev.settings.Samples)
	others := sparedVisits
	if ev.exhausted && len(e.Batches) > 0 {
		others = sampleStep // the search is most likely in vain, so clients are not to wait for it
	}
	sample, parts := ev.sweep.sample(&ev.Machine.state, e.Time, wanted.times(samples), others)
	defer clear(sample) // or it would keep pages in memory
	found, whole := sum(sample), parts == 1
	ev.exhausted = ev.sweep.sinceCandidate >= keys.Len() && len(sample) == 0
	switch {
	case found.times(parts).covers(wanted):
		ev.scarce = false
	case whole || ev.exhausted:
		ev.scarce = true
	}
	if ev.scarce {
		e.Headroom = min(e.Headroom, found.bytes)
	} else if !whole { // the sample may have been cut short
		wanted.keys = min(wanted.keys, (len(sample)-1)/samples+1)
	}
	return choose(sample, wanted)
}

// choose returns the first keys of a sample to evict.
func choose(sample []keyspace.Candidate, wanted amount) []Victim {
	victims := make([]Victim, 0, min(len(sample)/4, wanted.keys))
	var chosen amount
	names := 0
	for c := range keyspace.ByRank(sample) {
		key := c.Key()
		names += len(key)
		if chosen.covers(wanted) || names > victimBytes && len(victims) > 0 {
			break
		}
		victims = append(victims, Victim{DB: c.DB, Key: key})
		chosen.add(c)
	}
	return victims
}

// visitCalls visits the calls of the entry, with those of its transactions in their place.
func (e *Entry) visitCalls(visit func(command.Call)) {
	for _, batch := range e.Batches {
		for _, p := range batch.Pipelines {
			for i, call := range p.Calls {
				calls := p.Calls[i : i+1]
				if call.IsTransaction() {
					calls = call.Body.Calls
				}
				for _, inner := range calls {
					visit(inner)
				}
			}
		}
	}
}

// likelyGrowth guesses how many of the entry's calls add data, and how much. The next entry makes up for too low a guess.
func (e *Entry) likelyGrowth() (calls int, bytes int64) {
	e.visitCalls(func(call command.Call) {
		if call.Any(command.DenyOOM) || call.Spec.Is(command.Scripted) {
			calls, bytes = calls+1, bytes+int64(call.Size())+likelyOverhead
		}
	})
	return calls, bytes
}

// withoutItsKeys removes the victims that the entry names, in any database: they are about to be used.
func (e *Entry) withoutItsKeys(victims []Victim) []Victim {
	named := make(map[string]bool, len(victims))
	for _, v := range victims {
		named[v.Key] = false
	}
	e.visitCalls(func(call command.Call) {
		for _, key := range call.Keys() {
			if _, isVictim := named[key]; isVictim {
				named[key] = true
			}
		}
	})
	return slices.DeleteFunc(victims, func(v Victim) bool { return named[v.Key] })
}
