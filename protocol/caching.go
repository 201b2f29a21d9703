package protocol

import (
	"context"
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/tracking"
)

const (
	// invalidateChannel is where a RESP2 connection appears to get invalidations from.
	invalidateChannel = "__redis__:invalidate"

	// A node that is cut off hears of no change. So while clients cache, it checks at each
	// currencyInterval that it can catch up with a leader within currencyTimeout.
	currencyInterval = 500 * time.Millisecond
	currencyTimeout  = time.Second
)

// A trackingMode says which keys a connection hears of. Its name is Redis's.
type trackingMode string

const (
	trackAll       trackingMode = ""       // those that it reads
	trackOptIn     trackingMode = "optin"  // those that it reads after CLIENT CACHING YES
	trackOptOut    trackingMode = "optout" // those that it reads, except after CLIENT CACHING NO
	trackBroadcast trackingMode = "bcast"  // those under its prefixes
)

// A caching is the state of a connection from CLIENT TRACKING ON until OFF.
type caching struct {
	*tracking.Client
	mode     trackingMode
	noLoop   bool
	redirect int64 // 0 for none
	opted    bool  // CLIENT CACHING applies to the next command, or transaction

	// What the calls do that have yet to be answered.
	reads, writes []string
	flushes       bool
}

func (k *caching) tracksReads() bool {
	return k.mode == trackAll || k.mode == trackOptIn && k.opted || k.mode == trackOptOut && !k.opted
}

// note takes the keys from a call that is about to go to the node.
func (k *caching) note(call command.Call) {
	if call.Spec.Name == "client|caching" {
		k.opt(call)
	}
	if call.IsTransaction() {
		for _, queued := range call.Body.Calls {
			k.note(queued)
		}
	}
	if k.tracksReads() {
		k.reads = append(k.reads, keysRead(call)...)
	}
	// A redirect has no order with the replies, so nothing is gained by waiting for it.
	writes := call.Spec.Is(command.Write) || call.Spec.Is(command.Scripted) && !call.Spec.Is(command.ReadOnly)
	if writes && !k.noLoop && k.redirect == 0 {
		keys, _ := call.Spec.Keys.In(call.Args)
		k.writes = append(k.writes, keys...)
		k.flushes = k.flushes || call.Spec.Keys == command.Keys{} && call.Spec.Is(command.Write)
	}
}

// keysRead takes a script to read the keys that it declares: only the leader sees it run.
func keysRead(call command.Call) (keys []string) {
	if call.Spec.Is(command.ReadOnly) || call.Spec.Is(command.Scripted) {
		keys, _ = call.Spec.Keys.In(call.Args)
	}
	return keys
}

// beforeTracked registers the reads that were noted. Until afterTracked, no invalidation
// may be sent: it could overtake the reply that it is about.
func (c *conn) beforeTracked() {
	k := c.caching
	if k == nil || len(k.reads) == 0 {
		return
	}
	var seen uint64
	if !c.session.Stale {
		seen = c.server.node.Horizon(c.server.ctx)
	}
	for _, key := range k.reads {
		k.Track(key, seen)
	}
	k.reads = nil
}

// afterTracked follows the replies with the invalidations that are due. Those include the
// ones for the connection's own writes, which the leader may answer before this node
// applies them.
func (c *conn) afterTracked() {
	k := c.caching
	if k == nil {
		return
	}
	if k.flushes || slices.ContainsFunc(k.writes, k.Follows) {
		c.server.catchUp(c.server.ctx)
	}
	k.writes, k.flushes = nil, false
	c.sendInvalidations()
}

// revoke invalidates what a call read before its connection could track it.
func (c *conn) revoke(call command.Call) {
	if c.caching != nil {
		for _, key := range keysRead(call) {
			c.caching.Revoke(key)
		}
	}
}

// afterBlocked follows the reply to a call that may have waited. The write that ended the wait
// would have used up any tracking of its keys, so what it read is invalidated at once.
func (c *conn) afterBlocked(call command.Call) {
	if c.caching != nil && c.caching.tracksReads() {
		c.revoke(call)
		c.sendInvalidations()
	}
}

func (c *conn) stopTracking() {
	if c.caching != nil {
		c.caching.Close()
		c.caching = nil
	}
}

// An inbox is what a connection has from when it first tracks, or is redirected to.
type inbox struct {
	*tracking.Inbox
	relay
}

// openInbox is for the holder of the server's lock: it may be another connection.
func (c *conn) openInbox() *tracking.Inbox {
	if c.inbox.Load() == nil {
		in := c.server.tracking.NewInbox(c.id, link{c})
		c.inbox.Store(&inbox{in, c.startRelay(in.Arrived(), c.sendInvalidations)})
	}
	return c.inbox.Load().Inbox
}

// sendInvalidations writes those that have arrived. A RESP2 connection has no way to
// take them unless it is subscribed.
func (c *conn) sendInvalidations() {
	c.inbox.Load().Drain(func(n *tracking.Notice) {
		keys := reply.Null()
		if n.Keys != nil {
			keys = reply.Bulks(n.Keys...)
		}
		switch {
		case c.out.RESP3 && n.Lost != 0:
			c.out.Reply(reply.Push(reply.Bulk("tracking-redir-broken"), reply.Int(n.Lost)))
		case c.out.RESP3:
			c.out.Reply(reply.Push(reply.Bulk("invalidate"), keys))
		case c.isSubscribed() && n.Lost == 0:
			c.out.Reply(reply.Push(reply.Bulk("message"), reply.Bulk(invalidateChannel), keys))
		}
	})
}

// useTracking connects the table to the node, for as long as it has clients.
func (s *Server) useTracking(used bool) {
	switch {
	case s.cfg.Sentinel: // it serves no data, and shares the node with a server that does
	case used:
		s.node.SetTracker(s.tracking)
	default:
		s.node.SetTracker(nil)
	}
}

// catchUp reports whether the clients have been told of all that was committed before.
func (s *Server) catchUp(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, currencyTimeout)
	defer cancel()
	return s.cfg.Sentinel || s.node.Sync(ctx) == nil
}

// guardCaches empties the clients' caches whenever the node cannot vouch for them.
func (s *Server) guardCaches(ctx context.Context) {
	for {
		select {
		case <-time.After(currencyInterval):
		case <-ctx.Done():
			return
		}
		if s.tracking.Stats().Clients > 0 && !s.catchUp(ctx) && ctx.Err() == nil {
			s.tracking.Flush()
		}
	}
}
