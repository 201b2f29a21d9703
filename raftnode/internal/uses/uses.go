// Package uses tells the members which keys each other's reads have used. Reads do not go through the log, but
// the leader evicts by them, and any voter may lead next.
//
// Nothing here is reliable, or needs to be: a lost use can only make an eviction less apt.
package uses

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

const (
	// interval is the least time between two messages to a member.
	interval = 10 * time.Millisecond
	// maxReceived bounds the messages that wait to be recorded, each of 1 MiB at most. Any more are dropped.
	maxReceived = 32
	// maxAsked bounds the keys of one [wire.KnownUses].
	maxAsked = 4096
)

// Env is what an Exchange needs.
type Env struct {
	Machine     *fsm.Machine
	Applied     *notify.Value[fsm.Progress]
	Clock       *clock.Clock
	Network     *peer.Network
	Cluster     func() members.Cluster
	PeerTimeout time.Duration
}

// An Exchange sends this node's uses to the others, and records theirs. It is safe for concurrent use.
type Exchange struct {
	Env
	received chan wire.UsedKeys
}

// New returns an Exchange.
func New(env Env) *Exchange { return &Exchange{env, make(chan wire.UsedKeys, maxReceived)} }

// Serve makes the network answer the other members. It must come before [peer.Network.Serve].
func (x *Exchange) Serve() {
	wire.Used.Handle(x.Network, x.receive)
	wire.KnownUses.Handle(x.Network, x.Machine.KnownUses)
}

func (x *Exchange) receive(used wire.UsedKeys) wire.Nothing {
	select {
	case x.received <- used:
	default:
	}
	return wire.Nothing{}
}

// Record records the other members' uses until ctx ends. A message can overtake the entry that created its keys,
// because a follower hears of a commit late, so it waits for that entry.
func (x *Exchange) Record(ctx context.Context) {
	for {
		select {
		case used := <-x.received:
			if _, err := x.Applied.Await(ctx, func(p fsm.Progress) bool { return p.Index >= used.Index }); err == nil {
				x.Machine.RecordUses(used.Keys, x.now(), rand.Uint64())
			}
		case <-ctx.Done():
			return
		}
	}
}

// now is 0 while there is no cluster time. The machine then goes by state time.
func (x *Exchange) now() int64 {
	now, _, hasTime := x.Clock.Now()
	if !hasTime {
		return 0
	}
	return now
}

// Send sends this node's uses until ctx ends. It sleeps unless the eviction policy goes by reads.
func (x *Exchange) Send(ctx context.Context) {
	reads := x.Machine.Reads()
	for {
		select {
		case <-reads.Unshared:
		case <-ctx.Done():
			return
		}
		used := wire.UsedKeys{Keys: reads.TakeUnshared()}
		used.Index = x.Machine.Progress().Index
		x.callMembers(ctx, func(ctx context.Context, to peer.Endpoint) {
			_, _ = wire.Used.Call(ctx, x.Network, to, used)
		})
		notify.Sleep(ctx, interval)
	}
}

// Gather learns from the other members when they last used the keys whose idle time a pipeline asks for. It reports
// whether there are any. If so, only this node is sure to give the right answer.
func (x *Exchange) Gather(ctx context.Context, p fsm.Pipeline) bool {
	var keys []fsm.KeyHash
	for _, call := range p.Calls {
		if call.Spec.Is(command.ShowsLastUse) && len(keys) < maxAsked {
			keys = append(keys, fsm.HashKey(p.DB, call.Keys()[0]))
		}
	}
	if len(keys) == 0 {
		return false
	}
	x.callMembers(ctx, func(ctx context.Context, to peer.Endpoint) {
		if uses, err := wire.KnownUses.Call(ctx, x.Network, to, keys); err == nil {
			x.Machine.MergeUses(keys, uses, x.now())
		}
	})
	return true
}

// callMembers calls all the other members that are within reach, at once, and waits for them.
func (x *Exchange) callMembers(ctx context.Context, call func(context.Context, peer.Endpoint)) {
	ctx, cancel := context.WithTimeout(ctx, x.PeerTimeout)
	defer cancel()
	var calls sync.WaitGroup
	cluster := x.Cluster()
	for _, m := range cluster.Members {
		if cluster.Health[m.ID].Reachable {
			calls.Go(func() { call(ctx, m.Endpoint) })
		}
	}
	calls.Wait()
}
