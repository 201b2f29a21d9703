// Package simnet is a network in memory, for tests that run under [testing/synctest].
//
// Its connections behave like TCP's. Each delivers its bytes in order or breaks, so a message is
// dropped only together with its connection, and is overtaken only by messages on other
// connections. Unlike TCP's, a write never blocks: the buffers have no limit.
//
// The package starts no goroutine, and holds no mutex while it waits.
package simnet

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	// Latency is how long bytes take over a healthy link.
	Latency = 100 * time.Microsecond
	// keepAlive is how long Go's TCP connections stay idle before they probe their peer.
	keepAlive = 15 * time.Second
	// maxRetransmitWait bounds how long a connection stays silent after a cut has ended.
	maxRetransmitWait = 200 * time.Millisecond
)

// A Fault is what is wrong with the link from one host to another. The way back is another link.
type Fault struct {
	// Cut holds back all bytes, and lets no dial in either direction finish. Nobody gets an error.
	// When the cut ends, the bytes arrive late, unless their connection has been reset.
	Cut bool
	// CutReplies is Cut, but only for the connections that the receiving host has dialled.
	CutReplies bool
	// Refuse makes the sending host's dials fail at once.
	Refuse bool
	// Delay is added to the time that bytes take.
	Delay time.Duration
	// Jitter is the most that is added at random to each write. It reorders messages across connections.
	Jitter time.Duration
}

// A link is one direction between two hosts, by their names.
type link struct{ from, to string }

// A Network connects hosts. It is safe for concurrent use.
type Network struct {
	mu      sync.Mutex // guards all hosts, listeners and connections too
	random  *rand.Rand
	hosts   map[string]*Host // those that have power
	faults  map[link][]*Fault
	conns   []*conn // the ends that are open
	changed signal  // wakes the dials that wait for a host or a link
}

// New returns a network without hosts. The seed decides its random delays.
func New(seed uint64) *Network {
	return &Network{random: rand.New(rand.NewPCG(seed, 0)), hosts: map[string]*Host{}, faults: map[link][]*Fault{}}
}

// Impair adds a fault to the link from one host to another, until undo is called. The faults of
// a link add up, and outlast restarts of its hosts.
func (n *Network) Impair(from, to string, fault Fault) (undo func()) {
	l := link{from, to}
	n.changeFaults(func() { n.faults[l] = append(n.faults[l], &fault) })
	return func() {
		n.changeFaults(func() {
			n.faults[l] = slices.DeleteFunc(n.faults[l], func(f *Fault) bool { return f == &fault })
		})
	}
}

// Partition cuts the links between a host and each of the others in both directions, until undo is called.
func (n *Network) Partition(host string, others ...string) (undo func()) {
	var undos []func()
	for _, other := range others {
		undos = append(undos, n.Impair(host, other, Fault{Cut: true}), n.Impair(other, host, Fault{Cut: true}))
	}
	return func() {
		for _, undo := range undos {
			undo()
		}
	}
}

// Reset breaks the connections between two hosts. The bytes on their way are lost, and both ends get an error.
func (n *Network) Reset(a, b string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.conns {
		if l := c.inbound(); l == (link{a, b}) || l == (link{b, a}) {
			c.reset()
		}
	}
}

func (n *Network) changeFaults(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	for _, c := range n.conns {
		c.setCut(n.cuts(c))
	}
	n.changed.broadcast()
}

// fault returns the sum of a link's faults.
func (n *Network) fault(l link) Fault {
	var sum Fault
	for _, f := range n.faults[l] {
		sum.Cut = sum.Cut || f.Cut
		sum.CutReplies = sum.CutReplies || f.CutReplies
		sum.Refuse = sum.Refuse || f.Refuse
		sum.Delay += f.Delay
		sum.Jitter += f.Jitter
	}
	return sum
}

// cuts reports whether the bytes on their way to c are held back.
func (n *Network) cuts(c *conn) bool {
	f := n.fault(c.inbound())
	return f.Cut || f.CutReplies && c.dialled
}

// travelTime draws how long one write takes over a link.
func (n *Network) travelTime(l link) time.Duration {
	f := n.fault(l)
	return Latency + f.Delay + n.upTo(f.Jitter)
}

func (n *Network) upTo(limit time.Duration) time.Duration {
	return time.Duration(n.random.Int64N(int64(limit) + 1))
}

// A signal wakes the goroutines that wait for a change. The network's mutex guards it.
type signal struct{ next chan struct{} }

func (s *signal) wait() <-chan struct{} {
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) broadcast() {
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
