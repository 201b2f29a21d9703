package recovery

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/membership"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// A Plan says which node Recover starts the new cluster from.
type Plan struct {
	Dir, Name string
	// Peers are the nodes that are to come back, this one included.
	Peers membership.Peers
	// Pinned is as in [Contents].
	Pinned []string
	// Skip, if not 0, is the index of an entry whose commands are dropped. [Contents.Skippable]
	// must have accepted it.
	Skip uint64
	// Fatal is called if the disk fails, and must not return.
	Fatal func(error)
}

// Recover makes a stopped node the only voter of a new cluster, which holds
// all that the node does. It applies no entry.
//
// The other peers are listed as members whose disks were lost, so they are taken in as
// soon as they start empty. One that still has its data is refused, as a node of another
// cluster.
func Recover(r Plan) (err error) {
	dir, name, peers := r.Dir, r.Name, r.Peers
	addr, listed := peers.Addrs()[name]
	if !listed {
		return fmt.Errorf("--peers does not name this node, %s", name)
	}
	if _, err := os.Stat(dir); err != nil {
		return err
	}
	store, err := persistence.Open(dir, name, r.Fatal)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	if store.Empty() {
		return fmt.Errorf("data directory %s holds nothing to recover", dir)
	}
	last, err := store.LastIndex()
	if err != nil {
		return err
	}
	last = max(last, store.Snapshot().Index)

	self := peer.Endpoint{ID: peer.NewID(name, store.Identity().Incarnation), Addr: addr, Pinned: slices.Contains(r.Pinned, name)}
	config := members.Configuration{{Endpoint: self, Voter: true}}
	for _, p := range peers {
		if p.Name != name {
			lost := peer.Endpoint{ID: peer.NewID(p.Name, "lost"), Addr: p.Addr, Pinned: slices.Contains(r.Pinned, p.Name)}
			config = append(config, members.Member{Endpoint: lost})
		}
	}
	// The new cluster ID comes first, so that no old member can hear of the changes that follow.
	store.SetCluster(persistence.NewID())
	if r.Skip != 0 {
		if err := skipEntry(store, r.Skip); err != nil {
			return err
		}
	}
	store.RaiseTerm(store.Term() + 1)
	return store.StoreLog(config.LogEntry(last+1, store.Term()))
}
