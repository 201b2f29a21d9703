package protocol

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

// blockGrace is how long a blocking command may run although its client has stopped sending. A
// client that closes its sending side at once, as nc does, still reads the reply, and cannot be
// told from one that has left.
const blockGrace = 100 * time.Millisecond

// A waiter watches a connection's client while one of its commands takes long: a blocking command
// or a long read. Only a read from the socket can tell that a client has left, so a second
// goroutine reads ahead meanwhile.
type waiter struct {
	ctx     context.Context
	client  *client
	in      *clientio.Input
	out     *clientio.Output
	usage   usage
	profile profileSource
	cache   *clientCache

	maxReadAhead int
	memory       budget.Gauge // what the node holds for a blocked command
}

// A waitFunc gives the reply to a blocking command. The end of ctx means that the client has left.
// The end of waiting ends the wait like a timeout.
type waitFunc func(ctx, waiting context.Context) reply.Value

// block answers a command that may wait, and for which the node holds so much memory meanwhile.
// The pipeline must be empty.
//
// Whatever stops the reading ahead also ends the wait. To wait on would risk popping an element
// for a client that has left.
func (w *waiter) block(spec *command.Spec, memory int, wait waitFunc) {
	w.profile.publish(spec)
	if w.out.Flush() != nil {
		return
	}
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	w.client.beginWait()
	waiting, release := context.WithCancel(context.Background())
	w.in.PrepareToWait()
	hasLeft := make(chan bool)
	go func() { hasLeft <- w.watchBlocked(ctx, cancel, release) }()

	w.out.Unlock() // messages and invalidations may be sent during the wait
	w.memory.Set(memory)
	value := wait(ctx, waiting)
	w.memory.Set(0)
	value = w.client.endWait(spec, value)
	cancel()
	w.client.socket.StopReading()
	left := <-hasLeft
	w.client.socket.ResumeReading()
	w.out.Lock()

	if left && (value.Kind == reply.KindNullArray || value.Code() == reply.ClusterDown) {
		w.out.End() // the wait was cut short, and took nothing
		return
	}
	w.cache.beforeBlockedReply()
	w.usage.count(spec, value)
	w.out.Answer(value)
	if left && value.Code() == reply.Uncertain {
		w.out.End()
	}
}

// watchBlocked reads ahead for as long as it can, and then calls release. If the client leaves
// before ctx ends, watchBlocked cancels ctx and reports true.
func (w *waiter) watchBlocked(ctx context.Context, cancel, release context.CancelFunc) (left bool) {
	began := time.Now()
	present := w.in.ReadAhead(w.maxReadAhead)
	release()
	// The command's last attempt may be a long read, which a drop must still be able to stop.
	if present && !w.client.socket.AwaitDrop(ctx) {
		return false
	}
	notify.Sleep(ctx, blockGrace-time.Since(began))
	cancel()
	return true
}

// A blockedWait is one wait of a blocking command, as CLIENT UNBLOCK sees it.
type blockedWait struct {
	interrupted, withError bool
	ended                  chan struct{}
	unblocked              bool // the interruption was what ended it; set before ended is closed
}

func (c *client) beginWait() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blocked = &blockedWait{ended: make(chan struct{})}
}

// endWait turns the outcome of a command's wait into its reply.
func (c *client) endWait(spec *command.Spec, value reply.Value) reply.Value {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.blocked
	c.blocked = nil
	defer close(b.ended)
	// A pop that was under way may have taken an element, which must reach the client.
	popped := spec.HasHandler() && value.Kind != reply.KindNullArray
	b.unblocked = b.interrupted && !popped
	if b.unblocked && b.withError {
		return reply.Errorf("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	}
	return value
}

// unblock ends the client's wait from another goroutine, and reports whether it did.
func (c *client) unblock(withError bool) bool {
	c.mu.Lock()
	b := c.blocked
	first := b != nil && !b.interrupted
	if first {
		b.interrupted, b.withError = true, withError
		c.socket.StopReading()
	}
	c.mu.Unlock()
	if !first {
		return false
	}
	<-b.ended
	return b.unblocked
}
