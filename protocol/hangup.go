package protocol

import (
	"crypto/tls"
	"errors"
	"io"
	"os"
	"time"
)

const (
	// flushTimeout is how long a closing connection has to take its last replies.
	flushTimeout = time.Minute
	// linger is how long it then has to finish sending and close its side.
	linger = 5 * time.Second
	// shutdownLinger replaces linger at shutdown, when idle clients would use all of it.
	shutdownLinger = 100 * time.Millisecond
)

// abortSocket closes the connection beneath any TLS, whose own Close may wait for the client.
func (c *conn) abortSocket() {
	if secure, ok := c.socket.(*tls.Conn); ok {
		secure.NetConn().Close()
	} else {
		c.socket.Close()
	}
}

// hangUp closes the connection so that the client can read every reply.
//
// Closing a socket with unread input resets it. A client that is still sending,
// say an argument over the limit, would then see a broken pipe and never the error
// that explains it. So only the sending side closes at first, and input is discarded.
func (c *conn) hangUp() {
	inputEnded := make(chan struct{})
	go func() {
		defer close(inputEnded)
		c.discardInput()
	}()

	_ = c.socket.SetWriteDeadline(time.Now().Add(flushTimeout))
	if c.killed.Load() { // an eviction only set a deadline
		c.abortSocket()
	}
	if c.outbox.Flush() == nil && c.closeWrite() {
		select {
		case <-inputEnded:
		case <-time.After(linger):
		case <-c.server.stopping:
			select {
			case <-inputEnded:
			case <-time.After(shutdownLinger):
			}
		}
	}
	c.abortSocket()
	<-inputEnded
}

// discardInput reads until either side closes. It outlasts stopReading.
func (c *conn) discardInput() {
	for {
		_, err := io.Copy(io.Discard, c.socket)
		if !errors.Is(err, os.ErrDeadlineExceeded) || c.socket.SetReadDeadline(time.Time{}) != nil {
			return
		}
	}
}

func (c *conn) closeWrite() bool {
	socket, ok := c.socket.(interface{ CloseWrite() error })
	return ok && socket.CloseWrite() == nil
}
