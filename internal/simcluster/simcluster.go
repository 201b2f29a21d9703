// Package simcluster starts, stops and isolates a test's nodes, on the models of packages simnet and simdisk.
// It is for scripted scenarios, which normally run under testing/synctest. Random faults are in
// cluster-test/simulation.
package simcluster

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/simdisk"
	"github.com/tenuredb/tenure/internal/simnet"
	"github.com/tenuredb/tenure/persistence"
)

// Patience bounds every wait for a condition.
const Patience = time.Minute

const peerPort = 7100

// A Machine is what a node is given at each start.
type Machine struct {
	Name     string
	Peers    string // as for --peers
	Listener net.Listener
	Dial     func(ctx context.Context, addr string) (net.Conn, error)
	Storage  persistence.Storage
	Logger   *slog.Logger
	Fatal    func(error)
}

// A Node is whatever the test runs on a Machine.
type Node interface {
	comparable
	io.Closer
	Digest() string
}

// A Cluster is the nodes n1, n2 and so on. Its slices are in that order.
type Cluster[N Node] struct {
	T     *testing.T
	Nodes []N // zero while stopped
	Disks []*simdisk.Disk

	open     func(Machine) N
	network  *simnet.Network
	names    []string
	hosts    []*simnet.Host
	isolated int // or -1
	heal     func()
}

// New starts so many nodes with open, and stops them at the end of the test.
func New[N Node](t *testing.T, size int, open func(Machine) N) *Cluster[N] {
	t.Helper()
	c := &Cluster[N]{T: t, Nodes: make([]N, size), open: open, network: simnet.New(1), hosts: make([]*simnet.Host, size), isolated: -1}
	for i := range size {
		c.names = append(c.names, fmt.Sprint("n", i+1))
		c.Disks = append(c.Disks, simdisk.New(c.names[i]))
	}
	t.Cleanup(func() {
		for i := range size {
			c.CutPower(i) // a test that has failed may still hold a sync
		}
	})
	for i := range size {
		c.Start(i)
	}
	return c
}

// Index returns the place of a running node.
func (c *Cluster[N]) Index(n N) int { return slices.Index(c.Nodes, n) }

// Start starts a node on its disk.
func (c *Cluster[N]) Start(i int) {
	c.T.Helper()
	c.hosts[i] = c.network.Boot(c.names[i])
	listener, err := c.hosts[i].Listen(peerPort)
	if err != nil {
		c.T.Fatal(err)
	}
	var peers []string
	for _, name := range c.names {
		peers = append(peers, fmt.Sprintf("%s=%[1]s:%d", name, peerPort))
	}
	c.Nodes[i] = c.open(Machine{
		Name: c.names[i], Peers: strings.Join(peers, ","), Listener: listener, Dial: c.hosts[i].Dial, Storage: c.Disks[i].Open(c.Fatal),
		Logger: slog.New(slog.NewTextHandler(c.T.Output(), nil)).With("node", c.names[i]), Fatal: c.Fatal,
	})
}

// Fatal fails the test, and ends the goroutine that calls it.
func (c *Cluster[N]) Fatal(err error) {
	c.T.Error(err)
	runtime.Goexit()
}

// Stop closes a node, if it runs.
func (c *Cluster[N]) Stop(i int) {
	var stopped N
	if n := c.Nodes[i]; n != stopped {
		c.Nodes[i] = stopped
		if err := n.Close(); err != nil {
			c.T.Errorf("closing %s: %v", c.names[i], err)
		}
	}
}

// CutPower stops a node without a word to the others, and returns what its disk had not synced.
func (c *Cluster[N]) CutPower(i int) simdisk.Loss {
	c.hosts[i].PowerOff()
	loss := c.Disks[i].CutPower()
	c.Stop(i)
	return loss
}

// Isolate cuts a node off from the others, until Heal.
func (c *Cluster[N]) Isolate(n N) {
	c.isolated = c.Index(n)
	c.heal = c.network.Partition(c.names[c.isolated], slices.Delete(slices.Clone(c.names), c.isolated, c.isolated+1)...)
}

// Heal ends an isolation. What was sent meanwhile is lost.
func (c *Cluster[N]) Heal() {
	for _, name := range c.names {
		c.network.Reset(c.names[c.isolated], name)
	}
	c.heal()
	c.isolated = -1
}

// Roles waits for a node that leads and is not isolated. It returns that, and another that runs and is not isolated.
func (c *Cluster[N]) Roles(leads func(N) bool) (leader, other N) {
	c.T.Helper()
	var none N
	c.Await("a leader", func() bool {
		leader = none
		for i, n := range c.Nodes {
			switch {
			case n == none || i == c.isolated:
			case leads(n):
				leader = n
			default:
				other = n
			}
		}
		return leader != none
	})
	return leader, other
}

// Await waits until a condition holds.
func (c *Cluster[N]) Await(what string, holds func() bool) {
	c.T.Helper()
	for limit := time.Now().Add(Patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(limit) {
			c.T.Fatalf("gave up waiting for %s", what)
		}
	}
}

// AwaitEqualData waits until all nodes, which must be running, hold the same data.
func (c *Cluster[N]) AwaitEqualData() {
	c.T.Helper()
	c.Await("equal digests", func() bool {
		return !slices.ContainsFunc(c.Nodes, func(n N) bool { return n.Digest() != c.Nodes[0].Digest() })
	})
}

// Calls parses commands whose arguments are separated by spaces.
func Calls(t *testing.T, lines ...string) (calls []command.Call) {
	t.Helper()
	for _, line := range lines {
		call, err := command.Parse(strings.Fields(line))
		if err != nil {
			t.Fatal(err)
		}
		calls = append(calls, call)
	}
	return calls
}

// Numbered repeats a format, with each number below n.
func Numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}
