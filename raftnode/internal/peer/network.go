package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/rpc"
	"sync"
	"syscall"
	"time"
)

const (
	// maxConns bounds the connections to and from peers. Each peer needs about ten.
	maxConns = 512
	// maxUnproven bounds, apart from those, the ones that have yet to finish their handshake.
	// The oldest gives way, so strangers who keep the port busy do not keep members out.
	maxUnproven = 128
	// acceptPause follows a failed accept, as at the limit of open files.
	acceptPause = 50 * time.Millisecond
)

// Config describes the node that a Network serves.
type Config struct {
	// Greet describes the node as it is now.
	Greet func() Greeting
	// Adopt is called before an empty node accepts a connection from a new cluster.
	Adopt func(cluster string)
	// Admit answers an application to join: with "", or with why not.
	Admit func(Endpoint) (refusal string)
	Guard *Guard
	// Addrs maps names to the addresses in this node's flags. They take precedence
	// over the addresses in the log, so a cluster can move.
	Addrs map[string]string
	// Timeout bounds a dial and its handshake.
	Timeout time.Duration
	Logger  *slog.Logger
}

// A Network is one node's connections to and from its peers.
type Network struct {
	cfg      Config
	listener net.Listener
	calls    *rpc.Server
	raft     chan net.Conn // accepted, on the way to a Stream
	closed   chan struct{}
	running  sync.WaitGroup

	mu       sync.Mutex
	conns    map[*conn]struct{}
	unproven []*conn // oldest first
	links    map[linkKey]*link
	uploads  map[string]func(*conn) error // the handlers, by name
}

// New returns a Network that owns listener. It accepts nothing before Serve.
func New(listener net.Listener, cfg Config) *Network {
	return &Network{
		cfg:      cfg,
		listener: listener,
		calls:    rpc.NewServer(),
		raft:     make(chan net.Conn),
		closed:   make(chan struct{}),
		conns:    map[*conn]struct{}{},
		links:    map[linkKey]*link{},
		uploads:  map[string]func(*conn) error{},
	}
}

// Serve starts to accept connections. Every Method must have its handler by then.
func (n *Network) Serve() {
	n.running.Go(func() {
		for {
			raw, err := n.listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				n.cfg.Logger.Debug("cannot accept a peer", "err", err)
				time.Sleep(acceptPause)
			} else {
				c := &conn{Conn: n.cfg.Guard.accepted(raw), raw: raw, network: n, inbound: true}
				n.await(c)
				n.running.Go(func() { n.serve(c) })
			}
		}
	})
}

func (n *Network) serve(c *conn) {
	switch h, err := n.greet(c); {
	case err != nil:
		n.cfg.Logger.Debug("refused a peer", "from", c.RemoteAddr(), "err", err)
	case h.Channel == channelUpload:
		n.serveUpload(c, h.Upload)
	case h.Channel == channelCalls:
		n.calls.ServeConn(c)
	case h.Channel == channelRaft:
		select {
		case n.raft <- c:
			return
		case <-n.closed:
		}
	}
	_ = c.Close()
}

func (n *Network) greet(c *conn) (hello, error) {
	_ = c.SetDeadline(time.Now().Add(n.cfg.Timeout))
	h, err := receive[hello](c)
	if err != nil {
		return h, err
	}
	self := n.cfg.Greet()
	self.Uploads = n.uploadNames()
	reason := refusal(self, h)
	if h.Channel == channelJoin {
		reason = n.cfg.Admit(Endpoint{h.From, h.Addr, true})
	}
	if reason != "" {
		return h, errors.Join(errors.New(reason), send(c, welcome{self, reason}))
	}
	if h.Channel == channelProbe || h.Channel == channelJoin {
		return h, send(c, welcome{Greeting: self})
	}
	if err := n.track(c, h.From); err != nil {
		return h, err
	}
	if h.Cluster != self.Cluster {
		n.cfg.Adopt(h.Cluster)
	}
	return h, errors.Join(send(c, welcome{Greeting: self}), c.SetDeadline(time.Time{}))
}

// Probe asks who listens at addr.
func (n *Network) Probe(ctx context.Context, addr string) (Greeting, error) {
	c, greeting, err := n.dial(ctx, Endpoint{Addr: addr}, hello{Channel: channelProbe})
	if err != nil {
		return Greeting{}, err
	}
	return greeting, c.Close()
}

// Apply asks the node at addr to make this one a member, with its peer port at own.
func (n *Network) Apply(ctx context.Context, addr, own string) error {
	c, _, err := n.dial(ctx, Endpoint{Addr: addr}, hello{Channel: channelJoin, Addr: own})
	if err != nil {
		return err
	}
	return c.Close()
}

// Resolve returns the address at which this node calls a peer.
func (n *Network) Resolve(e Endpoint) string {
	if addr, ok := n.cfg.Addrs[e.ID.Name()]; ok && !e.Pinned {
		return addr
	}
	return e.Addr
}

func (n *Network) dial(ctx context.Context, to Endpoint, h hello) (*conn, Greeting, error) {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.Timeout)
	defer cancel()
	// Dials that share a resolver share its lookups. One query that was lost while a peer's
	// container was down would keep them all failing for seconds after it is back.
	raw, err := (&net.Dialer{Resolver: new(net.Resolver)}).DialContext(ctx, "tcp", n.Resolve(to))
	if err != nil {
		return nil, Greeting{}, err
	}
	c := &conn{Conn: n.cfg.Guard.dialled(raw, n.Resolve(to)), raw: raw, network: n}
	if err := n.track(c, to.ID); err != nil {
		return nil, Greeting{}, errors.Join(err, c.Close())
	}
	keep := context.AfterFunc(ctx, func() { _ = c.Close() })
	self := n.cfg.Greet()
	var w welcome
	h.Cluster, h.From, h.To = self.Cluster, self.ID, to.ID
	if err = send(c, h); err == nil {
		w, err = receive[welcome](c)
	}
	switch {
	case !keep():
		err = errors.New("no answer in time. Is that its peer port, and not its client port?")
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		err = fmt.Errorf("%w. Is that a peer port, with the same --cluster-secret or --peer-ca as here?", err)
	case err == nil && w.Refusal != "":
		err = &RefusedError{By: w.Greeting, Reason: w.Refusal}
	case err == nil:
		return c, w.Greeting, nil
	}
	_ = c.Close()
	return nil, Greeting{}, err
}
