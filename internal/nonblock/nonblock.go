// Package nonblock reads and writes sockets without telling Go's scheduler of the system calls.
//
// The sockets of package net never block, but the scheduler treats each call on them as one that might.
// It wakes its monitor thread, which then polls every 20 µs and hands processors from thread to thread.
// For small messages that costs as much as the calls themselves.
package nonblock

import (
	"errors"
	"io"
	"net"
	"syscall"
)

// Socket returns the socket that conn is. A connection such as one of TLS is none.
func Socket(conn net.Conn) (syscall.RawConn, bool) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return nil, false
	}
	raw, err := socket.SyscallConn()
	return raw, err == nil
}

// Read reads what has arrived at a socket into p, which must not be empty. If nothing has, it returns 0
// and no error. At the end of the input it returns [io.EOF].
func Read(fd uintptr, p []byte) (int, error) {
	n, err := read(fd, p)
	switch {
	case errors.Is(err, syscall.EAGAIN):
		return 0, nil
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

type reader struct {
	socket  syscall.RawConn
	attempt func(fd uintptr) (done bool) // is made once, so that a read allocates nothing

	into []byte
	n    int
	err  error
}

// NewReader returns a reader of conn, for one goroutine at a time. It keeps to the deadlines of conn.
func NewReader(conn net.Conn) io.Reader {
	socket, ok := Socket(conn)
	if !ok {
		return conn
	}
	r := &reader{socket: socket}
	r.attempt = func(fd uintptr) bool {
		r.n, r.err = Read(fd, r.into)
		return r.n > 0 || r.err != nil
	}
	return r
}

func (r *reader) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	r.into = p
	err := r.socket.Read(r.attempt)
	r.into = nil
	if err != nil {
		return 0, err
	}
	return r.n, r.err
}

// TryWriter returns a function that writes as much as conn takes at once, and says how much that was.
// It leaves errors for an ordinary write of the rest to find, and must not be called concurrently.
// A connection that is no socket takes nothing.
func TryWriter(conn net.Conn) func(p []byte) int {
	socket, ok := Socket(conn)
	if !ok {
		return func([]byte) int { return 0 }
	}
	// The callback is made once, so that a write allocates nothing.
	var pending []byte
	var written int
	attempt := func(fd uintptr) (done bool) {
		written, _ = write(fd, pending)
		return true
	}
	return func(p []byte) int {
		pending, written = p, 0
		_ = socket.Write(attempt)
		pending = nil
		return max(written, 0)
	}
}
