// Package mailbox holds the messages that a client gets without asking, until its connection is
// between two replies. Posting never waits, so the goroutine that applies the log may do it.
package mailbox

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// MaxBacklog is how many bytes may wait for a client, in a box and in its connection together.
// A message that would exceed it drops the client.
const MaxBacklog = 32 << 20

// ErrOverflow is why a slow client is dropped.
var ErrOverflow = fmt.Errorf("it fell more than %d bytes behind", MaxBacklog)

var errClosed = errors.New("its connection has closed")

// perMessage is about what a message takes in a box, beside its shared memory. It allows for the
// box's room to grow.
const perMessage = 64

// A Conn is a client's connection. Its methods must not wait.
type Conn interface {
	// Unsent returns how many bytes are waiting for the client to read them.
	Unsent() int
	// Sever ends the connection.
	Sever(why error)
	// Account returns where the messages are counted.
	Account() *budget.Account
}

// A Message is what a Box holds.
type Message interface {
	// Size returns about how many bytes the client will be sent.
	Size() int
	// Memory returns what the message shares with its copies in other boxes.
	Memory() *budget.Shared
}

// NewShared returns the Memory of messages that share that many bytes of text.
func NewShared(text int) *budget.Shared {
	const overhead = 64
	return budget.NewShared(overhead + text)
}

// A Box is a bounded queue of messages for one client. It is safe for concurrent use.
type Box[M Message] struct {
	conn      Conn
	account   *budget.Account
	overflows *atomic.Int64
	arrived   notify.Signal
	backlog   atomic.Int64 // bytes that were posted, and not yet passed to the connection

	mu       sync.Mutex
	messages []M
	dropped  bool
}

// New returns an empty Box, which adds one to overflows if it drops its client as too slow.
func New[M Message](conn Conn, overflows *atomic.Int64) *Box[M] {
	b := &Box[M]{conn: conn, account: conn.Account(), overflows: overflows, arrived: notify.NewSignal()}
	b.account.AtClose(func() { b.Drop(errClosed) })
	return b
}

// Post adds a message, or drops the client if there is no room for it.
func (b *Box[M]) Post(m M) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.dropped || b.account.Eviction() != nil {
		b.empty() // an evicted connection may be waiting for the cluster, and so be slow to close
		return
	}
	if b.backlog.Load()+int64(m.Size()+b.conn.Unsent()) > MaxBacklog {
		b.overflows.Add(1)
		b.drop(ErrOverflow)
		return
	}
	b.charge(m)
	b.messages = append(b.messages, m)
	if len(b.messages) == 1 {
		b.arrived.Send()
	}
}

func (b *Box[M]) charge(m M) {
	b.backlog.Add(int64(m.Size()))
	b.account.Add(budget.Output, perMessage)
	b.account.Pin(m.Memory())
}

func (b *Box[M]) refund(m M) {
	b.backlog.Add(-int64(m.Size()))
	b.account.Add(budget.Output, -perMessage)
	b.account.Unpin(m.Memory())
}

// Drop severs the connection. Nothing is posted afterwards, so a client never misses a message
// and then gets a later one.
func (b *Box[M]) Drop(why error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop(why)
}

func (b *Box[M]) drop(why error) {
	if b.dropped {
		return
	}
	b.dropped = true
	b.empty()
	b.conn.Sever(why)
}

func (b *Box[M]) empty() {
	for _, m := range b.messages {
		b.refund(m)
	}
	b.messages = nil
}

// Discard takes out the messages that are unwanted.
func (b *Box[M]) Discard(unwanted func(M) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.messages = slices.DeleteFunc(b.messages, func(m M) bool {
		gone := unwanted(m)
		if gone {
			b.refund(m)
		}
		return gone
	})
}

// Arrived signals that there may be something to Drain.
func (b *Box[M]) Arrived() <-chan struct{} { return b.arrived }

// Wake signals Arrived without a message.
func (b *Box[M]) Wake() { b.arrived.Send() }

// Drain passes the messages that have arrived to send, in order.
func (b *Box[M]) Drain(send func(M)) {
	b.mu.Lock()
	messages := b.messages
	b.messages = nil
	b.mu.Unlock()
	for i, m := range messages {
		clear(messages[i : i+1]) // the slice must not keep alive what is no longer counted
		b.refund(m)
		send(m)
	}
}
