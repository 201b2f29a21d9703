package simnet

import (
	"context"
	"net"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// A Host is a machine from one boot until it loses power. Its addresses are "name:port".
type Host struct {
	network   *Network
	name      string
	off       bool
	listeners map[addr]*listener
}

// Boot starts the host of that name. If one is running, it loses power first.
func (n *Network) Boot(name string) *Host {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.boot(name)
}

func (n *Network) boot(name string) *Host {
	if previous := n.hosts[name]; previous != nil {
		previous.powerOff()
	}
	h := &Host{network: n, name: name, listeners: map[addr]*listener{}}
	n.hosts[name] = h
	for _, c := range n.conns {
		c.resetIfForgotten()
	}
	n.changed.broadcast()
	return h
}

// Kill ends the process that uses the host, whose own calls fail from then on. The machine stays up: it
// closes the process's connections, and refuses new ones until the next Boot listens again.
func (h *Host) Kill() {
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if h.off {
		return
	}
	for _, c := range slices.Clone(n.conns) {
		if c.host == h {
			c.close()
		}
	}
	n.boot(h.name)
}

// PowerOff stops the host without a word to its peers. Its own calls fail from then on. A peer
// hears nothing until the host has booted again. Then it gets a reset when it sends, or else when
// TCP's keep-alive probes the connection.
func (h *Host) PowerOff() {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	h.powerOff()
}

func (h *Host) powerOff() {
	if h.off {
		return
	}
	n := h.network
	h.off = true
	delete(n.hosts, h.name)
	for _, l := range h.listeners {
		l.close()
	}
	for _, c := range slices.Clone(n.conns) {
		if c.host == h {
			c.close()
		} else if c.peer.host == h && c.cut {
			c.inFlight = nil // nobody is left to send these again
		}
	}
	n.changed.broadcast()
}

// Listen opens a port.
func (h *Host) Listen(port int) (net.Listener, error) {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	at := addr(net.JoinHostPort(h.name, strconv.Itoa(port)))
	switch {
	case h.off:
		return nil, opError("listen", at, net.ErrClosed)
	case h.listeners[at] != nil:
		return nil, opError("listen", at, syscall.EADDRINUSE)
	}
	h.listeners[at] = &listener{host: h, addr: at}
	return h.listeners[at], nil
}

// Dial connects to "name:port", which takes a round trip. While that host is off or cut off, Dial waits.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	name, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	n, to := h.network, addr(address)
	n.mu.Lock()
	roundTrip := n.travelTime(link{h.name, name}) + n.travelTime(link{name, h.name})
	n.mu.Unlock()
	select {
	case <-time.After(roundTrip):
	case <-ctx.Done():
		return nil, opError("dial", to, ctx.Err())
	}
	for {
		c, retry, err := h.connect(name, to)
		if retry == nil {
			return c, err
		}
		select {
		case <-retry:
		case <-ctx.Done():
			return nil, opError("dial", to, ctx.Err())
		}
	}
}

// connect tries once. If it gets no answer, it returns a channel that says when to try again.
func (h *Host) connect(name string, to addr) (_ net.Conn, retry <-chan struct{}, _ error) {
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	target, there, back := n.hosts[name], n.fault(link{h.name, name}), n.fault(link{name, h.name})
	switch {
	case h.off:
		return nil, nil, opError("dial", to, net.ErrClosed)
	case there.Refuse:
		return nil, nil, opError("dial", to, syscall.ECONNREFUSED)
	case target == nil || there.Cut || back.Cut || back.CutReplies:
		return nil, n.changed.wait(), nil
	case target.listeners[to] == nil:
		return nil, nil, opError("dial", to, syscall.ECONNREFUSED)
	}
	client := &conn{host: h, addr: addr(net.JoinHostPort(h.name, "0")), dialled: true}
	server := &conn{host: target, addr: to, peer: client}
	client.peer = server
	n.conns = append(n.conns, client, server)
	l := target.listeners[to]
	l.backlog = append(l.backlog, server)
	l.changed.broadcast()
	return client, nil, nil
}

// A listener is an open port.
type listener struct {
	host    *Host
	addr    addr
	backlog []*conn // connected, but not accepted yet
	closed  bool
	changed signal
}

func (l *listener) Addr() net.Addr { return l.addr }

func (l *listener) Accept() (net.Conn, error) {
	mu := &l.host.network.mu
	mu.Lock()
	defer mu.Unlock()
	for len(l.backlog) == 0 {
		if l.closed {
			return nil, opError("accept", l.addr, net.ErrClosed)
		}
		changed := l.changed.wait()
		mu.Unlock()
		<-changed
		mu.Lock()
	}
	c := l.backlog[0]
	l.backlog = l.backlog[1:]
	return c, nil
}

func (l *listener) Close() error {
	l.host.network.mu.Lock()
	defer l.host.network.mu.Unlock()
	l.close()
	return nil
}

func (l *listener) close() {
	if l.closed {
		return
	}
	for _, c := range l.backlog {
		c.close()
	}
	l.backlog, l.closed = nil, true
	delete(l.host.listeners, l.addr)
	l.changed.broadcast()
}

// An addr is "name:port".
type addr string

func (addr) Network() string  { return "tcp" }
func (a addr) String() string { return string(a) }

func opError(op string, at addr, err error) error {
	return &net.OpError{Op: op, Net: at.Network(), Addr: at, Err: err}
}
