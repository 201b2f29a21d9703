package simnet

import (
	"bytes"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"time"
)

// A conn is one end of a connection. It holds the bytes that are on their way to it.
type conn struct {
	host    *Host
	addr    addr
	peer    *conn
	dialled bool

	inFlight []segment
	cut      bool // inFlight is held back
	received bytes.Buffer
	ended    bool      // the peer's close has arrived
	probeAt  time.Time // when a keep-alive will find that the peer has rebooted; zero if it has not
	broken   error     // why this end can no longer be used
	changed  signal

	readDeadline, writeDeadline time.Time
}

// A segment is one write, or the sender's close if it has no data.
type segment struct {
	data []byte
	due  time.Time // it arrives then, or with the segment before it if that is later
}

func (c *conn) LocalAddr() net.Addr  { return c.addr }
func (c *conn) RemoteAddr() net.Addr { return c.peer.addr }

// inbound returns the link over which this end receives.
func (c *conn) inbound() link { return link{c.peer.host.name, c.host.name} }

func (c *conn) Read(p []byte) (int, error) {
	mu := &c.host.network.mu
	mu.Lock()
	defer mu.Unlock()
	for {
		c.receive()
		if hasPassed(c.probeAt) {
			c.reset()
		}
		switch {
		case c.broken != nil:
			return 0, opError("read", c.peer.addr, c.broken)
		case hasPassed(c.readDeadline):
			return 0, opError("read", c.peer.addr, os.ErrDeadlineExceeded)
		case c.received.Len() > 0:
			return c.received.Read(p)
		case c.ended:
			return 0, io.EOF
		}
		changed, alarm := c.changed.wait(), c.alarm()
		mu.Unlock()
		select {
		case <-changed:
		case <-alarm:
		}
		mu.Lock()
	}
}

// receive takes in the segments that have arrived by now.
func (c *conn) receive() {
	for !c.cut && len(c.inFlight) > 0 && hasPassed(c.inFlight[0].due) {
		data := c.inFlight[0].data
		c.inFlight = c.inFlight[1:]
		c.received.Write(data)
		c.ended = len(data) == 0
	}
}

// alarm returns a channel for the next arrival, keep-alive or read deadline, or nil if there is none.
func (c *conn) alarm() <-chan time.Time {
	at := earlier(c.readDeadline, c.probeAt)
	if !c.cut && len(c.inFlight) > 0 {
		at = earlier(at, c.inFlight[0].due)
	}
	if at.IsZero() {
		return nil
	}
	return time.After(time.Until(at))
}

func (c *conn) Write(p []byte) (int, error) {
	c.host.network.mu.Lock()
	defer c.host.network.mu.Unlock()
	switch {
	case c.broken != nil:
		return 0, opError("write", c.peer.addr, c.broken)
	case hasPassed(c.writeDeadline):
		return 0, opError("write", c.peer.addr, os.ErrDeadlineExceeded)
	case len(p) > 0:
		c.send(bytes.Clone(p))
		c.resetIfForgotten()
	}
	return len(p), nil
}

func (c *conn) send(data []byte) {
	due := time.Now().Add(c.host.network.travelTime(c.peer.inbound()))
	c.peer.inFlight = append(c.peer.inFlight, segment{data, due})
	if len(c.peer.inFlight) == 1 {
		c.peer.changed.broadcast()
	}
}

// resetIfForgotten breaks a connection whose peer has rebooted, and so does not know it: at once if
// the connection has sent something, and otherwise at its next keep-alive.
func (c *conn) resetIfForgotten() {
	rebooted := c.peer.host.off && c.host.network.hosts[c.peer.host.name] != nil
	switch {
	case rebooted && len(c.peer.inFlight) > 0:
		c.reset()
	case rebooted && c.probeAt.IsZero():
		c.probeAt = time.Now().Add(keepAlive)
		c.changed.broadcast()
	}
}

// setCut begins or ends a cut. After one, the connection goes on when the sender next retransmits.
func (c *conn) setCut(cut bool) {
	if cut == c.cut {
		return
	}
	c.receive()
	c.cut = cut
	if !cut && len(c.inFlight) > 0 {
		first := &c.inFlight[0]
		overdue := max(0, time.Since(first.due))
		first.due = first.due.Add(overdue + c.host.network.upTo(min(overdue, maxRetransmitWait)))
		c.changed.broadcast()
	}
}

func (c *conn) reset() {
	if c.broken == nil {
		c.broken, c.inFlight = syscall.ECONNRESET, nil
		c.changed.broadcast()
	}
}

// Close lets the peer read what has been written, and then io.EOF.
func (c *conn) Close() error {
	c.host.network.mu.Lock()
	defer c.host.network.mu.Unlock()
	c.close()
	return nil
}

func (c *conn) close() {
	if c.broken == nil && !c.host.off {
		c.send(nil)
	}
	c.broken, c.inFlight = net.ErrClosed, nil
	c.changed.broadcast()
	n := c.host.network
	n.conns = slices.DeleteFunc(n.conns, func(open *conn) bool { return open == c })
}

func (c *conn) SetDeadline(t time.Time) error {
	_ = c.SetWriteDeadline(t)
	return c.SetReadDeadline(t)
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.host.network.mu.Lock()
	defer c.host.network.mu.Unlock()
	c.readDeadline = t
	c.changed.broadcast()
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.host.network.mu.Lock()
	defer c.host.network.mu.Unlock()
	c.writeDeadline = t
	return nil
}

// hasPassed reports whether t is set, and is not in the future.
func hasPassed(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }

// earlier returns the earlier of two times, of which it ignores any that is not set.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
