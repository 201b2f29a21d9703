package protocol

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/resp"
	"github.com/tenuredb/tenure/protocol/internal/spool"
)

// All that a connection makes its node hold is counted in its budget.Account. The outbox and the
// mailboxes charge that themselves, as other goroutines change them. This file counts the rest.

const (
	// callMemory is about what a command takes beside its arguments, from parsing to its reply.
	callMemory = 128
	// sliceMemory is what each place in a slice of commands takes.
	sliceMemory = 24

	// What outlives a connection, or can be given up without closing one, keeps to a share of
	// MaxClientMemory. These are the divisors.
	trackingShare = 3
	slowlogShare  = 16
)

// memory is a connection's account, and the parts of it that its own goroutine measures.
type memory struct {
	*budget.Account
	commands budget.Gauge // those that are unfinished, queued or running
	wait     budget.Gauge // a blocked command's places in line
	replies  budget.Gauge // typed ones, while the connection waits with them in hand
	buffer   budget.Gauge // the read buffer beyond its least size, and the slice of commands
	ahead    budget.Gauge // input that was read ahead
	names    budget.Gauge // of watches, subscriptions and tracked prefixes
}

func newMemory(a *budget.Account) memory {
	return memory{
		Account:  a,
		commands: a.Gauge(budget.Command), wait: a.Gauge(budget.Command), replies: a.Gauge(budget.Reply),
		buffer: a.Gauge(budget.State), ahead: a.Gauge(budget.Input), names: a.Gauge(budget.State),
	}
}

// countCommands counts the bytes of input that are in hand, the commands that were made of
// them, and those that MULTI has queued.
func (c *conn) countCommands(bytes int, commands [][]string) {
	for _, args := range commands {
		bytes += callMemory + resp.ArgMemory*len(args)
	}
	if q := c.queue; q != nil {
		bytes += q.size + resp.ArgMemory*q.args + callMemory*len(q.calls)
	}
	c.memory.commands.Set(bytes)
}

// countNames follows every command that may have changed what the connection has registered.
func (c *conn) countNames() {
	bytes := c.watches.memory
	if c.listening != nil {
		bytes += c.listening.Memory()
	}
	if c.caching != nil {
		bytes += c.caching.Memory()
	}
	c.memory.names.Set(bytes)
}

// dropInput gives back what a closing connection no longer needs. Its last replies and its
// watches may keep its account open for long.
func (c *conn) dropInput() {
	c.queue, c.ahead = nil, spool.Spool{}
	c.memory.commands.Set(0)
	c.memory.buffer.Set(0)
	c.memory.ahead.Set(0)
	c.countNames()
}

// closeAccount comes last, when the connection holds nothing any more.
func (c *conn) closeAccount() {
	c.memory.Close()
	e := c.memory.Eviction()
	if e == nil {
		return
	}
	c.server.cfg.Logger.Warn("dropped a client, as all together held more than --max-client-memory",
		"client", c.socket.RemoteAddr(), "limit", c.server.cfg.MaxClientMemory,
		"command_bytes", e.Held[budget.Command], "unread_output_bytes", e.Held[budget.Reply]+e.Held[budget.Output]+e.Pinned,
		"waiting_input_bytes", e.Held[budget.Input], "state_bytes", e.Held[budget.State], "stalled", e.Stalled.Round(time.Millisecond))
}

// holder is a connection as the pool sees it.
type holder struct{ c *conn }

func (h holder) Rank() budget.Rank {
	p, _ := h.c.look()
	switch {
	case h.c.stranger.Load():
		return budget.Stranger
	case p.noEvict:
		return budget.Protected
	default:
		return budget.Ordinary
	}
}

func (h holder) Stalled() time.Duration {
	stalled := h.c.outbox.Stalled()
	since := time.Duration(h.c.awaitsRest.Load())
	if since > 0 {
		stalled = max(stalled, h.c.server.uptime()-since)
	}
	return stalled
}

// Evict leaves the closing of the socket, which is a system call, to the connection's goroutine.
func (h holder) Evict() {
	h.c.server.evicted.Add(1) // first, so that a client that sees its connection close finds it counted
	h.c.killed.Store(true)
	link(h).Sever()
}

// reviewMemory finds the client that was excused for a large command or reply, and has stalled.
func (s *Server) reviewMemory(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.memory.Review()
		case <-ctx.Done():
			return
		}
	}
}
