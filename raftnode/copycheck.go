package raftnode

import (
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// To move a node is to copy its directory. If both copies then run, they are one incarnation,
// and each forgets the other's votes and entries. These checks stop the copy that must not run.

// noteAddress records where this directory runs. If that is a new address, it makes sure that the
// node has left the old one. It must be called before the network serves.
func (n *Node) noteAddress() error {
	recorded, listed := n.roll().find(n.self.ID)
	if n.moved = listed && recorded.Addr != n.self.Addr; n.moved {
		if g, err := n.network.Probe(n.ctx, recorded.Addr); err == nil && g.ID == n.self.ID {
			return fmt.Errorf("data directory %s is a copy of that of %s, which is running at %s. To add a node, start it "+
				"with another --id, an empty directory and --join", n.cfg.Dir, n.cfg.Name, recorded.Addr)
		}
		n.store.NoteAddr(recorded.Addr) // an earlier release, or `tenure recover`, did not
	}
	n.store.NoteAddr(n.self.Addr)
	return nil
}

// listing tells a peer, in each handshake, where this node's log has it.
func (n *Node) listing(id peer.ID) peer.Listing {
	m, listed := n.roll().find(id)
	if !listed {
		return peer.Listing{}
	}
	return peer.Listing{Addr: m.Addr, LastIndex: n.raft.Load().LastIndex()}
}

// checkListing stops this node if the cluster has it at an address at which this directory has
// never run. Another copy has run there since. A member that is behind may have any old address.
func (n *Node) checkListing(l peer.Listing) {
	if l.Addr == "" || n.store.Empty() || slices.Contains(n.store.Identity().Addrs, l.Addr) {
		return
	}
	if own := n.listing(n.self.ID); own.Addr != "" && own.Addr != l.Addr && own.LastIndex < l.LastIndex {
		n.cfg.Fatal(fmt.Errorf("data directory %s is an old copy: %s has since run at %s. Never start a node on it again, "+
			"as it lacks votes and entries that the others count on", n.cfg.Dir, n.cfg.Name, l.Addr))
	}
}
