// Package clientio moves the bytes of one client's connection, and counts the memory that they
// take. It knows nothing of what a command means.
//
// A [Socket] is the connection as any goroutine may see it. An [Input] cuts what the client sends
// into commands, and an [Output] renders replies and holds back a client that reads them slowly.
package clientio

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/outbox"
)

// handshakeTimeout is how long a client has to set up TLS.
const handshakeTimeout = 10 * time.Second

// longAgo is a deadline that has always passed.
var longAgo = time.Unix(1, 0)

// errKilled is the cause of a drop by Kill or Evict.
var errKilled = errors.New("the connection was killed")

// A Socket is a client's network connection. It is safe for concurrent use.
//
// Another goroutine can drop the connection in three ways: Kill, Evict and Sever. Each fails the
// reads and writes under way, which makes the connection's own goroutine clean up and HangUp.
type Socket struct {
	conn     net.Conn
	account  *budget.Account
	outbox   *outbox.Outbox
	counters counters
	stopping context.Context // ends when the server begins to shut down

	killed   atomic.Bool
	stopped  atomic.Bool // between StopReading and ResumeReading
	outlasts atomic.Bool // see OutlastShutdown
	dropped  context.Context
	drop     context.CancelCauseFunc
	// awaitsRest is since when the connection has waited for the rest of a large command or
	// transaction, as the age of the outbox then. It is 0 at other times.
	awaitsRest atomic.Int64
}

// NewSocket returns a Socket that charges its memory to account. The context stopping must end
// when the server begins to shut down.
func NewSocket(stopping context.Context, conn net.Conn, account *budget.Account) *Socket {
	s := &Socket{conn: conn, account: account, outbox: outbox.New(conn, account), stopping: stopping}
	s.dropped, s.drop = context.WithCancelCause(context.Background())
	return s
}

// Account returns where the connection's memory is counted.
func (s *Socket) Account() *budget.Account { return s.account }

// Unsent returns how many bytes are waiting for the client to read them.
func (s *Socket) Unsent() int { return s.outbox.Queued() }

// AwaitSent reports whether the client takes all of its output within a timeout.
func (s *Socket) AwaitSent(timeout time.Duration) bool { return s.outbox.Await(0, timeout) }

// Stalled returns for how long the client has failed to read its output, or to send the rest of
// a large command.
func (s *Socket) Stalled() time.Duration {
	stalled := s.outbox.Stalled()
	if since := s.awaitsRest.Load(); since > 0 {
		stalled = max(stalled, s.outbox.Age()-time.Duration(since))
	}
	return stalled
}

// Handshake sets up TLS, if the listener is one of TLS. It closes the socket if that fails.
func (s *Socket) Handshake(ctx context.Context) error {
	secure, ok := s.conn.(interface{ HandshakeContext(context.Context) error })
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	err := secure.HandshakeContext(ctx)
	if err == nil {
		return nil
	}
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		_, _ = io.WriteString(plain.Conn, "-ERR this port speaks TLS: use rediss:// or redis-cli --tls\r\n")
	}
	s.Abort()
	return err
}

// Abort closes the socket at once. It goes beneath any TLS, whose own Close may wait for the client.
func (s *Socket) Abort() { s.beneathTLS().Close() }

// Kill drops the connection and closes the socket. No further command runs, but those that the
// node already has may still take effect.
func (s *Socket) Kill() {
	s.killed.Store(true)
	s.drop(errKilled)
	s.Abort()
}

// Evict is Kill for a caller that must not wait. Closing the socket is a system call, so that is
// left to the connection's own goroutine.
func (s *Socket) Evict() {
	s.killed.Store(true)
	s.Sever(errKilled)
}

// Sever drops the connection by failing all its reads and writes. It makes no system call, so the
// goroutine that applies the log may use it.
func (s *Socket) Sever(why error) {
	s.drop(why)
	_ = s.conn.SetDeadline(longAgo)
}

// Killed reports whether Kill or Evict has been called.
func (s *Socket) Killed() bool { return s.killed.Load() }

// Dropped reports whether Kill, Evict or Sever has been called.
func (s *Socket) Dropped() bool { return s.dropped.Err() != nil }

// Severed returns the reason given to Sever, if that is how the connection was dropped.
func (s *Socket) Severed() error {
	why := context.Cause(s.dropped)
	if errors.Is(why, errKilled) {
		return nil
	}
	return why
}

// AwaitDrop waits until the connection is dropped or ctx ends, and reports whether it is dropped.
func (s *Socket) AwaitDrop(ctx context.Context) bool {
	select {
	case <-s.dropped.Done():
	case <-ctx.Done():
	}
	return s.Dropped()
}

// StopReading fails the read that is under way, or else the next one. It has no effect after OutlastShutdown.
func (s *Socket) StopReading() {
	if s.outlasts.Load() {
		return
	}
	s.stopped.Store(true)
	_ = s.conn.SetReadDeadline(longAgo)
}

// ResumeReading undoes StopReading, unless the connection is dropped or the server is stopping.
func (s *Socket) ResumeReading() {
	s.stopped.Store(false)
	s.setReadDeadline(time.Time{})
}

// setReadDeadline has no effect while reads are meant to fail.
func (s *Socket) setReadDeadline(deadline time.Time) {
	_ = s.conn.SetReadDeadline(deadline)
	// The check comes second, because the line above may have undone another goroutine's deadline.
	if !s.mayRead() {
		_ = s.conn.SetReadDeadline(longAgo)
	}
}

func (s *Socket) mayRead() bool { return !s.stopped.Load() && !s.isStopping() && !s.Dropped() }

func (s *Socket) isStopping() bool { return s.stopping.Err() != nil && !s.outlasts.Load() }
