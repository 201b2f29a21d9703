// Package outbox sends to a client that may not be reading.
//
// Some clients write a whole pipeline before they read a reply. A server that
// blocked on a full socket would stop reading, and both would wait for ever. So an
// Outbox writes what the socket takes at once, which is usually everything, and
// queues the rest for a goroutine that lives only while there is a queue.
package outbox

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/internal/nonblock"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/spool"
)

// An Outbox is the sending side of a connection. It is safe for concurrent use:
// the bytes of one Write stay together.
type Outbox struct {
	conn     net.Conn
	account  *budget.Account
	tryWrite func(p []byte) int
	created  time.Time

	mu       sync.Mutex
	progress sync.Cond
	queue    spool.Spool
	queued   atomic.Int64 // bytes in the queue and in the write under way; drain runs while this is not 0
	began    atomic.Int64 // when the write under way began, as a time.Duration since created
	err      error

	sent, writes atomic.Int64 // the bytes that the socket has taken, and in how many writes
}

// New returns an Outbox that charges its queue to account, whose pool is the queue's only limit.
func New(conn net.Conn, account *budget.Account) *Outbox {
	o := &Outbox{conn: conn, account: account, tryWrite: nonblock.TryWriter(conn), created: time.Now()}
	o.progress.L = &o.mu
	return o
}

// Write sends or queues p. It never waits for the client.
func (o *Outbox) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return 0, o.err
	}
	rest := p
	if o.Queued() == 0 {
		n := o.tryWrite(p)
		o.countSent(n)
		rest = p[n:]
		if len(rest) == 0 {
			return len(p), nil
		}
		o.noteProgress()
		go o.drain()
	}
	o.queue.Put(rest)
	o.count(len(rest))
	return len(p), nil
}

// Await waits until at most level bytes are queued, and reports whether that happened in time.
// A failed write empties the queue.
func (o *Outbox) Await(level int, timeout time.Duration) bool {
	if o.Queued() <= level {
		return true
	}
	late := false
	timer := time.AfterFunc(timeout, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		late = true
		o.progress.Broadcast()
	})
	defer timer.Stop()
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.Queued() > level && !late {
		o.progress.Wait()
	}
	return o.Queued() <= level
}

// Flush waits until everything is written or a write has failed. Either way, the
// Outbox then has no goroutine.
func (o *Outbox) Flush() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.Queued() > 0 {
		o.progress.Wait()
	}
	return o.err
}

// Queued returns how many bytes the socket has yet to take. It never waits.
func (o *Outbox) Queued() int { return int(o.queued.Load()) }

// Stalled returns for how long the socket has taken nothing from the queue, or 0 if that is
// empty. It never waits.
func (o *Outbox) Stalled() time.Duration {
	if o.Queued() == 0 {
		return 0
	}
	return o.Age() - time.Duration(o.began.Load())
}

// Sent returns how many bytes the socket has taken, and in how many writes. It never waits.
func (o *Outbox) Sent() (bytes, writes int64) { return o.sent.Load(), o.writes.Load() }

// Age returns the time since New.
func (o *Outbox) Age() time.Duration { return time.Since(o.created) }

func (o *Outbox) noteProgress() { o.began.Store(int64(o.Age())) }

func (o *Outbox) countSent(bytes int) {
	if bytes > 0 {
		o.sent.Add(int64(bytes))
		o.writes.Add(1)
	}
}

func (o *Outbox) count(bytes int) {
	o.queued.Add(int64(bytes))
	o.account.Add(budget.Output, bytes)
}

func (o *Outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.Queued() > 0 {
		chunk := o.queue.Take(spool.ChunkSize)
		o.mu.Unlock()
		n, err := o.conn.Write(chunk)
		o.countSent(n)
		o.noteProgress()
		o.mu.Lock()
		o.count(-len(chunk))
		if err != nil {
			o.queue, o.err = spool.Spool{}, err
			o.count(-o.Queued())
		}
		o.progress.Broadcast()
	}
}
