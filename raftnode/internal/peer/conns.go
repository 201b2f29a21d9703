package peer

import (
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// maxConns bounds the connections to and from peers. Each peer needs about ten.
	maxConns = 512
	// maxShardConns bounds, apart from those, the connections to and from other shards. It allows two lanes each way
	// for 128 shards of five nodes.
	maxShardConns = 2 * 2 * 128 * 5
	// maxUnproven bounds, apart from those, the connections that have yet to finish their handshake.
	// The oldest gives way, so strangers who keep the port busy do not keep members out.
	maxUnproven = 128
)

// A connSet is the open connections of a Network.
type connSet struct {
	closed     chan struct{}
	raftClosed notify.Signal // sent when a connection that a peer's Raft opened has left the set

	mu       sync.Mutex
	proven   map[*conn]struct{}
	unproven []*conn // oldest first
}

func newConnSet() *connSet {
	return &connSet{closed: make(chan struct{}), raftClosed: notify.NewSignal(), proven: map[*conn]struct{}{}}
}

// addUnproven takes a connection that has just come in.
func (s *connSet) addUnproven(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unproven = append(s.unproven, c)
	if len(s.unproven) > maxUnproven {
		_ = s.unproven[0].raw.Close()
		s.unproven = slices.Delete(s.unproven, 0, 1)
	}
}

// add counts a connection as one to or from a peer.
func (s *connSet) add(c *conn, purpose channel, peer ID, peerAddr string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.closed:
		return net.ErrClosed
	default:
	}
	if s.isFullLocked(purpose) {
		return errors.New("too many peer connections")
	}
	s.removeLocked(c)
	c.channel, c.peer, c.peerAddr = purpose, peer, peerAddr
	s.proven[c] = struct{}{}
	return nil
}

// isFullLocked reports whether there is no room for another connection with some purpose. Probes need none: they
// are brief, and a recheck sends one to every node that this one is connected to.
func (s *connSet) isFullLocked(purpose channel) bool {
	var members, shards int
	for c := range s.proven {
		if c.channel == channelShards {
			shards++
		} else if c.channel != channelProbe {
			members++
		}
	}
	if purpose == channelShards {
		return shards >= maxShardConns
	}
	return purpose != channelProbe && members >= maxConns
}

// setBoot records which of a peer's processes is at the other end of c, and closes the connections to
// its earlier ones. A peer that lost power closed none, and a call that waits for its answer sends
// nothing that would show that. It would wait for TCP's keep-alive.
func (s *connSet) setBoot(c *conn, boot uint64) {
	s.mu.Lock()
	c.peerBoot = boot
	s.mu.Unlock()
	s.closeWhere(func(other *conn) bool { return other.peer == c.peer && other.peerBoot != 0 && other.peerBoot < boot })
}

func (s *connSet) removeLocked(c *conn) {
	delete(s.proven, c)
	s.unproven = slices.DeleteFunc(s.unproven, func(other *conn) bool { return other == c })
	if c.isInboundRaft() {
		s.raftClosed.Send()
	}
}

// hasRaftConnFrom reports whether a connection that a peer's Raft opened is still open.
func (s *connSet) hasRaftConnFrom(peer ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.proven {
		if c.peer == peer && c.isInboundRaft() {
			return true
		}
	}
	return false
}

// announcedAddrs returns where a peer has said that it listens, on the connections that it dialled.
func (s *connSet) announcedAddrs(peer ID) (addrs []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.proven {
		if c.peer == peer {
			addrs = append(addrs, c.peerAddr)
		}
	}
	return addrs
}

func (s *connSet) closeWhere(match func(*conn) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.proven {
		if match(c) {
			s.removeLocked(c)
			c.broken.Store(true)
			_ = c.raw.Close()
		}
	}
}

// close ends all connections, and refuses any more.
func (s *connSet) close() {
	close(s.closed)
	s.closeWhere(func(*conn) bool { return true })
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.unproven {
		_ = c.raw.Close()
	}
}

// A conn is a connection of a connSet.
type conn struct {
	net.Conn
	raw       net.Conn // beneath any TLS, whose own Close may wait for a frozen peer
	set       *connSet
	inbound   bool
	dialledAt string // empty if it is inbound
	broken    atomic.Bool

	// These are guarded by set.mu.
	channel  channel
	peer     ID
	peerAddr string  // where a pinned peer, or a node of another shard, that dialled says that it listens
	peerBoot uint64  // 0 until the handshake has given it
	binding  binding // empty, like proof, until a TLS handshake has given it
	proof    proof
}

func (c *conn) isInboundRaft() bool { return c.inbound && c.channel == channelRaft }

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.broken.Store(true)
	}
	return n, err
}

func (c *conn) Close() error {
	c.broken.Store(true)
	c.set.mu.Lock()
	c.set.removeLocked(c)
	c.set.mu.Unlock()
	return c.raw.Close()
}
