package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/apply"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/recovery"
)

// A Node is a member of a cluster. It is safe for concurrent use.
type Node struct {
	cfg Config
	parts

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	running sync.WaitGroup
}

// A Service is the layer above a node.
type Service interface {
	apply.Observer
	// Rehearsal returns what runs the scripts of the leader's next entry. They must stop when ctx ends.
	Rehearsal(ctx context.Context) command.Rehearsal
	// KillScript stops the script that is running. Its error is a [reply.Error].
	KillScript() error
}

// New opens a node's data directory. Start must follow. Until then only ID, LocalState,
// [PeerCall.Handle] and [ShardCall.Handle] may be used.
func New(cfg Config, service Service) (*Node, error) {
	if len(cfg.Peers) == 0 {
		cfg.Peers = Peers{{Name: cfg.Name, Addr: cmp.Or(cfg.Addr, cfg.Listener.Addr().String())}}
	}
	store, err := openStorage(cfg)
	if err != nil {
		return nil, errors.Join(err, cfg.Listener.Close())
	}
	recovery.LogCrash(store, cfg.Logger)
	n := &Node{cfg: cfg}
	n.ctx, n.stop = context.WithCancel(context.Background())
	n.wire(n.ctx, cfg, store, service)
	return n, nil
}

func openStorage(cfg Config) (persistence.Storage, error) {
	if names := cfg.Peers.Names(); !slices.Contains(names, cfg.Name) {
		return nil, fmt.Errorf("--peers names %s, but not this node, %s", strings.Join(names, ", "), cfg.Name)
	}
	if cfg.Storage != nil {
		return cfg.Storage, nil
	}
	store, err := persistence.Open(cfg.Dir, cfg.Name, cfg.Fatal)
	if err != nil {
		return nil, err
	}
	store.OnSync(cfg.OnSync)
	return store, nil
}

// Start loads the node's data and starts it. It does not wait for a leader. After an error, the node is closed.
func (n *Node) Start() error {
	if err := n.supervisor.Start(); err != nil {
		return errors.Join(err, n.Close())
	}
	if err := n.greeter.Start(n.ctx, n.network); err != nil {
		n.supervisor.Stop()
		return errors.Join(err, n.Close())
	}
	n.disk.Measure()
	n.handlePeerCalls()
	n.network.Serve()
	n.running.Go(func() { n.supervisor.Run(n.ctx) }) // which is also the leader's proposer
	n.running.Go(func() { n.campaigner.Run(n.ctx) })
	n.running.Go(n.batcher.Run)
	n.running.Go(n.readIndexes.Run)
	n.running.Go(n.compactor.Run)
	n.running.Go(func() { n.uses.Send(n.ctx) })
	n.running.Go(func() { n.uses.Record(n.ctx) })
	n.running.Go(func() { n.bootstrapper.Run(n.ctx, n.readiness.Ready) })
	n.running.Go(func() { n.foreign.Run(n.ctx) })
	n.running.Go(n.tick)
	return nil
}

// tick passes changes in Raft's state and in the members' health on to the parts that follow them.
func (n *Node) tick() {
	ticker := time.NewTicker(members.PollInterval)
	defer ticker.Stop()
	health := newHealthLog(n.cfg, n.store.Identity().Boot == 1)
	for {
		n.leadership.Set(n.raft.Leader())
		n.tracker.Refresh()
		cluster := n.tracker.Cluster()
		n.batcher.SetOutOfSpace(n.leaderIsOutOfSpace())
		n.raft.SetElectionTime(cluster.ElectionTime(n.disk.WriteTime()))
		n.clock.Steer(cluster.Members.Voters().IDs())
		select {
		case <-n.raft.Events():
		case <-ticker.C:
			n.disk.Measure()
			n.stats.refresh() // so that Stats has a recent count, should a long entry follow
			health.log(n.Status(), n.applied.Load(), n.stats.cached())
		case <-n.ctx.Done():
			return
		}
	}
}

func (n *Node) leaderIsOutOfSpace() bool {
	view := n.leadership.View()
	if view.Local {
		return n.leader.IsOutOfSpace()
	}
	h := n.tracker.Health(view.Leader.ID)
	return h.Reachable && h.Report.OutOfSpace
}

// Close stops the node. Commands that are still waiting get CLUSTERDOWN or UNCERTAIN.
// To spare clients an election, call Leave first.
func (n *Node) Close() error {
	n.stop()
	n.network.Close()
	n.running.Wait()
	n.tracker.Wait()
	n.issuer.Wait()
	n.copies.asking.Close()
	return n.store.Close()
}
