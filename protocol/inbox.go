package protocol

import (
	"sync"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
	"github.com/tenuredb/tenure/protocol/internal/tracking"
)

// invalidateChannel is the channel on which a RESP2 connection appears to get invalidations.
const invalidateChannel = "__redis__:invalidate"

// An inbox sends a connection the invalidations for its own cache, and for the caches of the
// clients that redirect to it. Any goroutine may open it.
type inbox struct {
	id            int64
	table         *tracking.Table
	socket        *clientio.Socket
	out           *clientio.Output
	subscriptions *subscriptions

	mu     sync.Mutex
	box    *tracking.Inbox // nil until open sets it, once
	relay  *clientio.Relay
	closed bool
}

// open returns where invalidations for the connection are posted, or nil if it is closing.
func (in *inbox) open() *tracking.Inbox {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return nil
	}
	if in.box == nil {
		in.box = in.table.NewInbox(in.id, in.socket)
		in.relay = in.out.StartRelay(in.box.Arrived(), in.send)
	}
	return in.box
}

// send writes the invalidations that have arrived. A RESP2 connection has no way to take them
// unless it is subscribed. The caller holds the lock of out, and the inbox has been opened.
func (in *inbox) send() {
	in.box.Drain(func(n *tracking.Invalidation) {
		keys := reply.Null()
		if n.Keys != nil {
			keys = reply.Bulks(n.Keys...)
		}
		switch {
		case in.out.RESP3 && n.BrokenRedirect != 0:
			in.out.Reply(reply.Push(reply.Bulk("tracking-redir-broken"), reply.Int(n.BrokenRedirect)))
		case in.out.RESP3:
			in.out.Reply(reply.Push(reply.Bulk("invalidate"), keys))
		case in.subscriptions.exist() && n.BrokenRedirect == 0:
			in.out.Reply(reply.Push(reply.Bulk("message"), reply.Bulk(invalidateChannel), keys))
		}
	})
}

// close breaks the redirects to the connection, and stops the relay.
func (in *inbox) close() {
	in.mu.Lock()
	in.closed = true
	in.mu.Unlock()
	if in.box != nil {
		in.box.Close()
		in.relay.Stop()
	}
}
