package clientio

import (
	"crypto/tls"
	"net"

	"github.com/tenuredb/tenure/internal/nonblock"
)

// RemoteAddr returns the client's address. The client of a Unix socket has none, and gets LocalAddr.
func (s *Socket) RemoteAddr() net.Addr {
	if s.UnixPath() != "" {
		return s.LocalAddr()
	}
	return s.conn.RemoteAddr()
}

// LocalAddr returns the address that the client connected to. A Unix socket's is spelled "path:0",
// as in Redis, because clients split an address at its last colon.
func (s *Socket) LocalAddr() net.Addr {
	path := s.UnixPath()
	if path == "" {
		return s.conn.LocalAddr()
	}
	return &net.UnixAddr{Net: "unix", Name: path + ":0"}
}

// UnixPath returns the path of the Unix socket that the client connected to, or else "".
func (s *Socket) UnixPath() string {
	if addr, ok := s.conn.LocalAddr().(*net.UnixAddr); ok {
		return addr.Name
	}
	return ""
}

// Descriptor returns the number of the socket's file descriptor, or -1 if it has none.
func (s *Socket) Descriptor() int {
	descriptor := -1
	if socket, ok := nonblock.Socket(s.beneathTLS()); ok {
		_ = socket.Control(func(fd uintptr) { descriptor = int(fd) }) // fails once the socket is closed
	}
	return descriptor
}

func (s *Socket) beneathTLS() net.Conn {
	if secure, ok := s.conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return s.conn
}
