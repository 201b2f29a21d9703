package peer

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/rpc"
	"sync"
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
	// Refused is told of each connection that was meant for another cluster or incarnation.
	Refused func(cluster string, from, to ID)
	// List and Listed give and take the Listing of each connection between members, before it carries anything.
	List   func(ID) Listing
	Listed func(Listing)
	Guard  *Guard
	// Dial opens a connection. If it is nil, that is by TCP.
	Dial func(ctx context.Context, addr string) (net.Conn, error)
	// Addrs maps names to the addresses in this node's flags. They take precedence
	// over the addresses in the log, unless those are pinned.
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
	serving  chan struct{} // closed by Serve
	closed   chan struct{}
	running  sync.WaitGroup

	mu       sync.Mutex
	conns    map[*conn]struct{}
	unproven []*conn // oldest first
	links    map[linkKey]*link
	uploads  map[string]func(*conn) error // the handlers, by name
}

// New returns a Network that owns listener. Before Serve it accepts nothing, and lets Raft dial nobody.
func New(listener net.Listener, cfg Config) *Network {
	if cfg.Dial == nil {
		cfg.Dial = dialTCP
	}
	return &Network{
		cfg:      cfg,
		listener: listener,
		calls:    rpc.NewServer(),
		raft:     make(chan net.Conn),
		serving:  make(chan struct{}),
		closed:   make(chan struct{}),
		conns:    map[*conn]struct{}{},
		links:    map[linkKey]*link{},
		uploads:  map[string]func(*conn) error{},
	}
}

// Serve starts to accept connections. Every Method must have its handler by then.
func (n *Network) Serve() {
	close(n.serving)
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
	} else if reason != "" && (h.To != self.ID || h.Cluster != self.Cluster) {
		n.cfg.Refused(h.Cluster, h.From, h.To)
	}
	if reason != "" {
		return h, errors.Join(errors.New(reason), send(c, welcome{Greeting: self, Refusal: reason}))
	}
	if h.Channel == channelProbe || h.Channel == channelJoin {
		return h, send(c, welcome{Greeting: self})
	}
	n.cfg.Listed(h.Listing)
	if err := n.track(c, h.From, h.Addr); err != nil {
		return h, err
	}
	if h.Cluster != self.Cluster {
		n.cfg.Adopt(h.Cluster)
	}
	return h, errors.Join(send(c, welcome{Greeting: self, Listing: n.cfg.List(h.From)}), c.SetDeadline(time.Time{}))
}
