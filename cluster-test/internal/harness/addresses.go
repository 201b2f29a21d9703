package harness

import (
	"cmp"
	"strings"
)

// Advertised is the peer address that the node gives to the others.
func (n *Node) Advertised() string {
	if n.router != nil {
		return n.router.listener.Addr().String()
	}
	return n.PeerAddr
}

// Move gives a node that is down another peer address. Only its own flags will have that.
func (n *Node) Move(addr string) {
	n.cluster.tb.Helper()
	n.note("move to " + addr)
	n.listedAt = cmp.Or(n.listedAt, n.Advertised())
	if n.router == nil {
		n.PeerAddr = addr
		return
	}
	n.router.close()
	n.openRouter(addr)
}

// PeersFlag is the node's own view of where the founders are.
func (n *Node) PeersFlag() string {
	return n.cluster.listFounders(func(to *Node) string {
		switch c := n.cluster; {
		case to == n:
			return n.Advertised()
		case c.options.Proxied:
			return c.Link(n, to).Addr()
		}
		return cmp.Or(to.listedAt, to.Advertised())
	})
}

func (c *Cluster) listFounders(addr func(*Node) string) string {
	peers := make([]string, len(c.founders))
	for i, n := range c.founders {
		peers[i] = n.Name + "=" + addr(n)
	}
	return strings.Join(peers, ",")
}

// JoinBy makes the node's flags from now on those of a node that joins by way of the given ones.
func (n *Node) JoinBy(members ...*Node) { n.via = members }

// membershipFlags tell the node how to find its cluster.
func (n *Node) membershipFlags() []string {
	if len(n.via) == 0 {
		return []string{"--peers=" + n.PeersFlag()}
	}
	addrs := make([]string, len(n.via))
	for i, member := range n.via {
		addrs[i] = member.Advertised()
	}
	flags := []string{"--join=" + strings.Join(addrs, ",")}
	if n.router != nil {
		flags = append(flags, "--peer-advertise="+n.Advertised())
	}
	return flags
}

// StartWithoutData starts one of the founders as if its volume were not mounted: on an empty
// directory, and with flags that could found a cluster.
func (n *Node) StartWithoutData() {
	n.cluster.tb.Helper()
	n.serve(n.cluster.tb.TempDir(), "--peers="+n.cluster.listFounders((*Node).Advertised))
	n.waitAnswer()
}
