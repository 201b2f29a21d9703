package raftnode

import (
	"context"
	"sync"

	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// A MemberStats counts a member's data.
type MemberStats = wire.MemberStats

// MemberStats asks every member that can be reached, and returns the answers by ID.
func (n *Node) MemberStats(ctx context.Context) map[string]MemberStats {
	return askAll(ctx, n, n.roll(), n.count(wire.Nothing{}), func(ctx context.Context, m member) (MemberStats, error) {
		return wire.Count.Call(ctx, n.network, m.Endpoint, wire.Nothing{})
	})
}

func (n *Node) count(wire.Nothing) MemberStats {
	stats := n.Stats()
	c := MemberStats{Applied: n.applied.load().Index, Bytes: stats.Bytes}
	for _, db := range stats.Databases {
		c.Keys, c.Overdue = c.Keys+db.Keys, c.Overdue+db.Overdue+db.Unswept
	}
	return c
}

// askAll asks the other members at once, and returns by ID what they answer in time. This node's answer is own.
func askAll[R any](ctx context.Context, n *Node, members roll, own R, ask func(context.Context, member) (R, error)) map[string]R {
	ctx, cancel := context.WithTimeout(ctx, n.peerTimeout())
	defer cancel()
	var mu sync.Mutex
	var asking sync.WaitGroup
	answers := map[string]R{}
	for _, m := range members {
		asking.Go(func() {
			answer := own
			if m.ID != n.self.ID {
				if !n.members.health(m.ID).reachable {
					return
				}
				var err error
				if answer, err = ask(ctx, m); err != nil {
					return
				}
			}
			mu.Lock()
			defer mu.Unlock()
			answers[string(m.ID)] = answer
		})
	}
	asking.Wait()
	return answers
}
