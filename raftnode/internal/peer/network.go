package peer

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/rpc"
	"sync"
	"time"

	"github.com/tenuredb/tenure/internal/credentials"
)

// acceptPause follows a failed accept, as at the limit of open files.
const acceptPause = 50 * time.Millisecond

// A Host is the node that a Network serves. Its methods are called concurrently, during handshakes.
type Host interface {
	// Greet describes the node as it is now.
	Greet() Greeting
	// Adopt is called before an empty node accepts a connection from a new cluster.
	Adopt(cluster string)
	// Refused is told of each connection that was meant for another cluster or incarnation.
	Refused(cluster string, from, to ID)
	// Listing returns the one to send to a member, and CheckListing is given the one that the member sent.
	// Both come before the connection carries anything.
	Listing(ID) Listing
	CheckListing(Listing)
}

// Config describes a Network.
type Config struct {
	Host  Host
	Guard *Guard
	// Boot counts this node's starts. A peer that sees it rise closes its connections to the earlier process.
	Boot uint64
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
	conns    *connSet
	admit    func(Endpoint) error
	found    func(Founding) error
	running  sync.WaitGroup
	expired  credentials.ExpiryLog

	shardCalls *rpc.Server
	shardLinks shardLinks

	mu      sync.Mutex
	links   map[linkKey]*link
	uploads map[string]func(*conn) error // the handlers, by name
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
		conns:    newConnSet(),
		found:    foundNothing,
		links:    map[linkKey]*link{},
		uploads:  map[string]func(*conn) error{},

		shardCalls: rpc.NewServer(),
		shardLinks: shardLinks{links: map[shardLinkKey]*shardLink{}},
	}
}

// HandleJoin makes n answer requests to join with admit, whose error says why not.
func (n *Network) HandleJoin(admit func(joiner Endpoint) error) { n.admit = admit }

// HangUp closes the connections to a peer, and those from it if inbound is set.
// When a link dies silently, TCP takes minutes to notice, and longer to recover.
func (n *Network) HangUp(id ID, inbound bool) {
	n.conns.closeWhere(func(c *conn) bool { return c.peer == id && (inbound || !c.inbound) })
}

// HasRaftConnFrom reports whether a peer's Raft has a connection open to this node.
func (n *Network) HasRaftConnFrom(id ID) bool { return n.conns.hasRaftConnFrom(id) }

// RaftConnClosed receives an item when such a connection has closed. It is for one receiver.
func (n *Network) RaftConnClosed() <-chan struct{} { return n.conns.raftClosed }

// Close ends all connections, and waits for the calls that are being served.
func (n *Network) Close() {
	_ = n.listener.Close()
	n.conns.close()
	n.running.Wait()
}

// Serve starts to accept connections. Every Method must have its handler by then.
func (n *Network) Serve() {
	close(n.serving)
	if n.cfg.Guard != nil {
		n.running.Go(n.keepRechecking)
	}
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
				c := &conn{Conn: n.cfg.Guard.accepted(raw), raw: raw, set: n.conns, inbound: true}
				n.conns.addUnproven(c)
				n.running.Go(func() { n.serve(c) })
			}
		}
	})
}

func (n *Network) serve(c *conn) {
	h, err := n.greet(c)
	switch {
	case err != nil:
		n.expired.Note(n.cfg.Logger, err, "peer", c.RemoteAddr().String())
		n.cfg.Logger.Debug("refused a peer", "from", c.RemoteAddr(), "err", err)
	case h.Channel == channelUpload:
		n.serveUpload(c, h.Upload)
	case h.Channel == channelCalls:
		n.calls.ServeConn(c)
	case h.Channel == channelShards:
		n.shardCalls.ServeConn(c)
	case h.Channel == channelRaft:
		select {
		case n.raft <- c:
			return
		case <-n.conns.closed:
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
	n.conns.noteProof(c)
	if h.Channel == channelShards {
		return h, n.welcomeShard(c, h)
	}
	self := n.cfg.Host.Greet()
	self.Uploads, self.Vouched = n.uploadNames(), n.conns.vouch(h.Bindings)
	reason := refusal(self, h)
	switch {
	case h.Channel == channelJoin:
		err = n.admit(Endpoint{h.From, h.Addr, true})
	case h.Channel == channelFound:
		err = n.found(h.Founding)
		_ = c.SetDeadline(time.Now().Add(n.cfg.Timeout)) // its syncs may have used up the time for the answer
	case reason != "" && (h.To != self.ID || h.Cluster != self.Cluster):
		n.cfg.Host.Refused(h.Cluster, h.From, h.To)
	}
	if err != nil {
		reason = err.Error()
	}
	if reason != "" {
		return h, errors.Join(errors.New(reason), send(c, welcome{Greeting: self, Refusal: reason}))
	}
	if h.Channel.isHandshakeOnly() {
		return h, send(c, welcome{Greeting: self})
	}
	n.cfg.Host.CheckListing(h.Listing)
	if err := n.conns.add(c, h.Channel, h.From, h.Addr); err != nil {
		return h, err
	}
	n.conns.setBoot(c, h.Boot)
	if h.Cluster != self.Cluster {
		n.cfg.Host.Adopt(h.Cluster)
	}
	return h, c.welcome(welcome{Greeting: self, Listing: n.cfg.Host.Listing(h.From), Boot: n.cfg.Boot})
}

// welcome ends the handshake of a connection that stays open.
func (c *conn) welcome(w welcome) error {
	return errors.Join(send(c, w), c.SetDeadline(time.Time{}))
}
