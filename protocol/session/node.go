// Package session runs Redis commands on a Raft node. It is what lies between a client's connection and
// package raftnode.
//
// The [Runner] cuts a pipeline into round trips through the cluster, and keeps a connection's commands in
// order across failures. The [Blocker] holds the clients of blocking commands until a key is ready for them.
// The [Notifier] passes what each log entry did on to subscribers, caching clients and logins. This package
// also gives the leader its Lua interpreter, and the members their [directory.Directory] of subscriptions.
package session

import (
	"context"
	"sync"
	"time"

	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/sharding"
	"github.com/tenuredb/tenure/raftnode"
)

// A Node is a member of a cluster that runs Redis commands. It is safe for concurrent use.
type Node struct {
	*raftnode.Node
	*Runner
	*Blocker
	*Notifier

	scripts   *scripts
	directory *directory.Directory
	stop      context.CancelFunc
	running   sync.WaitGroup
}

// service implements [raftnode.Service].
type service struct {
	*Notifier
	*scripts
}

// subscriptions is the call by which a member reads the changes to another's pub/sub subscriptions.
var subscriptions = raftnode.PeerCall[directory.Request, directory.Update]{Name: "Subscriptions"}

// Open loads a node's data and starts it. It does not wait for a leader.
func Open(cfg raftnode.Config, limits lua.Limits) (*Node, error) {
	queues := newWaitQueues()
	notifier := &Notifier{queues: queues}
	scripts := &scripts{engine: lua.New(limits, cfg.Logger), timeLimit: limits.Time}
	node, err := raftnode.New(cfg, service{notifier, scripts})
	if err != nil {
		return nil, err
	}
	runner := &Runner{cluster: node, requestTimeout: cfg.RequestTimeout}
	n := &Node{
		Node: node, Runner: runner, Notifier: notifier, scripts: scripts,
		Blocker: &Blocker{runner: runner, state: node.LocalState(), queues: queues},
		directory: directory.New(directory.Config{
			Self: node.ID(), Peers: directoryPeers{node}, Logger: cfg.Logger,
			// This is shorter than the node's own timeout for a member, because SUBSCRIBE waits until then.
			Timeout: max(time.Second, 2*cfg.ElectionTimeout),
		}),
	}
	ctx, stop := context.WithCancel(context.Background())
	n.stop = stop
	runner.shards = sharding.New(ctx, sharding.Config{Node: node, Run: runner.runAs, RequestTimeout: cfg.RequestTimeout, Log: cfg.Logger})
	notifier.attach(node, runner)
	scripts.directory = n.directory

	subscriptions.Handle(node, func(req directory.Request) directory.Update { return n.directory.Serve(ctx, req) })
	runningFunction.Handle(node, func(bool) RunningFunction { return scripts.function() })
	if err := node.Start(); err != nil {
		stop()
		return nil, err
	}
	n.running.Go(func() { (&scheduler{queues: queues, newGroup: node.NewGroup}).run(ctx) })
	n.running.Go(func() { n.directory.Run(ctx) })
	n.running.Go(runner.shards.Run)
	return n, nil
}

// Directory returns this node's count of the cluster's pub/sub subscriptions.
func (n *Node) Directory() *directory.Directory { return n.directory }

// Shards returns what carries out an operator's commands about shards.
func (n *Node) Shards() *sharding.Operator { return n.Runner.shards.Operator() }

// Close stops the node; see [raftnode.Node.Close].
func (n *Node) Close() error {
	n.stop()
	n.running.Wait()
	return n.Node.Close()
}

// directoryPeers implements [directory.Peers].
type directoryPeers struct{ node *raftnode.Node }

func (p directoryPeers) Members() []string { return p.node.OtherMembers() }

func (p directoryPeers) Ask(ctx context.Context, id string, req directory.Request) (directory.Update, error) {
	return subscriptions.Call(ctx, p.node, id, req)
}
