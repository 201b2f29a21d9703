package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// failover kills the leader under load, and starts it again.
func failover(ctx context.Context, c cluster, s *stock) error {
	return depose(ctx, c, s, fault{
		story:  "kill -9 of %s",
		inject: container.kill,
	})
}

// partition cuts the leader off from its peers under load, and connects it again.
func partition(ctx context.Context, c cluster, s *stock) error {
	changed, refused := s.key("changed"), s.key("refused")
	if err := c[0].client.Set(ctx, changed, "old", lasting).Err(); err != nil {
		return fmt.Errorf("writing through %s: %w", c[0].name, err)
	}
	err := depose(ctx, c, s, fault{
		story:  "%s is cut off from its peers, but not from its clients",
		inject: container.cutOff,
		meanwhile: func(ctx context.Context, old, successor *node) error {
			if err := successor.client.Set(ctx, changed, "new", lasting).Err(); err != nil {
				return fmt.Errorf("writing through %s: %w", successor.name, err)
			}
			return probeMinority(ctx, old, changed, refused)
		},
	})
	if err != nil {
		return err
	}
	if err := errors.Join(c.expect(ctx, changed, "new"), c.expect(ctx, refused, "")); err != nil {
		return err
	}
	tell("writes", "on %v: the majority's write is there, and the refused one is not", c)
	return nil
}

// probeMinority reads a key of which n has a stale copy, and writes another.
func probeMinority(ctx context.Context, n *node, stale, fresh string) error {
	var probes errgroup.Group
	probes.Go(func() error { return refusal(n, n.client.Get(ctx, stale)) })
	probes.Go(func() error {
		// While n takes itself for the leader it logs writes, and UNCERTAIN is the honest answer.
		err := await(ctx, n.name+" to step down", func() error {
			info, err := n.info(ctx)
			if info["raft_role"] == "leader" {
				return errors.New("it still leads")
			}
			return err
		})
		if err != nil {
			return err
		}
		return refusal(n, n.client.Set(ctx, fresh, "ghost", lasting))
	})
	if err := probes.Wait(); err != nil {
		return err
	}
	tell("minority", "%s answers CLUSTERDOWN to a write, and to a read of a key that the majority has changed", n.name)
	return nil
}

func refusal(n *node, cmd redis.Cmder) error {
	if !redis.IsClusterDownError(cmd.Err()) {
		return fmt.Errorf("%s is cut off, but did not answer CLUSTERDOWN: %v", n.name, cmd)
	}
	return nil
}

// A fault is a way to take the leader from its cluster.
type fault struct {
	story  string // a format for the leader's name
	inject func(container, context.Context) error
	// meanwhile, if set, runs once the others have a new leader.
	meanwhile func(ctx context.Context, old, successor *node) error
}

// depose strikes the leader while clients write through every node and items fall
// due. It checks the other nodes, heals the cluster, and checks the counters.
func depose(ctx context.Context, c cluster, s *stock, f fault) error {
	l, err := startLoad(ctx, c, s)
	if err != nil {
		return err
	}
	defer l.stop()
	if err := s.writeBrief(ctx, c[0]); err != nil {
		return err
	}
	old, err := c.awaitLeader(ctx)
	if err != nil {
		return err
	}
	tell("before", "%v; %d clients send INCR to each node", old, clientsPerNode)

	if err := f.inject(old.leader.container, ctx); err != nil {
		return err
	}
	tell("fault", f.story, old.leader.name)
	majority := c.without(old.leader)
	next, err := majority.awaitLeader(ctx)
	if err != nil {
		return err
	}
	tell("elected", "%v", next)
	if err := majority.discover(ctx, next.leader); err != nil {
		return err
	}

	var checks errgroup.Group
	checks.Go(func() error { return s.verify(ctx, majority) })
	if f.meanwhile != nil {
		checks.Go(func() error { return f.meanwhile(ctx, old.leader, next.leader) })
	}
	if err := checks.Wait(); err != nil {
		return err
	}

	healed, err := c.heal(ctx)
	if err != nil {
		return err
	}
	tell("healed", "%s is back, and %v", old.leader.name, healed)
	return l.verify(ctx, c, old.leader)
}

// readdress kills all nodes, and starts them on each other's IP addresses. That is
// harder than fresh ones: whoever dials a remembered address reaches the wrong node.
func readdress(ctx context.Context, c cluster, s *stock) error {
	before, err := c.peerIPs(ctx)
	if err != nil {
		return err
	}
	if err := s.writeBrief(ctx, c[0]); err != nil {
		return err
	}
	for _, n := range c {
		if err := n.kill(ctx); err != nil {
			return err
		}
	}
	tell("fault", "kill -9 of %v", c)

	// Docker hands out the lowest free address, so the node that had it starts last.
	order := slices.Clone(c)
	slices.SortFunc(order, func(a, b *node) int { return before[a].Compare(before[b]) })
	healed, err := slices.Concat(order[1:], order[:1]).heal(ctx)
	if err != nil {
		return err
	}
	after, err := c.peerIPs(ctx)
	if err != nil {
		return err
	}
	for _, n := range c {
		if after[n] == before[n] {
			return fmt.Errorf("Docker gave %s its old address, %v, so this run proves nothing", n.name, after[n])
		}
		tell("moved", "%s from %v to %v", n.peerName, before[n], after[n])
	}
	tell("healed", "%v", healed)
	return nil
}

func (c cluster) peerIPs(ctx context.Context) (_ map[*node]netip.Addr, err error) {
	ips := map[*node]netip.Addr{}
	for _, n := range c {
		if ips[n], err = n.peerIP(ctx); err != nil {
			return nil, fmt.Errorf("the address of %s: %w", n.name, err)
		}
	}
	return ips, nil
}
