package outbox

import (
	"net"
	"syscall"
)

// directWriter returns a function that writes as much as conn takes without
// blocking, and says how much that was. It leaves errors for the blocking write
// of the remainder to find. It must not be called concurrently.
func directWriter(conn net.Conn) func(p []byte) int {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return queueAll
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return queueAll
	}
	// The callback is made once, so that a write allocates nothing.
	var pending []byte
	var written int
	attempt := func(fd uintptr) (done bool) {
		written, _ = syscall.Write(int(fd), pending)
		return true
	}
	return func(p []byte) int {
		pending, written = p, 0
		_ = raw.Write(attempt)
		pending = nil
		return max(written, 0)
	}
}

// queueAll is the direct writer of a connection that has no way to write without blocking, as with TLS.
func queueAll([]byte) int { return 0 }
