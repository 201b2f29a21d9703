package peer

import (
	"errors"
	"net"
	"slices"
	"sync/atomic"
)

// HangUp closes the connections to a peer, and those from it if inbound is set.
// When a link dies silently, TCP takes minutes to notice, and longer to recover.
func (n *Network) HangUp(id ID, inbound bool) {
	n.closeConns(func(c *conn) bool { return c.peer == id && (inbound || !c.inbound) })
}

// Close ends all connections, and waits for the calls that are being served.
func (n *Network) Close() {
	_ = n.listener.Close()
	close(n.closed)
	n.closeConns(func(*conn) bool { return true })
	n.mu.Lock()
	for _, c := range n.unproven {
		_ = c.raw.Close()
	}
	n.mu.Unlock()
	n.running.Wait()
}

func (n *Network) closeConns(match func(*conn) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for c := range n.conns {
		if match(c) {
			delete(n.conns, c)
			c.broken.Store(true)
			_ = c.raw.Close()
		}
	}
}

// A conn is a connection that its Network can hang up.
type conn struct {
	net.Conn
	raw      net.Conn // beneath any TLS, whose own Close may wait for a frozen peer
	network  *Network
	peer     ID     // guarded by network.mu
	peerAddr string // where a pinned peer that dialled says that it listens; guarded by network.mu
	inbound  bool
	broken   atomic.Bool
}

// await makes room for a connection that has come in.
func (n *Network) await(c *conn) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.unproven = append(n.unproven, c); len(n.unproven) > maxUnproven {
		_ = n.unproven[0].raw.Close()
		n.unproven = slices.Delete(n.unproven, 0, 1)
	}
}

// track counts a connection as one to or from a peer.
func (n *Network) track(c *conn, peer ID, peerAddr string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	select {
	case <-n.closed:
		return net.ErrClosed
	default:
	}
	if len(n.conns) >= maxConns {
		return errors.New("too many peer connections")
	}
	n.forget(c)
	c.peer, c.peerAddr, n.conns[c] = peer, peerAddr, struct{}{}
	return nil
}

func (n *Network) forget(c *conn) {
	delete(n.conns, c)
	n.unproven = slices.DeleteFunc(n.unproven, func(other *conn) bool { return other == c })
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.broken.Store(true)
	}
	return n, err
}

func (c *conn) Close() error {
	c.broken.Store(true)
	c.network.mu.Lock()
	c.network.forget(c)
	c.network.mu.Unlock()
	return c.raw.Close()
}
