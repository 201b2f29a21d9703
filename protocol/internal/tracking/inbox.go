package tracking

import (
	"sync/atomic"

	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/mailbox"
)

// An Invalidation tells a client what to evict from its cache. One may be posted to many clients.
type Invalidation struct {
	// Keys are the keys to evict. Nil means all keys.
	Keys []string
	// BrokenRedirect, if not 0, is the ID of a redirect's connection that has closed. The
	// invalidation then says only that.
	BrokenRedirect int64

	size   int
	memory *budget.Shared
}

func newInvalidation(keys []string) *Invalidation {
	const framing, keyFraming = 48, 16
	size := framing
	for _, key := range keys {
		size += keyFraming + len(key)
	}
	return &Invalidation{Keys: keys, size: size, memory: mailbox.NewShared(size)}
}

// Size implements [mailbox.Message].
func (n *Invalidation) Size() int { return n.size }

// Memory implements [mailbox.Message].
func (n *Invalidation) Memory() *budget.Shared { return n.memory }

// A Conn is a connection that can be sent invalidations.
type Conn interface {
	mailbox.Conn
	// Dropped reports whether another goroutine has ended the connection. It must not wait.
	Dropped() bool
}

// An Inbox holds the invalidations for one connection: its own, and those redirected to it.
type Inbox struct {
	*mailbox.Box[*Invalidation]
	id     int64
	conn   Conn
	closed atomic.Bool
}

// NewInbox returns the Inbox of the connection with that ID.
func (t *Table) NewInbox(id int64, conn Conn) *Inbox {
	return &Inbox{Box: mailbox.New[*Invalidation](conn, &t.overflows), id: id, conn: conn}
}

// Close breaks the redirects to the inbox.
func (in *Inbox) Close() { in.closed.Store(true) }

// isClosed does not wait for Close if the connection has been dropped. That connection may be
// waiting for the cluster, and so be slow to close.
func (in *Inbox) isClosed() bool { return in.closed.Load() || in.conn.Dropped() }
