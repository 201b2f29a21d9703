package protocol

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// The read buffer bounds a pipeline, and so what one round of consensus carries
// for a connection. It doubles while reads fill it.
const (
	minReadBuffer = 16 << 10
	maxReadBuffer = 256 << 10
)

// maxIdleCommands is the longest slice of commands that is kept beside the least read buffer.
const maxIdleCommands = 1024

// read takes what was read ahead first.
func (c *conn) read(buf []byte) (int, error) {
	if c.memory.commands.Bytes() > budget.Allowance {
		c.memory.AwaitRoom()
	}
	if c.ahead.Len() > 0 {
		return c.takeAhead(buf[:c.chunkSize(len(buf))]), nil
	}
	if c.memory.commands.Bytes() > 0 {
		c.awaitsRest.Store(int64(c.server.uptime()))
		defer c.awaitsRest.Store(0)
	}
	n, err := c.socket.Read(buf)
	size := c.chunkSize(n)
	if err != nil || size == n {
		return n, err
	}
	_, _ = aheadWriter{c}.Write(buf[size:n])
	return size, nil
}

// chunkSize returns how many of n bytes of input to run at once. Parsed commands take several
// times their size, and memory may have become short since the read buffer grew.
func (c *conn) chunkSize(n int) int {
	if n > minReadBuffer && c.server.memory.Crowded() {
		return minReadBuffer
	}
	return n
}

func (c *conn) takeAhead(buf []byte) (n int) {
	for n < len(buf) && c.ahead.Len() > 0 {
		n += copy(buf[n:], c.ahead.Take(len(buf)-n))
	}
	c.memory.ahead.Set(c.ahead.Len())
	return n
}

// nextBufferSize returns the size for the read buffer, after a read of n bytes into one of size.
// An idle connection keeps its buffer, so buffers grow only while memory is plentiful.
func (c *conn) nextBufferSize(size, n int) int {
	switch {
	case n == size && size < maxReadBuffer && !c.stranger.Load() && c.server.memory.Used() < c.server.cfg.MaxClientMemory/4:
		return 2 * size
	case size > minReadBuffer && (n < minReadBuffer/2 || c.server.memory.Crowded()):
		return minReadBuffer
	default:
		return size
	}
}

// aheadWriter keeps the input of a connection that cannot run it yet.
type aheadWriter struct{ c *conn }

func (w aheadWriter) Write(p []byte) (int, error) {
	w.c.ahead.Put(p)
	w.c.memory.ahead.Set(w.c.ahead.Len())
	return len(p), nil
}

// readAhead keeps input for later, until it has that many bytes or reading is stopped.
// It reports whether the client is still there.
func (c *conn) readAhead(limit int) bool {
	_, err := io.CopyN(aheadWriter{c}, c.socket, int64(limit-c.ahead.Len()))
	return (err == nil || errors.Is(err, os.ErrDeadlineExceeded)) && !c.isDropped()
}

// readAheadOnce keeps what one read brings within a timeout. It reports whether more may come.
func (c *conn) readAheadOnce(buf []byte, timeout time.Duration) bool {
	_ = c.socket.SetReadDeadline(time.Now().Add(timeout))
	n, err := c.socket.Read(buf)
	c.resumeReading()
	_, _ = aheadWriter{c}.Write(buf[:n])
	return (err == nil || errors.Is(err, os.ErrDeadlineExceeded)) && !c.server.isStopping()
}

// stopReading fails the read that is under way, or else the next.
func (c *conn) stopReading() { _ = c.socket.SetReadDeadline(time.Unix(1, 0)) }

// resumeReading undoes stopReading, unless another goroutine has had cause for it too.
func (c *conn) resumeReading() {
	_ = c.socket.SetReadDeadline(time.Time{})
	if c.server.isStopping() || c.isDropped() {
		c.stopReading()
	}
}

// isDropped reports whether another goroutine has ended the connection.
func (c *conn) isDropped() bool { return c.killed.Load() || c.severed() != nil }

// awaitDrop reports whether the connection is dropped before ctx ends. It polls, as a drop
// interrupts only a read from the socket, and none is under way.
func (c *conn) awaitDrop(ctx context.Context) bool {
	for !c.isDropped() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(readerPoll):
		}
	}
	return true
}
