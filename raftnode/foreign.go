package raftnode

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// A ForeignNode is a node of another cluster, which takes this one for a member, or answers at the
// address of a member or a peer. Both clusters may be taking writes.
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

// maxCallers bounds the refused callers that a node keeps in mind.
const maxCallers = 2 * maxMembers

// refusedCallers are the nodes that have called an earlier incarnation of this one, or have
// called this one from another cluster.
type refusedCallers struct {
	mu     sync.Mutex
	latest map[ForeignNode]time.Time
}

// noteRefusal is told of each call that this node refuses.
func (n *Node) noteRefusal(cluster string, from, to peer.ID) {
	if to.Name() == n.cfg.Name && CheckName(from.Name()) == nil && CheckName(cluster) == nil {
		n.callers.note(ForeignNode{Name: from.Name(), Cluster: cluster})
	}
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
	slices.SortFunc(callers, func(a, b ForeignNode) int { return strings.Compare(a.Name+" "+a.Cluster, b.Name+" "+b.Cluster) })
	return callers
}

// foreignNodes returns those that this node is meeting now.
func (n *Node) foreignNodes(members roll) (found []ForeignNode) {
	if n.store.Empty() {
		return nil
	}
	own := n.store.Identity().Cluster
	add := func(node ForeignNode) {
		same := func(other ForeignNode) bool { return other.Name == node.Name && other.Cluster == node.Cluster }
		if node.Cluster != own && !slices.ContainsFunc(found, same) {
			found = append(found, node)
		}
	}
	for _, m := range members {
		if h := n.members.health(m.ID); h.stranger.ID != "" && !h.stranger.Empty {
			add(ForeignNode{Name: h.stranger.ID.Name(), Cluster: h.stranger.Cluster, Addr: h.strangerAt})
		}
	}
	for _, node := range n.probed.load() {
		add(node)
	}
	for _, caller := range n.callers.since(time.Now().Add(-2 * n.peerTimeout())) {
		add(caller)
	}
	return found
}

// probeFlags keeps asking who is at the addresses of --peers and --join that are no member's. A node
// that once started without those flags has a cluster of its own, and would never call the others.
func (n *Node) probeFlags() {
	addrs := slices.Concat(slices.Collect(maps.Values(n.cfg.Peers.addrs())), n.cfg.Join)
	slices.Sort(addrs)
	for sleep(n.ctx, n.peerTimeout()) {
		var found []ForeignNode
		for _, addr := range addrs {
			isMembers := slices.ContainsFunc(n.roll(), func(m member) bool { return n.network.Resolve(m.Endpoint) == addr })
			if isMembers || addr == n.self.Addr || n.store.Empty() {
				continue
			}
			if g, err := n.network.Probe(n.ctx, addr); err == nil && !g.Empty {
				found = append(found, ForeignNode{Name: g.ID.Name(), Cluster: g.Cluster, Addr: addr})
			}
		}
		n.probed.store(found)
	}
}
