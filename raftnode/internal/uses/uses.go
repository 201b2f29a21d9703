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
	// maxAsked bounds the keys of one [wire.KnownUses].
	maxAsked = 4096
)

// An Exchange sends this node's uses to the others, and records theirs. It is safe for concurrent use.
type Exchange struct {
	Machine     *fsm.Machine
	Clock       *clock.Clock
	Network     *peer.Network
	Cluster     func() members.Cluster
	PeerTimeout time.Duration
}

// Serve makes the network answer the other members. It must come before [peer.Network.Serve].
func (x *Exchange) Serve() {
	wire.Used.Handle(x.Network, func(keys []fsm.KeyHash) wire.Nothing {
		x.Machine.RecordUses(keys, x.now(), rand.Uint64())
		return wire.Nothing{}
	})
	wire.KnownUses.Handle(x.Network, x.Machine.KnownUses)
}

// now is 0 while there is no cluster time. The machine then goes by state time.
func (x *Exchange) now() int64 {
	now, _, hasTime := x.Clock.Now()
	if !hasTime {
		return 0
	}
	return now
}

// Run sends the uses until ctx ends. It sleeps unless the eviction policy goes by reads.
func (x *Exchange) Run(ctx context.Context) {
	reads := x.Machine.Reads()
	for {
		select {
		case <-reads.Unshared:
		case <-ctx.Done():
			return
		}
		keys := reads.TakeUnshared()
		x.callMembers(ctx, func(ctx context.Context, to peer.Endpoint) {
			_, _ = wire.Used.Call(ctx, x.Network, to, keys)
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
