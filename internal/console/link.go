package console

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// A Link joins a console to its node. It is a net.Listener, for a server that only observes, whose
// connections stay within the process.
type Link struct {
	dialled chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

// NewLink returns an open Link.
func NewLink() *Link { return &Link{dialled: make(chan net.Conn), closed: make(chan struct{})} }

// Accept implements net.Listener.
func (l *Link) Accept() (net.Conn, error) {
	select {
	case conn := <-l.dialled:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (l *Link) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

// Addr implements net.Listener.
func (*Link) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: "console"} }

// A visitorConn is the node's end of a connection. It shows the node the browser's address and certificate,
// as if that had connected by itself.
type visitorConn struct {
	net.Conn
	addr net.Addr
	tls  tls.ConnectionState
}

func (c visitorConn) RemoteAddr() net.Addr                 { return c.addr }
func (c visitorConn) ConnectionState() tls.ConnectionState { return c.tls }

func (l *Link) dial(ctx context.Context, r *http.Request) (net.Conn, error) {
	near, far := net.Pipe()
	addr, _ := netip.ParseAddrPort(r.RemoteAddr) // the console listens on TCP
	visitor := visitorConn{Conn: far, addr: net.TCPAddrFromAddrPort(addr)}
	if r.TLS != nil {
		visitor.tls = *r.TLS
	}
	select {
	case l.dialled <- visitor:
		return near, nil
	case <-l.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// credentials are what a visitor typed. Both are empty for one who needs no password.
type credentials struct {
	User     string `json:"user"`
	Password string `json:"password"`
}

// A nodeConn is a connection to the node for one request. It is closed when that request ends.
type nodeConn struct {
	*redis.Conn
	user  string
	rules string // a digest of the user's ACL rules
}

// connect logs in to the node. The connection lasts until ctx ends, which it must.
func (l *Link) connect(ctx context.Context, r *http.Request, c credentials) (nodeConn, error) {
	client := redis.NewClient(&redis.Options{
		Addr:   "127.0.0.1:0", // it is never dialled, but go-redis would look up a name
		Dialer: func(context.Context, string, string) (net.Conn, error) { return l.dial(ctx, r) },
		// Under its own RESP3, go-redis would ask for notifications. HELLO below changes the protocol all the same.
		Protocol: 2, DisableIdentity: true, PoolSize: 1, MaxRetries: -1, DialerRetries: 1, ReadTimeout: -1, WriteTimeout: -1,
	})
	context.AfterFunc(ctx, func() { client.Close() })
	conn := nodeConn{Conn: client.Conn()}

	hello := redis.NewMapStringInterfaceCmd(ctx, "HELLO", 3)
	if c != (credentials{}) {
		hello = redis.NewMapStringInterfaceCmd(ctx, "HELLO", 3, "AUTH", cmp.Or(c.User, acl.DefaultName), c.Password)
	}
	if err := conn.Process(ctx, hello); err != nil {
		return conn, err
	}
	conn.user, _ = hello.Val()["user"].(string)
	conn.rules, _ = hello.Val()["rules"].(string)

	// Stale reads need no leader, and cost the leader nothing. A user who may not ask for them goes without.
	if err := conn.ReadOnly(ctx).Err(); !rediserr.KindOf(err).Denied() {
		return conn, err
	}
	return conn, nil
}
