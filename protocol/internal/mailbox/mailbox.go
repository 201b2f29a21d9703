// Package mailbox holds what a client has not asked for, until its connection is between
// two replies. Posting never waits, so the goroutine that applies the log may do it.
package mailbox

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// MaxBacklog is how many bytes may wait for a client, in a box and on its link together.
// A letter that would make it more drops the client.
const MaxBacklog = 32 << 20

// ErrOverflow is why a slow client is dropped.
var ErrOverflow = fmt.Errorf("it fell more than %d bytes behind", MaxBacklog)

var errClosed = errors.New("its connection has closed")

// slotMemory is about what a letter takes in a box, beside its body, with room for the box to grow.
const slotMemory = 64

// A Link is a client's connection. Its methods must not wait.
type Link interface {
	// Unsent returns how many bytes are waiting for the client to read.
	Unsent() int
	// Sever ends the connection. The box's Err says why.
	Sever()
	// Account returns where the letters are counted.
	Account() *budget.Account
}

// A Letter is one message for one client.
type Letter interface {
	// Size returns about how many bytes the client will be sent.
	Size() int
	// Body returns the memory that the letter shares with those to other clients.
	Body() *budget.Shared
}

// A Box is a bounded queue of letters for one client. It is safe for concurrent use.
type Box[L Letter] struct {
	link      Link
	account   *budget.Account
	overflows *atomic.Int64
	arrived   chan struct{}
	backlog   atomic.Int64 // bytes posted, and not yet passed to the link

	mu      sync.Mutex
	letters []L
	err     error
}

// New returns an empty Box, which adds one to overflows if it drops its client as too slow.
func New[L Letter](link Link, overflows *atomic.Int64) *Box[L] {
	b := &Box[L]{link: link, account: link.Account(), overflows: overflows, arrived: make(chan struct{}, 1)}
	b.account.AtClose(func() { b.Drop(errClosed) })
	return b
}

// Post adds a letter, or drops the client if there is no room for it.
func (b *Box[L]) Post(l L) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err != nil || b.account.Eviction() != nil {
		b.empty() // an evicted connection may be waiting for the cluster, and slow to close
		return
	}
	if b.backlog.Load()+int64(l.Size()+b.link.Unsent()) > MaxBacklog {
		b.overflows.Add(1)
		b.drop(ErrOverflow)
		return
	}
	b.count(l)
	b.letters = append(b.letters, l)
	if len(b.letters) == 1 {
		select {
		case b.arrived <- struct{}{}:
		default:
		}
	}
}

func (b *Box[L]) count(l L) {
	b.backlog.Add(int64(l.Size()))
	b.account.Add(budget.Output, slotMemory)
	b.account.Pin(l.Body())
}

func (b *Box[L]) discount(l L) {
	b.backlog.Add(-int64(l.Size()))
	b.account.Add(budget.Output, -slotMemory)
	b.account.Unpin(l.Body())
}

// Drop severs the link. Nothing is posted afterwards, so what a client has heard never
// has a hole.
func (b *Box[L]) Drop(why error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop(why)
}

func (b *Box[L]) drop(why error) {
	if b.err != nil {
		return
	}
	b.err = why
	b.empty()
	b.link.Sever()
}

func (b *Box[L]) empty() {
	for _, l := range b.letters {
		b.discount(l)
	}
	b.letters = nil
}

// Discard takes out the letters that are unwanted.
func (b *Box[L]) Discard(unwanted func(L) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.letters = slices.DeleteFunc(b.letters, func(l L) bool {
		gone := unwanted(l)
		if gone {
			b.discount(l)
		}
		return gone
	})
}

// Arrived signals that there may be something to Drain.
func (b *Box[L]) Arrived() <-chan struct{} { return b.arrived }

// Drain passes what has arrived to send, in order.
func (b *Box[L]) Drain(send func(L)) {
	b.mu.Lock()
	letters := b.letters
	b.letters = nil
	b.mu.Unlock()
	for i, l := range letters {
		clear(letters[i : i+1]) // or the slice would keep alive what is no longer counted
		b.discount(l)
		send(l)
	}
}

// Err says why the client was dropped, if it was.
func (b *Box[L]) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err
}
