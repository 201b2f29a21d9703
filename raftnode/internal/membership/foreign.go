package membership

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
)

// A ForeignNode is a node of another cluster, which takes this node for a member, or answers at the address
// of a member or a peer. Both clusters may be taking writes.
type ForeignNode struct {
	Name    string `json:"name"`
	Cluster string `json:"cluster"`
	// Addr is where it answers, or empty if it only calls this node.
	Addr string `json:"addr,omitempty"`
}

func (f ForeignNode) String() string {
	if f.Addr == "" {
		return fmt.Sprintf("%s, of another cluster (%s), calls this node as one of its members", f.Name, f.Cluster)
	}
	return fmt.Sprintf("%s, of another cluster (%s), answers at %s, where this node expects one of its own", f.Name, f.Cluster, f.Addr)
}

// maxCallers bounds the refused callers that a node remembers.
const maxCallers = 2 * MaxMembers

// refusedCallers are the nodes that have called an earlier incarnation of this one, or have called this one
// from another cluster.
type refusedCallers struct {
	mu     sync.Mutex
	latest map[ForeignNode]time.Time
}

func (r *refusedCallers) note(caller ForeignNode) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.latest[caller]; r.latest == nil || !known && len(r.latest) >= maxCallers {
		r.latest = map[ForeignNode]time.Time{} // those that go on calling are back at once
	}
	r.latest[caller] = time.Now()
}

// since returns those that have called after a moment, in the order of their names.
func (r *refusedCallers) since(moment time.Time) []ForeignNode {
	r.mu.Lock()
	defer r.mu.Unlock()
	callers := slices.DeleteFunc(slices.Collect(maps.Keys(r.latest)), func(c ForeignNode) bool { return r.latest[c].Before(moment) })
	slices.SortFunc(callers, func(a, b ForeignNode) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Cluster, b.Cluster))
	})
	return callers
}

// A ForeignFinder looks out for nodes of another cluster. It is safe for concurrent use.
type ForeignFinder struct {
	*Greeter
	Network     Network
	PeerTimeout time.Duration

	probed notify.Value[[]ForeignNode] // what Run last found
}

// Find returns the foreign nodes that this node is meeting now.
func (f *ForeignFinder) Find(cluster members.Cluster) (found []ForeignNode) {
	if f.Store.Empty() {
		return nil
	}
	var met []ForeignNode
	for _, m := range cluster.Members {
		if h := cluster.Health[m.ID]; h.Other.ID != "" && !h.Other.Empty {
			met = append(met, ForeignNode{Name: h.Other.ID.Name(), Cluster: h.Other.Cluster, Addr: h.OtherAddr})
		}
	}
	own := f.Store.Identity().Cluster
	for _, node := range slices.Concat(met, f.probed.Load(), f.callers.since(time.Now().Add(-2*f.PeerTimeout))) {
		same := func(other ForeignNode) bool { return other.Name == node.Name && other.Cluster == node.Cluster }
		if node.Cluster != own && !slices.ContainsFunc(found, same) {
			found = append(found, node)
		}
	}
	return found
}

// Run keeps asking who is at those addresses of --peers and --join that are no member's, until ctx ends.
// A node that once started without those flags has a cluster of its own, and would never call the others.
func (f *ForeignFinder) Run(ctx context.Context) {
	addrs := slices.Concat(slices.Collect(maps.Values(f.Peers.Addrs())), f.Join)
	slices.Sort(addrs)
	for notify.Sleep(ctx, f.PeerTimeout) {
		var found []ForeignNode
		for _, addr := range addrs {
			isThere := func(m members.Member) bool { return f.Network.Resolve(m.Endpoint) == addr }
			if addr == f.Self.Addr || f.Store.Empty() || slices.ContainsFunc(f.Raft.Configuration(), isThere) {
				continue
			}
			if g, err := f.Network.Probe(ctx, addr); err == nil && !g.Empty {
				found = append(found, ForeignNode{Name: g.ID.Name(), Cluster: g.Cluster, Addr: addr})
			}
		}
		f.probed.Store(found)
	}
}
