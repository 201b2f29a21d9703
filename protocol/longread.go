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
	_, blocked := c.look()
	if blocked {
		return func() {} // block watches the connection already
	}
	c.publish(call.Spec) // for CLIENT LIST
	// Only a write fails once a client has left. That ends a pipeline of many long reads.
	_ = c.out.Flush()

	over, finished := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(finished)
		if c.awaitDeparture(over) {
			stop(errReadStopped)
		}
	}()
	return func() {
		close(over)
		c.stopReading()
		<-finished
		c.resumeReading()
	}
}

// awaitDeparture reports whether the client leaves or is dropped before over is closed.
func (c *conn) awaitDeparture(over <-chan struct{}) bool {
	var graceEnds <-chan time.Time
	if !c.readAhead(maxReadBuffer) {
		graceEnds = time.After(longReadGrace)
	}
	for !c.isDropped() {
		select {
		case <-over:
			return false
		case <-graceEnds:
			return true
		case <-time.After(readerPoll):
		}
	}
	return true
}
