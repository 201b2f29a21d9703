package protocol

import (
	"context"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

// longReadGrace is to a long read what blockGrace is to a blocking command.
const longReadGrace = 5 * time.Second

var errReadStopped = fmt.Errorf("ERR the read was stopped %v after the client had closed its side of the connection", longReadGrace)

// watchLongRead stops a long read whose client has left, because the node's other long reads wait
// for it. It is the session's OnLongRead.
func (w *waiter) watchLongRead(call command.Call, stop context.CancelCauseFunc) (ended func()) {
	if _, blocked := w.client.inspect(); blocked {
		return func() {} // block watches the client already
	}
	w.profile.publish(call.Spec) // for CLIENT LIST
	// Only a failed write proves that a client has left. Without this flush, a pipeline of many
	// long reads would run to its end. A muted connection writes nothing, so it gets no long reads.
	if w.out.Flush() != nil || w.out.Muted {
		stop(errReadStopped)
		return func() {}
	}

	reading, endReading := context.WithCancel(context.Background())
	w.in.PrepareToWait()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		w.awaitLeaving(reading)
		stop(errReadStopped) // does nothing to a read that is over
	}()
	return func() {
		endReading()
		w.client.socket.StopReading()
		<-finished
		w.client.socket.ResumeReading()
	}
}

// awaitLeaving returns when the client is dropped, when it stopped sending longReadGrace ago, or
// when ctx ends.
func (w *waiter) awaitLeaving(ctx context.Context) {
	if !w.in.ReadAhead(w.in.ChunkSize(clientio.MaxReadBuffer)) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, longReadGrace)
		defer cancel()
	}
	w.client.socket.AwaitDrop(ctx)
}
