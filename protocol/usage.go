package protocol

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
)

// usage counts the calls of this node's clients, by their row in the table.
type usage []counters

type counters struct {
	calls, nanos, rejected, failed atomic.Int64
}

func newUsage() usage { return make(usage, command.Rows()) }

func (u usage) of(spec *command.Spec) *counters { return &u[spec.Row] }

func (u usage) count(spec *command.Spec, value reply.Value, took time.Duration) {
	c := u.of(spec)
	c.calls.Add(1)
	c.nanos.Add(int64(took))
	if value.IsError() {
		c.failed.Add(1)
	}
}

func (u usage) reset() {
	for i := range u {
		for _, n := range []*atomic.Int64{&u[i].calls, &u[i].nanos, &u[i].rejected, &u[i].failed} {
			n.Store(0)
		}
	}
}

// CommandUsage counts the calls of one command.
type CommandUsage struct {
	Name string
	// Rejected ones did not run. Failed ones are among the Calls.
	Calls, Rejected, Failed int64
	// Time is what clients waited, except in a blocking command. Those of one trip share it.
	Time time.Duration
}

func (u usage) all() (used []CommandUsage) {
	for _, spec := range catalog.Rows() {
		if c := u.of(spec); c.calls.Load()+c.rejected.Load() > 0 {
			used = append(used, CommandUsage{spec.Name, c.calls.Load(), c.rejected.Load(), c.failed.Load(), time.Duration(c.nanos.Load())})
		}
	}
	return used
}

// record notes calls that were answered together.
func (c *conn) record(calls []command.Call, replies []reply.Value, took time.Duration) {
	share := took / time.Duration(len(calls))
	for i, call := range calls {
		c.server.usage.count(call.Spec, replies[i], share)
		if call.IsTransaction() {
			for j, value := range replies[i].Items {
				c.server.usage.count(call.Body.Calls[j].Spec, value, 0)
			}
		}
	}
	if c.server.slowlog.isSlow(took) {
		// The likeliest cause stands for them all.
		slowest := max(0, slices.IndexFunc(calls, func(call command.Call) bool { return !call.Spec.Is(command.Fast) }))
		c.server.slowlog.add(c, calls[slowest], took)
	}
}

// recordTrip is record for calls that went through the cluster.
func (c *conn) recordTrip(calls []command.Call, replies []reply.Value, took time.Duration) {
	c.record(calls, replies, took)
	if observe := c.server.cfg.OnTrip; observe != nil {
		observe(slices.ContainsFunc(calls, func(call command.Call) bool { return call.Spec.IsLogged() }), took)
	}
	if last := replies[len(replies)-1]; last.IsError() {
		c.server.unavailable.Add(int64(bit(hasCode(last, "CLUSTERDOWN") || hasCode(last, "UNCERTAIN"))))
	}
}

// Usage counts what a server has done since it started.
type Usage struct {
	Commands []CommandUsage
	Denials  map[acl.Reason]int64
	// Unavailable counts the pipelines that were answered CLUSTERDOWN or UNCERTAIN.
	Unavailable int64
	Clients     int
	// Rejected connections were over the limit. Dropped ones held too much, or fell behind.
	Accepted, Rejected, Dropped int64
}

// Usage counts what the server has done.
func (s *Server) Usage() Usage {
	connections := s.countConnections()
	u := Usage{
		Commands: s.usage.all(), Denials: map[acl.Reason]int64{}, Unavailable: s.unavailable.Load(), Clients: connections.clients,
		Accepted: connections.accepted, Rejected: connections.rejected, Dropped: s.evicted.Load() + s.overflows(),
	}
	for _, reason := range denialReasons {
		u.Denials[reason.name] = s.denials.total(reason.name)
	}
	return u
}

// overflows counts the clients that were dropped for falling behind with their messages.
func (s *Server) overflows() int64 {
	return s.hub.Stats().Overflows + s.tracking.Stats().Overflows + s.monitors.overflows.Load()
}
