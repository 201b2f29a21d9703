package peer

import (
	"context"
	"net"
	"time"

	"github.com/hashicorp/raft"
)

// Stream returns the connections for one run of Raft, which calls itself self.
// Closing the stream ends them, and leaves the rest of the Network as it is.
func (n *Network) Stream(self Endpoint) raft.StreamLayer {
	ctx, cancel := context.WithCancel(context.Background())
	return &stream{network: n, self: self, ctx: ctx, cancel: cancel}
}

type stream struct {
	network *Network
	self    Endpoint
	ctx     context.Context
	cancel  context.CancelFunc
}

func (s *stream) Accept() (net.Conn, error) {
	select {
	case c := <-s.network.raft:
		return s.own(c), nil
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *stream) Dial(address raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	select {
	case <-s.network.serving:
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
	c, _, err := s.network.dial(s.ctx, ParseRaftAddress(address), hello{Channel: channelRaft})
	if err != nil {
		return nil, err
	}
	return s.own(c), nil
}

func (s *stream) Close() error {
	s.cancel()
	return nil
}

func (s *stream) Addr() net.Addr { return raftAddr(s.self.RaftAddress()) }

// own ties a connection to the stream's life. Raft closes only idle connections.
func (s *stream) own(c net.Conn) net.Conn {
	return &streamConn{Conn: c, disown: context.AfterFunc(s.ctx, func() { _ = c.Close() })}
}

type streamConn struct {
	net.Conn
	disown func() bool
}

func (c *streamConn) Close() error {
	c.disown()
	return c.Conn.Close()
}

type raftAddr string

func (raftAddr) Network() string  { return "tcp" }
func (a raftAddr) String() string { return string(a) }
