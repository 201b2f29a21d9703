package membership

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// A Bootstrapper gets a node into its cluster.
//
// An empty node cannot tell a new cluster from one whose disk it has lost, so it never decides alone. The
// first-named peer founds a cluster only when every peer says that it is empty too, and has no objection.
// Every other empty node waits until a leader calls it by its ID.
type Bootstrapper struct {
	*Greeter
	Network     Network
	RestartRaft func(between func()) bool
	Log         *slog.Logger

	obstacle notify.Value[string]
}

// Obstacle says why this node is not in a cluster yet, or returns "".
func (b *Bootstrapper) Obstacle() string {
	if !b.Store.Empty() {
		return ""
	}
	return b.obstacle.Load()
}

// Run returns once the node is in a cluster, or ctx ends. Ready reports whether it has caught up with a leader.
func (b *Bootstrapper) Run(ctx context.Context, ready func() bool) {
	if len(b.Join) > 0 {
		b.join(ctx, ready)
		return
	}
	for b.Store.Empty() {
		b.tryToFound(ctx)
		if !notify.Sleep(ctx, members.PollInterval/2) {
			return
		}
	}
}

func (b *Bootstrapper) tryToFound(ctx context.Context) {
	founders, version, obstacle := b.probeFounders(ctx)
	b.obstacle.Store(obstacle)
	if obstacle == "" {
		b.found(ctx, founders, version)
	}
}

// found reports whether it has founded the cluster.
func (b *Bootstrapper) found(ctx context.Context, founders members.Configuration, version versions.Version) bool {
	written := make(chan bool, 1)
	if !b.RestartRaft(func() { written <- b.writeFirstEntries(founders, version) }) {
		return false
	}
	select {
	case founded := <-written:
		return founded
	case <-ctx.Done():
		return false
	}
}

// probeFounders returns the members of the cluster to found and the cluster version that they all support,
// or why this node must not found one.
func (b *Bootstrapper) probeFounders(ctx context.Context) (founders members.Configuration, version versions.Version, obstacle string) {
	names := b.Peers.Names()
	version = command.LatestVersion()
	var absence, objection string
	for _, p := range b.Peers {
		g, err := b.probe(ctx, p)
		switch {
		case err != nil:
			absence = fmt.Sprintf("a new cluster needs every peer, and %s at %s is not there: %v", p.Name, p.Addr, err)
		case g.ID.Name() != p.Name:
			return nil, 0, fmt.Sprintf("--peers has %s at %s, but that is %s", p.Name, p.Addr, g.ID.Name())
		case !g.Empty:
			return nil, 0, b.howToEnter(p, g)
		case g.Names[0] != names[0] || !sameSet(g.Names, names):
			return nil, 0, fmt.Sprintf("--peers names %s here, but %s on %s: give every node the same list",
				strings.Join(names, ","), strings.Join(g.Names, ","), p.Name)
		}
		version, objection = min(version, g.Version), cmp.Or(objection, g.Objection)
		// The log gets the address that the member itself gives, so that a later change shows as a move.
		founders = append(founders, members.Member{Endpoint: peer.Endpoint{ID: g.ID, Addr: cmp.Or(g.Addr, p.Addr)}, Voter: true})
	}
	// An objection that will last matters more than a peer that has yet to start.
	obstacle = cmp.Or(b.lastingObjection(), absence, objection)
	if obstacle == "" && names[0] != b.Name {
		obstacle = names[0] + " has yet to found the cluster"
	}
	return founders, version, obstacle
}

func (b *Bootstrapper) probe(ctx context.Context, p Peer) (peer.Greeting, error) {
	if p.Name == b.Name {
		return b.Greet(), nil
	}
	return b.Network.Probe(ctx, p.Addr)
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// howToEnter tells the operator how this empty node gets into the cluster of a peer that has data.
func (b *Bootstrapper) howToEnter(p Peer, g peer.Greeting) string {
	addr, isMember := g.Members[b.Name]
	if g.Members == nil { // an earlier release
		addr, isMember = b.Self.Addr, slices.Contains(g.Names, b.Name)
	}
	called := len(b.callers.since(time.Time{})) > 0
	switch {
	case !isMember:
		return fmt.Sprintf("%s is in a cluster already, of which this node is no member. To add it, start it with --join %s in place of --peers",
			p.Name, p.Addr)
	case addr != b.Self.Addr && !called:
		return fmt.Sprintf("this node has no data, and %s's cluster has its member %s at %s. If this node is to replace that, "+
			"run `tenure member remove %[2]s`, and start it with --join %[4]s in place of --peers", p.Name, b.Name, addr, p.Addr)
	}
	return fmt.Sprintf("this node has no data, and waits for the leader of %s's cluster to take it in. "+
		"If a majority of the nodes lost their data there is no leader: see `tenure recover`", p.Name)
}

// writeFirstEntries founds the cluster, while Raft is stopped. One write makes the node non-empty, so a
// crash leaves a whole cluster or none. Raft's own bootstrap could leave a term without an entry, and
// would then refuse to run again.
func (b *Bootstrapper) writeFirstEntries(founders members.Configuration, version versions.Version) (written bool) {
	if !b.Store.Empty() {
		return false
	}
	cluster := persistence.NewID()
	b.Store.SetCluster(cluster)
	b.Store.RaiseTerm(1)
	second := &raft.Log{Index: 2, Term: 1, Data: fsm.Entry{Term: 1, ClusterVersion: version}.Encode()}
	if err := b.Store.StoreLogs([]*raft.Log{founders.LogEntry(1, 1), second}); err != nil {
		b.Fatal(err)
	}
	b.Log.Info("founded a cluster", "cluster", cluster, "members", founders.Names(","))
	return true
}
