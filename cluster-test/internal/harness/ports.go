package harness

import (
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
	"testing"
)

// Ports come from below the range that kernels assign to outgoing connections, so
// that nothing takes a node's port while the node is down.
const (
	firstPort = 20000
	portCount = 5000
)

// FreeAddr reserves a loopback address until the test ends, without listening on it.
//
// The reservation is a listener on the port that is portCount higher. Every test binary follows
// this rule, so two of them cannot take the same port, and one that dies leaves no lock behind.
func FreeAddr(tb testing.TB) string {
	tb.Helper()
	start := rand.IntN(portCount)
	for i := range portCount {
		port := firstPort + (start+i)%portCount
		reservation, err := net.Listen("tcp", loopback(port+portCount))
		if err != nil {
			continue
		}
		if !PortIsFree(port) {
			reservation.Close()
			continue
		}
		tb.Cleanup(func() { reservation.Close() })
		return loopback(port)
	}
	tb.Fatalf("no free port from %d to %d", firstPort, firstPort+portCount-1)
	return ""
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// PortIsFree reports whether a loopback port can be bound.
//
// It holds ForkLock, because a process forked meanwhile would inherit the socket and keep the port
// until its exec. It cannot use net.Listen, which may take that lock itself.
func PortIsFree(port int) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(fd)
	return syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1) == nil &&
		syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}
