package clientio

import (
	"errors"
	"io"
	"os"
	"time"
)

const (
	// flushTimeout is how long the client of a closing connection has to take its last replies.
	flushTimeout = time.Minute
	// closeTimeout is how long the client then has to finish sending and close its side.
	closeTimeout = 5 * time.Second
	// shutdownCloseTimeout replaces closeTimeout at shutdown, when idle clients would use all of it.
	shutdownCloseTimeout = 100 * time.Millisecond
)

// HangUp closes the connection in such a way that the client can read every reply.
//
// Closing a socket with unread input resets it. A client that is still sending, say an argument
// over the limit, would then see a broken pipe and never the error that explains it. So only the
// sending side closes at first, and further input is discarded.
func (s *Socket) HangUp() {
	inputEnded := make(chan struct{})
	go func() {
		defer close(inputEnded)
		s.discardInput()
	}()

	_ = s.conn.SetWriteDeadline(time.Now().Add(flushTimeout))
	if s.Killed() { // Evict leaves the socket open
		s.Abort()
	}
	if s.outbox.Flush() == nil && s.closeWrite() {
		select {
		case <-inputEnded:
		case <-time.After(closeTimeout):
		case <-s.stopping.Done():
			select {
			case <-inputEnded:
			case <-time.After(shutdownCloseTimeout):
			}
		}
	}
	s.Abort()
	<-inputEnded
}

// discardInput reads until either side closes the socket. StopReading does not end it.
func (s *Socket) discardInput() {
	for {
		_, err := io.Copy(io.Discard, s.conn)
		if !errors.Is(err, os.ErrDeadlineExceeded) || s.conn.SetReadDeadline(time.Time{}) != nil {
			return
		}
	}
}

// closeWrite closes the sending side, and reports whether it could.
func (s *Socket) closeWrite() bool {
	conn, ok := s.conn.(interface{ CloseWrite() error })
	return ok && conn.CloseWrite() == nil
}
