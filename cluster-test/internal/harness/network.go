package harness

import (
	"fmt"
	"time"
)

// A route is the way from a node to a peer that it dials, by their names.
type route struct{ from, to string }

func (c *Cluster) addLinks() {
	c.tb.Helper()
	for _, from := range c.Nodes {
		for _, to := range c.Others(from) {
			if err := c.Link(from, to).listen(FreeAddr(c.tb), to.PeerAddr); err != nil {
				c.tb.Fatal(err)
			}
		}
	}
}

func (c *Cluster) closeLinks() {
	for _, link := range c.links {
		link.close()
	}
}

// Link returns the link that carries the connections that one node opens to another.
func (c *Cluster) Link(from, to *Node) *Link {
	c.tb.Helper()
	if !c.options.Routed && (!c.options.Proxied || len(from.via)+len(to.via) > 0) {
		c.tb.Fatalf("no link from %s to %s: network faults need Options.Proxied, or Routed", from, to)
	}
	return c.linkBetween(from.Name, to.Name)
}

func (c *Cluster) linkBetween(from, to string) *Link {
	c.linking.Lock()
	defer c.linking.Unlock()
	if c.links[route{from, to}] == nil {
		c.links[route{from, to}] = newLink()
	}
	return c.links[route{from, to}]
}

// CutOneWay breaks the connections that one node opens to each of the others.
// Those that they open to it still work.
func (c *Cluster) CutOneWay(how State, from *Node, to ...*Node) {
	c.tb.Helper()
	for _, peer := range to {
		from.note(fmt.Sprintf("link to %s: %s", peer, how))
		c.Link(from, peer).Set(how)
	}
}

// Cut breaks both ways between a node and each of the others. Cutting only two nodes
// of three apart makes the third a bridge.
func (c *Cluster) Cut(how State, n *Node, others ...*Node) {
	c.tb.Helper()
	for _, other := range others {
		c.CutOneWay(how, n, other)
		c.CutOneWay(how, other, n)
	}
}

// Isolate leaves a node in a minority of one. Its clients still reach it.
func (c *Cluster) Isolate(how State, n *Node) {
	c.tb.Helper()
	c.Cut(how, n, c.Others(n)...)
}

// Delay holds back everything that a node exchanges with its peers, in each direction.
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
	c.linking.Lock()
	defer c.linking.Unlock()
	for _, link := range c.links {
		link.SetDelay(0)
		link.Set(Open)
	}
}
