package protocol

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
)

// firstTry is how long a blocking command may go on after its client has stopped sending.
// A client that closes its sending side at once, as nc does, still reads the reply, and
// cannot be told from one that has left.
const firstTry = 100 * time.Millisecond

// A waitFunc gives the reply to a blocking command. Ending ctx means that the client has
// left; closing release ends the wait like a timeout.
type waitFunc func(ctx context.Context, release <-chan struct{}) reply.Value

// block answers a command that may wait, once the pipeline is settled.
//
// Only a read can tell that the client has left, so a second goroutine reads ahead.
// Whatever stops that also ends the wait: to go on would risk taking an element for nobody.
func (c *conn) block(wait waitFunc) {
	if c.out.Flush() != nil {
		return
	}
	ctx, cancel := context.WithCancel(c.server.ctx)
	defer cancel()
	c.beginBlockage()
	began, release, finished := time.Now(), make(chan struct{}), make(chan bool)
	go func() {
		left := !c.readAhead(c.server.cfg.Limits.Command)
		close(release)
		// The command's last try may be a long read.
		left = left || c.awaitDrop(ctx)
		if left {
			select {
			case <-time.After(firstTry - time.Since(began)):
				cancel()
			case <-ctx.Done():
			}
		}
		finished <- left
	}()

	c.writing.Unlock()
	value := c.endBlockage(wait(ctx, release))
	cancel()
	c.stopReading()
	left := <-finished
	c.resumeReading()
	c.writing.Lock()

	if left && (value.Kind == reply.KindNullArray || hasCode(value, "CLUSTERDOWN")) {
		c.closing = true
		return
	}
	c.server.usage.count(c.profile.last, value, 0)
	c.reply(value)
	c.closing = left && hasCode(value, "UNCERTAIN")
}

// A blockage is one wait, as CLIENT UNBLOCK sees it.
type blockage struct {
	interrupted, withError bool
	ended                  chan struct{}
	unblocked              bool // it ended by the interruption; set before ended is closed
}

func (c *conn) beginBlockage() {
	c.shared.Lock()
	defer c.shared.Unlock()
	c.blockage = &blockage{ended: make(chan struct{})}
}

// endBlockage turns the outcome of the wait into its reply.
func (c *conn) endBlockage(value reply.Value) reply.Value {
	c.shared.Lock()
	defer c.shared.Unlock()
	b := c.blockage
	c.blockage = nil
	defer close(b.ended)
	// A pop that was under way may have taken an element, which must reach the client.
	popped := c.profile.last.HasHandler() && value.Kind != reply.KindNullArray
	if b.unblocked = b.interrupted && !popped; b.unblocked && b.withError {
		return reply.Errorf("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	}
	return value
}

// unblock ends another connection's wait, and reports whether it did.
func (c *conn) unblock(withError bool) bool {
	c.shared.Lock()
	b := c.blockage
	first := b != nil && !b.interrupted
	if first {
		b.interrupted, b.withError = true, withError
		c.stopReading()
	}
	c.shared.Unlock()
	if !first {
		return false
	}
	<-b.ended
	return b.unblocked
}
