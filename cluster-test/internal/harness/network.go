package harness

import (
	"fmt"
	"time"
)

// A route names a Link by the node that dials and the node that accepts.
type route struct{ from, to string }

func (c *Cluster) closeLinks() {
	for _, link := range c.links {
		link.close()
	}
}

// Link returns the link that carries the connections that one node opens to another.
func (c *Cluster) Link(from, to *Node) *Link {
	c.tb.Helper()
	if !c.options.Proxied {
		c.tb.Fatalf("no link from %s to %s: network faults need Options.Proxied", from, to)
	}
	return c.linkBetween(from.Name, to.Name)
}

func (c *Cluster) linkBetween(from, to string) *Link {
	c.linksMu.Lock()
	defer c.linksMu.Unlock()
	if c.links[route{from, to}] == nil {
		c.links[route{from, to}] = newLink()
	}
	return c.links[route{from, to}]
}

// CutOneWay breaks the connections that one node opens to each of the others.
// Connections in the opposite direction still work.
func (c *Cluster) CutOneWay(how LinkState, from *Node, to ...*Node) {
	c.tb.Helper()
	for _, peer := range to {
		from.note(fmt.Sprintf("link to %s: %s", peer, how))
		c.Link(from, peer).Set(how)
	}
}

// Cut breaks the connections in both directions between a node and each of the others.
func (c *Cluster) Cut(how LinkState, n *Node, others ...*Node) {
	c.tb.Helper()
	for _, other := range others {
		c.CutOneWay(how, n, other)
		c.CutOneWay(how, other, n)
	}
}

// Isolate cuts a node off from all its peers. Its clients still reach it.
func (c *Cluster) Isolate(how LinkState, n *Node) {
	c.tb.Helper()
	c.Cut(how, n, c.Others(n)...)
}

// Delay adds latency, in each direction, to everything that a node exchanges with its peers.
func (c *Cluster) Delay(n *Node, delay time.Duration) {
	c.tb.Helper()
	n.note("delay " + delay.String())
	for _, other := range c.Others(n) {
		c.Link(n, other).SetDelay(delay)
		c.Link(other, n).SetDelay(delay)
	}
}

// Heal ends every cut and delay.
func (c *Cluster) Heal() {
	for _, n := range c.Nodes {
		n.note("all links healed")
	}
	c.linksMu.Lock()
	defer c.linksMu.Unlock()
	for _, link := range c.links {
		link.SetDelay(0)
		link.Set(Open)
	}
}
