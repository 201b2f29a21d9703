package peer

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"slices"
	"sync"
	"time"
)

// When a secret or an authority is removed, the connections that it admitted must not go on. Closing them
// all would fail the calls that are under way, and might cost an election. So the node first makes a new
// connection to each peer, which only the remaining credentials admit, and lists the bindings of the doubtful
// ones. The peer vouches for those whose other end it holds. The rest are closed.

// recheckInterval is the time between two searches for doubtful connections. A search at each change would
// miss those whose handshake was under way.
const recheckInterval = 250 * time.Millisecond

// A binding is the same at both ends of a TLS connection, and differs for every other connection.
type binding string

// A proof is what a peer has shown of itself in a handshake.
type proof struct {
	chain []*x509.Certificate
	at    time.Time
	// satisfies is a trust that is known to admit it, or nil.
	satisfies *trust
}

// noteProof records the outcome of a connection's TLS handshake, if it had one.
func (s *connSet) noteProof(c *conn) {
	secure, ok := c.Conn.(*tls.Conn)
	if !ok {
		return
	}
	state := secure.ConnectionState()
	exported, _ := state.ExportKeyingMaterial("EXPERIMENTAL tenure binding", nil, 16) // TLS 1.3 always can
	s.mu.Lock()
	defer s.mu.Unlock()
	c.binding, c.proof = binding(hex.EncodeToString(exported)), proof{chain: state.PeerCertificates, at: time.Now()}
}

// vouch returns those of the bindings that belong to open connections.
func (s *connSet) vouch(bindings []binding) (own []binding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.proven {
		if slices.Contains(bindings, c.binding) {
			own = append(own, c.binding)
		}
	}
	return own
}

// doubtful returns the connections that t does not admit, by peer.
func (s *connSet) doubtful(t *trust) map[ID][]*conn {
	unchecked := map[*conn]proof{}
	s.mu.Lock()
	for c := range s.proven {
		if c.proof.chain != nil && c.proof.satisfies != t {
			unchecked[c] = c.proof
		}
	}
	s.mu.Unlock()

	doubtful := map[ID][]*conn{}
	for c, p := range unchecked {
		if t.admits(p.chain, p.at) { // too slow to hold the lock for
			p.satisfies = t
			s.setProof(c, p)
		} else {
			doubtful[c.peer] = append(doubtful[c.peer], c)
		}
	}
	return doubtful
}

func (s *connSet) setProof(c *conn, p proof) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.proof = p
}

// recheckAddr returns an address at which this node has reached a peer, or "". A node of another shard may
// never have been dialled, so its own word is taken. Whoever answers there can vouch only for its own connections.
func (s *connSet) recheckAddr(peer ID) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.proven {
		if c.peer == peer && !c.inbound && c.proof.chain != nil {
			return c.dialledAt
		}
		if c.peer == peer && c.inbound && c.channel == channelShards {
			return c.peerAddr
		}
	}
	return ""
}

// keepRechecking keeps the open connections to those that the Guard admits, until the Network is closed.
func (n *Network) keepRechecking() {
	ticker := time.NewTicker(recheckInterval)
	defer ticker.Stop()
	ctx, cancel := context.WithCancel(context.Background())
	n.running.Go(func() { <-n.conns.closed; cancel() })
	for {
		select {
		case <-ticker.C:
			n.recheck(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (n *Network) recheck(ctx context.Context) {
	var asking sync.WaitGroup
	for peer, conns := range n.conns.doubtful(n.cfg.Guard.trust.Load()) {
		asking.Go(func() { n.renewOrClose(ctx, peer, conns) })
	}
	asking.Wait()
}

func (n *Network) renewOrClose(ctx context.Context, peer ID, doubtful []*conn) {
	if addr := n.conns.recheckAddr(peer); addr != "" {
		h := hello{Channel: channelProbe}
		for _, c := range doubtful {
			h.Bindings = append(h.Bindings, c.binding)
		}
		probe, greeting, err := n.dial(ctx, Endpoint{Addr: addr}, h)
		if err == nil {
			_ = probe.Close()
			doubtful = slices.DeleteFunc(doubtful, func(c *conn) bool {
				vouched := slices.Contains(greeting.Vouched, c.binding)
				if vouched {
					n.conns.setProof(c, probe.proof)
				}
				return vouched
			})
		}
	}
	closed := 0
	n.conns.closeWhere(func(c *conn) bool {
		if !slices.Contains(doubtful, c) {
			return false
		}
		closed++
		return true
	})
	if closed > 0 {
		n.cfg.Logger.Warn("closed connections that a removed secret or authority had admitted", "peer", peer.Name(), "connections", closed)
	}
}
