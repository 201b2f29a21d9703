package membership

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// An operator moves a node by copying its directory. If both copies then run, they are one incarnation,
// and each forgets the other's votes and entries. The checks in this file stop the copy that must not run.

// Start records where this directory runs. If that is a new address, it makes sure that the node has left
// the old one. Raft must be running, and the network must not be serving yet.
func (g *Greeter) Start(ctx context.Context, network Network) error {
	recorded, listed := g.Raft.Configuration().Find(g.Self.ID)
	g.moved = listed && recorded.Addr != g.Self.Addr
	if g.moved {
		if there, err := network.Probe(ctx, recorded.Addr); err == nil && there.ID == g.Self.ID {
			return fmt.Errorf("data directory %s is a copy of that of %s, which is running at %s. To add a node, start it "+
				"with another --id, an empty directory and --join", g.Dir, g.Name, recorded.Addr)
		}
		g.Store.NoteAddr(recorded.Addr) // an earlier release, or `tenure recover`, has not
	}
	g.Store.NoteAddr(g.Self.Addr)
	g.startedAt = time.Now()
	return nil
}

// Listing tells a peer at which address this node's log has it.
func (g *Greeter) Listing(id peer.ID) peer.Listing {
	m, listed := g.Raft.Configuration().Find(id)
	if !listed {
		return peer.Listing{}
	}
	return peer.Listing{Addr: m.Addr, LastIndex: g.Raft.LastIndex()}
}

// CheckListing stops this node if a peer lists it at an address where this directory has never run, as
// another copy must have run there. Only a peer with a longer log counts: one that is behind may have
// any old address.
func (g *Greeter) CheckListing(theirs peer.Listing) {
	if theirs.Addr == "" || g.Store.Empty() || slices.Contains(g.Store.Identity().Addrs, theirs.Addr) {
		return
	}
	if own := g.Listing(g.Self.ID); own.Addr != "" && own.Addr != theirs.Addr && own.LastIndex < theirs.LastIndex {
		g.Fatal(fmt.Errorf("data directory %s is an old copy: %s has since run at %s. Never start a node on it again, "+
			"as it lacks votes and entries that the others count on", g.Dir, g.Name, theirs.Addr))
	}
}
