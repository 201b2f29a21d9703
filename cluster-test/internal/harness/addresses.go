package harness

import (
	"cmp"
	"strings"
)

// Advertised returns the peer address that the node gives to the others. In a Proxied cluster,
// that is the address of its proxy.
func (n *Node) Advertised() string {
	if n.proxy != nil {
		return n.proxy.listener.Addr().String()
	}
	return n.PeerAddr
}

// Move gives a stopped node another peer address. The other nodes' flags keep the old one.
func (n *Node) Move(addr string) {
	n.cluster.tb.Helper()
	n.note("move to " + addr)
	n.firstAddr = cmp.Or(n.firstAddr, n.Advertised())
	if n.proxy == nil {
		n.PeerAddr = addr
		return
	}
	n.proxy.close()
	n.openProxy(addr)
}

// PeersFlag returns the value of the node's --peers: its own current address, and the original
// addresses of the other founders.
func (n *Node) PeersFlag() string {
	return n.cluster.listFounders(func(founder *Node) string {
		if founder == n {
			return n.Advertised()
		}
		return cmp.Or(founder.firstAddr, founder.Advertised())
	})
}

func (c *Cluster) listFounders(addr func(*Node) string) string {
	peers := make([]string, len(c.founders))
	for i, n := range c.founders {
		peers[i] = n.Name + "=" + addr(n)
	}
	return strings.Join(peers, ",")
}

// JoinThrough makes the node's later starts use --join, with the addresses of these members.
func (n *Node) JoinThrough(members ...*Node) { n.joinThrough = members }

// membershipFlags returns the flags that tell the node how to find its cluster.
func (n *Node) membershipFlags() []string {
	if len(n.joinThrough) == 0 {
		return []string{"--peers=" + n.PeersFlag()}
	}
	addrs := make([]string, len(n.joinThrough))
	for i, member := range n.joinThrough {
		addrs[i] = member.Advertised()
	}
	flags := []string{"--join=" + strings.Join(addrs, ",")}
	if n.proxy != nil {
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
