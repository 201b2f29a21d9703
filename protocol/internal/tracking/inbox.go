package tracking

import (
	"sync/atomic"

	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/mailbox"
)

// A Notice is for a client that caches. One may be posted to any number of them.
type Notice struct {
	// Keys are to be evicted, or if nil all keys.
	Keys []string
	// Lost, if not 0, makes the notice say only that the redirect with this ID has closed.
	Lost int64

	size int
	body *budget.Shared
}

func newNotice(keys []string) *Notice {
	const framing, keyFraming = 48, 16
	size := framing
	for _, key := range keys {
		size += keyFraming + len(key)
	}
	return &Notice{Keys: keys, size: size, body: mailbox.NewBody(size)}
}

// Size implements [mailbox.Letter].
func (n *Notice) Size() int { return n.size }

// Body implements [mailbox.Letter].
func (n *Notice) Body() *budget.Shared { return n.body }

// An Inbox holds the notices for one connection: its own, and those redirected to it.
type Inbox struct {
	*mailbox.Box[*Notice]
	id     int64
	closed atomic.Bool
}

// NewInbox returns the Inbox of the connection with that ID.
func (t *Table) NewInbox(id int64, link mailbox.Link) *Inbox {
	return &Inbox{Box: mailbox.New[*Notice](link, &t.overflows), id: id}
}

// Close breaks the redirects to the inbox.
func (in *Inbox) Close() { in.closed.Store(true) }
