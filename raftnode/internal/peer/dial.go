package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tenuredb/tenure/internal/credentials"
)

// Probe asks who listens at addr.
func (n *Network) Probe(ctx context.Context, addr string) (Greeting, error) {
	c, greeting, err := n.dial(ctx, Endpoint{Addr: addr}, hello{Channel: channelProbe})
	if err != nil {
		return Greeting{}, err
	}
	return greeting, c.Close()
}

// RequestJoin asks the node at addr to make this one a member, with its peer port at own.
func (n *Network) RequestJoin(ctx context.Context, addr, own string) error {
	c, _, err := n.dial(ctx, Endpoint{Addr: addr}, hello{Channel: channelJoin, Addr: own})
	if err != nil {
		return err
	}
	return c.Close()
}

// IsRefused reports whether a call failed because its peer is not at its address: the host there
// refused the connection, or another node answered.
func IsRefused(err error) bool {
	_, other := errors.AsType[*RefusedError](err)
	return other || errors.Is(err, syscall.ECONNREFUSED)
}

// Resolve returns the address at which this node expects a peer.
func (n *Network) Resolve(e Endpoint) string {
	if addr, ok := n.cfg.Addrs[e.ID.Name()]; ok && !e.Pinned {
		return addr
	}
	return e.Addr
}

// addresses lists where a peer may be: where it is expected, where this node's flags have it,
// and where it says that it is. They differ for one that has moved.
func (n *Network) addresses(e Endpoint) []string {
	addrs := []string{n.Resolve(e)}
	for _, addr := range append([]string{n.cfg.Addrs[e.ID.Name()]}, n.conns.announcedAddrs(e.ID)...) {
		if addr != "" && !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// An attempt is the outcome of dialling one address.
type attempt struct {
	conn     *conn
	greeting Greeting
	err      error
}

// dial tries each of a peer's addresses. Only the peer's exact incarnation accepts. Each address has a head
// start on the next, so a peer that is still where it is expected is found there.
func (n *Network) dial(ctx context.Context, to Endpoint, h hello) (*conn, Greeting, error) {
	self := n.cfg.Host.Greet()
	h.Cluster, h.From, h.Boot = self.Cluster, self.ID, n.cfg.Boot
	h.To, h.Listing = to.ID, n.cfg.Host.Listing(to.ID)
	if self.Pinned {
		h.Addr = self.Addr
	}
	ctx, cancel := context.WithTimeout(ctx, n.cfg.Timeout)
	defer cancel()
	addrs := n.addresses(to)
	attempts := make([]attempt, len(addrs))
	var dialling sync.WaitGroup
	for i, addr := range addrs {
		over := make(chan struct{})
		dialling.Go(func() {
			defer close(over)
			a := &attempts[i]
			a.conn, a.greeting, a.err = n.dialWithEitherSecret(ctx, addr, h)
			if a.err == nil {
				cancel()
			}
		})
		select {
		case <-over:
		case <-time.After(n.cfg.Timeout / 4):
		}
	}
	dialling.Wait()

	chosen := slices.IndexFunc(attempts, func(a attempt) bool { return a.err == nil })
	if chosen < 0 {
		// Another incarnation of the same node says the most about what became of it.
		chosen = max(0, slices.IndexFunc(attempts, func(a attempt) bool { return a.greeting.ID.Name() == to.ID.Name() }))
	}
	for i, a := range attempts {
		if i != chosen && a.conn != nil {
			_ = a.conn.Close()
		}
	}
	return attempts[chosen].conn, attempts[chosen].greeting, attempts[chosen].err
}

// dialWithEitherSecret asks a node for its second secret if its first is not one of this node's.
func (n *Network) dialWithEitherSecret(ctx context.Context, addr string, h hello) (*conn, Greeting, error) {
	c, greeting, err := n.dialAddr(ctx, addr, h)
	if errors.Is(err, errOtherSecret) {
		return n.dialAddr(ctx, addr, h, askSecond)
	}
	return c, greeting, err
}

// dialAddr returns the greeting of whoever answers, also with a refusal. The protocols are offered by TLS.
func (n *Network) dialAddr(ctx context.Context, addr string, h hello, protocols ...string) (*conn, Greeting, error) {
	raw, err := n.cfg.Dial(ctx, addr)
	if err != nil {
		return nil, Greeting{}, err
	}
	c := &conn{Conn: n.cfg.Guard.dialled(raw, addr, protocols), raw: raw, set: n.conns, dialledAt: addr}
	peer := h.To
	if h.Channel == channelShards {
		peer = shardPeer(addr)
	}
	if err := n.conns.add(c, h.Channel, peer, ""); err != nil {
		return nil, Greeting{}, errors.Join(err, c.Close())
	}
	keep := context.AfterFunc(ctx, func() { _ = c.Close() })
	var w welcome
	err = send(c, h)
	if err == nil {
		n.conns.noteProof(c)
		w, err = receive[welcome](c)
	}
	switch {
	case !keep():
		err = errors.New("no answer in time. Is that its peer port, and not its client port?")
	case err != nil:
		n.expired.Note(n.cfg.Logger, err, "peer", strings.TrimSpace(h.To.Name()+" "+addr))
		err = explainHandshake(err)
	case w.Refusal != "":
		err = &RefusedError{By: w.Greeting, Addr: addr, Reason: w.Refusal}
	case h.Channel == channelShards:
		return c, w.Greeting, nil
	default:
		n.cfg.Host.CheckListing(w.Listing)
		n.conns.setBoot(c, w.Boot)
		return c, w.Greeting, nil
	}
	_ = c.Close()
	return nil, w.Greeting, err
}

// explainHandshake adds the likely cause to the error of a handshake.
func explainHandshake(err error) error {
	if errors.Is(err, errOtherSecret) || errors.Is(err, errNoSecret) {
		return err
	}
	if named := credentials.NameExpired(err); named != nil {
		return named
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w. Is that a peer port, and not a client port, with a certificate for that host from this --peer-ca?", err)
	}
	return fmt.Errorf("%w. Is that a peer port, and not a client port, with the same --cluster-secret or --peer-ca as here?", err)
}

// dialTCP gives each dial a resolver of its own, because dials that share one share its lookups.
// A query that was lost while a peer's container was down would fail them all for seconds.
func dialTCP(ctx context.Context, addr string) (net.Conn, error) {
	return (&net.Dialer{Resolver: new(net.Resolver)}).DialContext(ctx, "tcp", addr)
}
