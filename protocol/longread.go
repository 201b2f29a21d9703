package protocol

import (
	"context"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
)

// longReadGrace is how long a long read may go on after its client has stopped sending. A client
// that closes its sending side at once still reads the reply, and cannot be told from one that has left.
const longReadGrace = 5 * time.Second

var errReadStopped = fmt.Errorf("ERR the read was stopped %v after the client had closed its side of the connection", longReadGrace)

// watchLongRead stops a long read that nobody waits for, as the node's other long reads wait for it.
func (c *conn) watchLongRead(call command.Call, stop context.CancelCauseFunc) (ended func()) {
	if _, blocked := c.look(); blocked {
		return func() {} // block watches the connection already
	}
	c.publish(call.Spec) // for CLIENT LIST
	// Only a write fails once a client has left. That ends a pipeline of many long reads.
	if c.out.Flush() != nil || c.out.Muted {
		stop(errReadStopped)
		return func() {}
	}

	reading, end := context.WithCancel(context.Background())
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		c.awaitDeparture(reading)
		stop(errReadStopped) // does nothing to a read that is over
	}()
	return func() {
		end()
		c.stopReading()
		<-finished
		c.resumeReading()
	}
}

// awaitDeparture returns when the client is dropped, its grace is over, or ctx ends.
func (c *conn) awaitDeparture(ctx context.Context) {
	if !c.readAhead(c.chunkSize(maxReadBuffer)) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, longReadGrace)
		defer cancel()
	}
	c.awaitDrop(ctx)
}
