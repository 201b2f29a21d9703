package bench

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var roundTrip = flag.Duration("rtt", 0, "the time that is added to a round trip between two servers")

// acrossNetwork returns the addresses at which other servers are to reach the given ones.
func acrossNetwork(tb testing.TB, addrs ...string) []string {
	tb.Helper()
	if *roundTrip == 0 {
		return addrs
	}
	return startRelay(tb, *roundTrip/2, addrs...)
}

// A relay forwards TCP connections, and delays the bytes in each direction.
//
// Unlike the harness's Link, it is one loop around select(2). Go's timers can be a millisecond late,
// and goroutines that hand each message on would take processor time from the servers.
type relay struct {
	delay   time.Duration
	routes  []route
	streams []*stream
	buffer  [readSize]byte
}

// A route is where the relay listens for the clients of one target.
type route struct {
	listener net.Listener
	socket   *socket
	target   string
}

// A stream is one direction of a connection.
type stream struct {
	from, to *socket
	queue    []packet
	ended    bool // all has been read
	stalled  bool // the receiver's buffer is full
}

// A packet is the bytes of one read. An empty one ends the connection.
type packet struct {
	data []byte
	due  time.Time
}

// A stream holds at most maxPackets reads of readSize. Then the sender has to wait.
const (
	readSize   = 256 << 10
	maxPackets = 256
)

// startRelay runs a relay until the test ends, and returns its address for each target.
func startRelay(tb testing.TB, delay time.Duration, targets ...string) (addrs []string) {
	tb.Helper()
	r := &relay{delay: delay}
	for _, target := range targets {
		listener, err := net.Listen("tcp", harness.FreeAddr(tb))
		must(tb, err)
		s, err := socketOf(listener.(*net.TCPListener))
		must(tb, err)
		tb.Cleanup(func() { listener.Close(); s.close() })
		r.routes = append(r.routes, route{listener, s, target})
		addrs = append(addrs, listener.Addr().String())
	}
	stopped, stop, err := os.Pipe()
	must(tb, err)
	var loop errgroup.Group
	loop.Go(func() error { return r.run(int(stopped.Fd())) })
	tb.Cleanup(func() {
		if err := errors.Join(stop.Close(), loop.Wait(), stopped.Close()); err != nil {
			tb.Errorf("the relay: %v", err)
		}
		for _, s := range r.streams {
			s.from.close()
		}
	})
	return addrs
}

// run returns when the descriptor stop can be read.
func (r *relay) run(stop int) error {
	for {
		readable, err := r.wait(stop)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || readable.IsSet(stop) {
			return err
		}
		for _, s := range r.streams {
			if !s.from.closed && readable.IsSet(s.from.fd) {
				s.read(r.buffer[:], r.delay)
			}
			s.deliver()
		}
		r.streams = slices.DeleteFunc(r.streams, func(s *stream) bool { return s.from.closed })
		for _, route := range r.routes {
			if !readable.IsSet(route.socket.fd) {
				continue
			}
			if err := r.accept(route); err != nil {
				return err
			}
		}
	}
}

// wait returns when a descriptor can be read, or a packet can be delivered.
func (r *relay) wait(stop int) (readable unix.FdSet, err error) {
	var writable unix.FdSet
	readable.Set(stop)
	for _, route := range r.routes {
		readable.Set(route.socket.fd)
	}
	wait := time.Second
	for _, s := range r.streams {
		if !s.ended && len(s.queue) < maxPackets {
			readable.Set(s.from.fd)
		}
		if s.stalled {
			writable.Set(s.to.fd)
		} else if len(s.queue) > 0 {
			wait = min(wait, time.Until(s.queue[0].due))
		}
	}
	timeout := unix.NsecToTimeval(max(0, wait.Nanoseconds()))
	_, err = unix.Select(selectLimit, &readable, &writable, nil, &timeout)
	return readable, err
}

func (r *relay) accept(route route) error {
	caller, err := route.listener.Accept()
	if err != nil {
		return err
	}
	defer caller.Close()
	target, err := net.Dial("tcp", route.target)
	if err != nil {
		return nil // a server that is not up yet is called again
	}
	defer target.Close()
	near, nearErr := socketOf(caller.(*net.TCPConn))
	far, farErr := socketOf(target.(*net.TCPConn))
	if err := errors.Join(nearErr, farErr); err != nil {
		return err
	}
	r.streams = append(r.streams, &stream{from: near, to: far}, &stream{from: far, to: near})
	return nil
}

func (s *stream) read(buffer []byte, delay time.Duration) {
	n, err := unix.Read(s.from.fd, buffer)
	if errors.Is(err, unix.EAGAIN) {
		return
	}
	s.ended = n <= 0
	s.queue = append(s.queue, packet{bytes.Clone(buffer[:max(0, n)]), time.Now().Add(delay)})
}

// deliver writes the packets that are due, as far as the receiver takes them.
func (s *stream) deliver() {
	for !s.to.closed && len(s.queue) > 0 && time.Until(s.queue[0].due) <= 0 {
		next := &s.queue[0]
		n, err := unix.Write(s.to.fd, next.data)
		if len(next.data) == 0 || err != nil && !errors.Is(err, unix.EAGAIN) {
			s.from.close()
			s.to.close()
			return
		}
		next.data = next.data[max(0, n):]
		s.stalled = len(next.data) > 0
		if s.stalled {
			return
		}
		s.queue = s.queue[1:]
	}
}

// A socket is a descriptor that never blocks, and that Go's poller does not watch.
type socket struct {
	fd     int
	closed bool
}

// selectLimit is how many descriptors select(2) can tell apart.
const selectLimit = 1024

// socketOf duplicates the descriptor of a connection or a listener.
func socketOf(original syscall.Conn) (*socket, error) {
	raw, err := original.SyscallConn()
	if err != nil {
		return nil, err
	}
	var s socket
	var dupErr error
	err = raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if s.fd >= selectLimit {
		s.close()
		return nil, fmt.Errorf("more than %d files are open", selectLimit)
	}
	return &s, errors.Join(err, dupErr)
}

func (s *socket) close() {
	if !s.closed {
		unix.Close(s.fd)
	}
	s.closed = true
}

func TestRelayDelaysAndLosesNothing(t *testing.T) {
	const delay = 5 * time.Millisecond
	echo, err := net.Listen("tcp", harness.FreeAddr(t))
	must(t, err)
	defer echo.Close()
	client, err := net.Dial("tcp", startRelay(t, delay, echo.Addr().String())[0])
	must(t, err)
	defer client.Close()
	server, err := echo.Accept()
	must(t, err)
	defer server.Close()
	must(t, client.SetDeadline(time.Now().Add(harness.Timeout)))

	sent := make([]byte, 16<<20) // more than the sockets hold
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	var sides errgroup.Group
	sides.Go(func() error {
		defer server.Close()
		_, err := io.CopyN(server, server, 1+int64(len(sent)))
		return err
	})
	began := time.Now()
	_, err = client.Write([]byte{0})
	must(t, err)
	_, err = client.Read([]byte{0})
	must(t, err)
	if took := time.Since(began); took < 2*delay {
		t.Errorf("a round trip took %v, want at least %v", took, 2*delay)
	}
	_, err = client.Write(sent)
	must(t, err)
	received, err := io.ReadAll(client)
	must(t, errors.Join(err, sides.Wait()))
	if !bytes.Equal(received, sent) {
		t.Errorf("the %d bytes that came back differ from the %d sent", len(received), len(sent))
	}
}
