package protocol

import (
	"iter"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
	"github.com/tenuredb/tenure/protocol/internal/latency"
)

// Usage counts what a server has done since it started.
type Usage struct {
	Commands []CommandUsage
	Denials  map[acl.Reason]int64
	// Unavailable counts the pipelines that were answered CLUSTERDOWN or UNCERTAIN.
	Unavailable int64
	// OutOfMemory counts the commands and transactions that were refused with OOM.
	OutOfMemory int64
	// Clients is the number of open connections.
	Clients int
	// These count connections. Rejected ones came beyond MaxClients. Dropped ones held too much
	// memory, or fell behind with their messages.
	Accepted, Rejected, Dropped int64
}

// CommandUsage counts the calls of one command.
type CommandUsage struct {
	Name string
	// Rejected calls did not run, and are not among the Calls. Failed ones are among them.
	Calls, Rejected, Failed int64
	// Time is how long clients waited, except in a blocking command. The calls of one round trip
	// share its time.
	Time time.Duration
}

// Usage counts what the server has done.
func (s *Server) Usage() Usage {
	connections := s.clients.count()
	u := Usage{
		Commands: s.stats.usage.all(), Denials: map[acl.Reason]int64{}, Unavailable: s.stats.unavailable.Load(),
		Clients: connections.clients, Accepted: connections.accepted, Rejected: connections.rejected,
		Dropped: s.stats.evicted.Load() + s.overflows(), OutOfMemory: s.stats.errors.OutOfMemory(),
	}
	for _, r := range denialReasons {
		u.Denials[r.reason] = s.users.denials.total(r.reason)
	}
	return u
}

// overflows counts the clients that were dropped for falling behind with their messages.
func (s *Server) overflows() int64 {
	return s.broker.hub.Stats().Overflows + s.invalidator.table.Stats().Overflows + s.monitors.overflows.Load()
}

// usage has the counters of each command, by its row in the command table.
type usage []commandCounters

type commandCounters struct {
	timed                     atomic.Pointer[latency.Histogram] // nil until it is needed, as it takes 7 KiB
	untimed, rejected, failed atomic.Int64
}

func (c *commandCounters) histogram() *latency.Histogram {
	for {
		if h := c.timed.Load(); h != nil {
			return h
		}
		c.timed.CompareAndSwap(nil, new(latency.Histogram))
	}
}

func newUsage() usage { return make(usage, command.Rows()) }

// count counts a call that has run, without a time.
func (u usage) count(spec *command.Spec, value reply.Value) {
	c := &u[spec.Row]
	c.untimed.Add(1)
	if value.IsError() {
		c.failed.Add(1)
	}
}

// countGuards is count for the ONCE and FENCED that wrap a command.
func (u usage) countGuards(call command.Call, value reply.Value) {
	for g := call.Guard; g != nil && (g.Next != nil || !call.IsBareGuard()); g = g.Next {
		u.count(g.Spec, value)
	}
}

// countAll is count for calls that waited together. A run of one command is added up first, because all
// connections share the counters.
func (u usage) countAll(calls []command.Call, replies []reply.Value, wait time.Duration) {
	run, share := int64(0), wait/time.Duration(len(calls))
	for i := range calls {
		c := &u[calls[i].Spec.Row]
		if replies[i].IsError() {
			c.failed.Add(1)
		}
		run++
		if i+1 == len(calls) || calls[i+1].Spec != calls[i].Spec {
			c.histogram().Add(run, wait, time.Duration(run)*share)
			run = 0
		}
	}
}

// reject counts a call that was not allowed to run.
func (u usage) reject(spec *command.Spec) { u[spec.Row].rejected.Add(1) }

func (u usage) reset() {
	for i := range u {
		u[i].timed.Store(nil)
		for _, n := range []*atomic.Int64{&u[i].untimed, &u[i].rejected, &u[i].failed} {
			n.Store(0)
		}
	}
}

// all returns the counts of the commands that have been called.
func (u usage) all() (used []CommandUsage) {
	for _, spec := range catalog.Rows() {
		c := &u[spec.Row]
		entry := CommandUsage{Name: spec.Name, Calls: c.untimed.Load(), Rejected: c.rejected.Load(), Failed: c.failed.Load()}
		if h := c.timed.Load(); h != nil {
			timed := h.Distribution()
			entry.Calls, entry.Time = entry.Calls+timed.Calls, timed.Spent
		}
		if entry.Calls+entry.Rejected > 0 {
			used = append(used, entry)
		}
	}
	return used
}

// waits yields how long the calls of each command have waited, if any were timed.
func (u usage) waits(specs []*command.Spec) iter.Seq2[*command.Spec, *latency.Distribution] {
	return func(yield func(*command.Spec, *latency.Distribution) bool) {
		for _, spec := range specs {
			h := u[spec.Row].timed.Load()
			if h == nil {
				continue
			}
			waits := h.Distribution()
			if waits.Calls > 0 && !yield(spec, waits) {
				return
			}
		}
	}
}
