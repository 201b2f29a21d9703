package raftnode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// An empty node cannot tell a new cluster from one whose disk it has lost. So it never
// decides alone. The first-named peer founds a cluster only when every peer says that it
// is empty too, and has no objection. Every other empty node waits until a leader calls
// it by its ID.

func (n *Node) greeting() peer.Greeting {
	g := peer.Greeting{
		ID: n.self.ID, Addr: n.self.Addr, Pinned: n.endpoint().Pinned, Cluster: n.store.Identity().Cluster, Empty: n.store.Empty(),
		Names: n.cfg.Peers.Names(), Joining: n.joining.load(), Version: versions.Latest,
	}
	if g.Empty {
		g.Objection = n.objectionToFounding()
		return g
	}
	g.Members = map[string]string{}
	for _, m := range n.roll() {
		g.Members[m.ID.Name()] = m.Addr
	}
	return g
}

// objectionToFounding says why this empty node must not be part of a new cluster, if it must not.
func (n *Node) objectionToFounding() string {
	// This holds until the process ends. The caller may be stopped next, for `tenure recover`.
	if callers := n.callers.since(time.Time{}); len(callers) > 0 {
		return fmt.Sprintf("%[1]s is empty, but %[2]s remembers it as a member of cluster %[3]s, so no new cluster is founded. "+
			"Check --dir, and that its disk is mounted. If a majority of that cluster has lost its data, see `tenure recover`. To start afresh instead, erase %[2]s and restart %[1]s",
			n.cfg.Name, callers[0].Name, callers[0].Cluster)
	}
	switch {
	case n.cfg.JoinOnly:
		return fmt.Sprintf("%s has --join-only and an empty directory, and waits for a leader to take it in. Check --dir, and that its disk "+
			"is mounted. If a majority of the nodes have lost their data, see `tenure recover`. Only to found a new, empty cluster, start all of them once without that flag", n.cfg.Name)
	case len(n.cfg.Peers) > 1 && time.Since(n.listeningSince) < n.cfg.FoundingDelay:
		return n.cfg.Name + " has just started, and waits --founding-delay for a call from any node that remembers it"
	}
	return ""
}

// form runs while the node is empty.
func (n *Node) form() {
	for n.store.Empty() {
		founders, version, obstacle := n.survey()
		n.outside.store(obstacle)
		if obstacle == "" {
			founded := make(chan struct{})
			if n.restartRaft(func() { n.found(founders, version); close(founded) }) {
				select {
				case <-founded:
				case <-n.ctx.Done():
				}
			}
		}
		if !sleep(n.ctx, pollInterval/2) {
			return
		}
	}
}

// survey returns the members of the cluster to found and the cluster version that they
// all support, or why this node must not.
func (n *Node) survey() (founders roll, version versions.Version, obstacle string) {
	names, version := n.cfg.Peers.Names(), versions.Latest
	var absence, objection string
	for _, p := range n.cfg.Peers {
		g := n.greeting()
		var err error
		if p.Name != n.cfg.Name {
			g, err = n.network.Probe(n.ctx, p.Addr)
		}
		switch {
		case err != nil:
			absence = fmt.Sprintf("a new cluster needs every peer, and %s at %s is not there: %v", p.Name, p.Addr, err)
		case g.ID.Name() != p.Name:
			return nil, 0, fmt.Sprintf("--peers has %s at %s, but that is %s", p.Name, p.Addr, g.ID.Name())
		case !g.Empty:
			return nil, 0, n.howToEnter(p, g)
		case g.Names[0] != names[0] || !sameSet(g.Names, names):
			return nil, 0, fmt.Sprintf("--peers names %s here, but %s on %s: give every node the same list",
				strings.Join(names, ","), strings.Join(g.Names, ","), p.Name)
		}
		version, objection = min(version, g.Version), cmp.Or(objection, g.Objection)
		// The log has a member's own word for its address, so that a later change shows as a move.
		founders = append(founders, member{peer.Endpoint{ID: g.ID, Addr: cmp.Or(g.Addr, p.Addr)}, true})
	}
	// An objection that will last matters more than a peer that has yet to start.
	if n.cfg.JoinOnly || len(n.callers.since(time.Time{})) > 0 {
		return nil, 0, n.objectionToFounding()
	}
	obstacle = cmp.Or(absence, objection)
	if obstacle == "" && names[0] != n.cfg.Name {
		obstacle = names[0] + " has yet to found the cluster"
	}
	return founders, version, obstacle
}

// howToEnter tells an empty node how to get into the cluster of a peer that has data.
func (n *Node) howToEnter(p Peer, g peer.Greeting) string {
	addr, isMember := g.Members[n.cfg.Name]
	if g.Members == nil { // an earlier release
		addr, isMember = n.self.Addr, slices.Contains(g.Names, n.cfg.Name)
	}
	switch called := len(n.callers.since(time.Time{})) > 0; {
	case !isMember:
		return fmt.Sprintf("%s is in a cluster already, of which this node is no member. To add it, start it with --join %s in place of --peers",
			p.Name, p.Addr)
	case addr != n.self.Addr && !called:
		return fmt.Sprintf("this node has no data, and %s's cluster has its member %s at %s. If this node is to replace that, "+
			"run `tenure member remove %[2]s`, and start it with --join %[4]s in place of --peers", p.Name, n.cfg.Name, addr, p.Addr)
	}
	return fmt.Sprintf("this node has no data, and waits for the leader of %s's cluster to take it in. "+
		"If a majority of the nodes lost their data there is no leader: see `tenure recover`", p.Name)
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// found writes the cluster's first entries, while Raft is stopped. That one write is what
// makes the node non-empty, so a crash leaves a whole cluster or none. Raft's own
// bootstrap would leave, and then refuse, a term without an entry.
func (n *Node) found(founders roll, version versions.Version) {
	if !n.store.Empty() {
		return
	}
	cluster := persistence.NewID()
	n.store.SetCluster(cluster)
	n.store.RaiseTerm(1)
	first := &raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(founders.configuration())}
	second := &raft.Log{Index: 2, Term: 1, Data: fsm.Entry{Term: 1, ClusterVersion: version}.Encode()}
	if err := n.store.StoreLogs([]*raft.Log{first, second}); err != nil {
		n.cfg.Fatal(err)
	}
	n.log.Info("founded a cluster", "cluster", cluster, "members", strings.Join(n.cfg.Peers.Names(), ","))
}
