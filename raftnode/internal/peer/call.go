package peer

import (
	"context"
	"errors"
	"fmt"
	"net/rpc"
)

// ErrUnsent marks a call that surely never left this node. After any other error,
// the peer may have acted on it.
var ErrUnsent = errors.New("not sent")

// A Lane is one connection to each peer. Small, urgent calls have their own, so
// that they never queue behind megabytes.
type Lane uint8

// The lanes.
const (
	Control Lane = iota
	Bulk         // batches and their replies
	Service      // the calls of the layer above the node
	Uses         // which keys were used, which may have to wait for an entry to be applied
)

// A Method is a call that takes an A and answers with an R. Both are gob-encoded,
// and must be exported types with exported fields.
type Method[A, R any] struct {
	Name string
	Lane Lane
}

// handler adapts a function to the shape that net/rpc wants.
type handler[A, R any] func(A) R

func (h handler[A, R]) Serve(args A, result *R) error {
	*result = h(args)
	return nil
}

// Handle makes n answer the method with serve.
func (m Method[A, R]) Handle(n *Network, serve func(A) R) { register(n.calls, m.Name, serve) }

func register[A, R any](server *rpc.Server, name string, serve func(A) R) {
	if err := server.RegisterName(name, handler[A, R](serve)); err != nil {
		panic(err) // the method's types are unfit, which any test shows
	}
}

// Call calls the method on a peer, connecting first if need be.
func (m Method[A, R]) Call(ctx context.Context, n *Network, to Endpoint, args A) (R, error) {
	var none R
	client, c, err := n.connect(ctx, to, m.Lane)
	if err != nil {
		return none, fmt.Errorf("%w: %w", ErrUnsent, err)
	}
	return invoke[R](ctx, client, c, m.Name, args)
}

// invoke makes a call with the client of a connection, and waits for the answer.
func invoke[R, A any](ctx context.Context, client *rpc.Client, c *conn, name string, args A) (R, error) {
	var none R
	result := new(R)
	// Go writes before it returns, and a peer that has frozen reads nothing.
	sent := context.AfterFunc(ctx, func() { _ = c.Close() })
	call := client.Go(name+".Serve", args, result, make(chan *rpc.Call, 1))
	sent()
	select {
	case <-call.Done:
		return *result, call.Error
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// On returns Call for one Network.
func (m Method[A, R]) On(n *Network) func(context.Context, Endpoint, A) (R, error) {
	return func(ctx context.Context, to Endpoint, args A) (R, error) { return m.Call(ctx, n, to, args) }
}

// Connect makes sure that a lane to a peer is open.
func (n *Network) Connect(ctx context.Context, to Endpoint, lane Lane) error {
	_, _, err := n.connect(ctx, to, lane)
	return err
}

type linkKey struct {
	name string // not the ID, so that a new incarnation replaces the old
	lane Lane
}

// A link is the connection of one lane to one peer.
type link struct {
	lock   chan struct{} // unlike a mutex, a caller can give up waiting for it
	to     ID
	conn   *conn
	client *rpc.Client
}

func newLink() *link { return &link{lock: make(chan struct{}, 1)} }

func (n *Network) connect(ctx context.Context, to Endpoint, lane Lane) (*rpc.Client, *conn, error) {
	return n.link(linkKey{to.ID.Name(), lane}).open(ctx, to.ID, func() (*conn, error) {
		c, _, err := n.dial(ctx, to, hello{Channel: channelCalls})
		return c, err
	})
}

// open returns the link's connection. It dials a new one if that is broken, or leads to another peer.
func (l *link) open(ctx context.Context, to ID, dial func() (*conn, error)) (*rpc.Client, *conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	select {
	case l.lock <- struct{}{}:
		defer func() { <-l.lock }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	if l.conn != nil && l.to == to && !l.conn.broken.Load() {
		return l.client, l.conn, nil
	}
	c, err := dial()
	if err != nil {
		return nil, nil, err
	}
	if l.conn != nil {
		_ = l.conn.Close()
	}
	l.to, l.conn, l.client = to, c, rpc.NewClient(c)
	return l.client, l.conn, nil
}

func (n *Network) link(key linkKey) *link {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.links[key] == nil {
		n.links[key] = newLink()
	}
	return n.links[key]
}
