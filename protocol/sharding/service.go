package sharding

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/raftnode"
)

// Config is what a [Service] needs.
type Config struct {
	Node *raftnode.Node
	// Run takes a call through this shard's log, as a user, and returns its reply.
	Run func(context.Context, acl.ID, command.Call) reply.Value
	// RequestTimeout is how long to wait for a shard.
	RequestTimeout time.Duration
	Log            *slog.Logger
}

// A Service is all that a node does for shards. It is safe for concurrent use.
type Service struct {
	local    *local
	peers    *peers
	mover    *mover
	relay    *relay
	keeper   *keeper
	operator *Operator
}

// New returns a Service that works until ctx ends. It must come before [raftnode.Node.Start], and Run must follow.
func New(ctx context.Context, cfg Config) *Service {
	l := &local{Config: cfg, ctx: ctx}
	p := newPeers(l)
	s := &Service{local: l, peers: p, mover: &mover{local: l, peers: p}, relay: newRelay(l, p), keeper: &keeper{l, p}}
	s.operator = &Operator{local: l, peers: p, hold: &s.mover.hold, problem: &s.mover.problem}
	s.handleCalls()
	return s
}

// Operator returns what carries out the subcommands of SHARD.
func (s *Service) Operator() *Operator { return s.operator }

// Changed must be given each new state of the shard, as the node applies it. It does not wait.
func (s *Service) Changed(state *shard.State) { s.local.state.Store(state) }

// Await returns the state of the shard as soon as it satisfies ready, or as it is when ctx ends. The state may be nil.
func (s *Service) Await(ctx context.Context, ready func(*shard.State) bool) (*shard.State, error) {
	return s.local.state.Await(ctx, ready)
}

// Relay passes on what this node's clients have published. It does not wait.
func (s *Service) Relay(messages []events.Message) { s.relay.enqueue(messages) }

// RunForAll runs a call that changes what all shards have in common, and returns once they all have the change.
func (s *Service) RunForAll(ctx context.Context, user acl.ID, call command.Call) reply.Value {
	return s.keeper.runForAll(ctx, user, call)
}

// Run does the node's part, and returns once the context of New has ended.
func (s *Service) Run() {
	l := s.local
	defer s.peers.calling.Close()
	startedAsShard := l.state.Load() != nil
	if _, err := s.Await(l.ctx, isShard); err != nil {
		return
	}
	var running sync.WaitGroup
	defer running.Wait()
	if !startedAsShard {
		l.Log.Info("this cluster is now a shard", "shard", l.state.Load().Name())
		go l.saveBecomingShard() // which ends when the node is closed, after Run has returned
	}
	running.Go(func() { s.relay.run(l.ctx) })
	for {
		term, err := l.Node.AwaitLead(l.ctx)
		if err != nil {
			return
		}
		var leading sync.WaitGroup
		leading.Go(func() { s.mover.run(term) })
		leading.Go(func() { (&exchanger{l, s.peers, s.keeper}).run(term) })
		leading.Go(func() { (&forwarder{l, s.peers}).run(term) })
		leading.Wait()
	}
}
