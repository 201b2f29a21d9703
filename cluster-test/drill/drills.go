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
func failover(ctx context.Context, c cluster, data *dataset) error {
	return disruptLeader(ctx, c, data, fault{
		description: "kill -9 of %s",
		inject:      container.kill,
	})
}

// partition cuts the leader off from its peers under load, and connects it again.
func partition(ctx context.Context, c cluster, data *dataset) error {
	changed, refused := data.key("changed"), data.key("refused")
	if err := c[0].client.Set(ctx, changed, "old", longTTL).Err(); err != nil {
		return fmt.Errorf("writing through %s: %w", c[0].name, err)
	}
	err := disruptLeader(ctx, c, data, fault{
		description: "%s is cut off from its peers, but not from its clients",
		inject:      container.cutOff,
		afterElection: func(ctx context.Context, old, successor *node) error {
			if err := successor.client.Set(ctx, changed, "new", longTTL).Err(); err != nil {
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
	report("writes", "on %v: the majority's write is there, and the refused one is not", c)
	return nil
}

// probeMinority checks that n, which is cut off, refuses to read a stale key and to write a fresh one.
func probeMinority(ctx context.Context, n *node, stale, fresh string) error {
	var probes errgroup.Group
	probes.Go(func() error { return expectClusterDown(n, n.client.Get(ctx, stale)) })
	probes.Go(func() error {
		// While n still believes that it leads, it appends writes to its log, and rightly answers UNCERTAIN.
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
		return expectClusterDown(n, n.client.Set(ctx, fresh, "refused", longTTL))
	})
	if err := probes.Wait(); err != nil {
		return err
	}
	report("minority", "%s answers CLUSTERDOWN to a write, and to a read of a key that the majority has changed", n.name)
	return nil
}

func expectClusterDown(n *node, cmd redis.Cmder) error {
	if !redis.IsClusterDownError(cmd.Err()) {
		return fmt.Errorf("%s is cut off, but did not answer CLUSTERDOWN: %v", n.name, cmd)
	}
	return nil
}

// A fault is a way to make the cluster lose its leader.
type fault struct {
	description string // a format for the leader's name
	inject      func(container, context.Context) error
	// afterElection, if set, runs once the others have a new leader.
	afterElection func(ctx context.Context, old, successor *node) error
}

// disruptLeader injects a fault at the leader while clients write through every node and items fall
// due. It checks the other nodes, heals the cluster, and checks the counters.
func disruptLeader(ctx context.Context, c cluster, data *dataset, f fault) error {
	l, err := startLoad(ctx, c, data)
	if err != nil {
		return err
	}
	defer l.stop()
	if err := data.writeShortLived(ctx, c[0]); err != nil {
		return err
	}
	old, err := c.awaitLeader(ctx)
	if err != nil {
		return err
	}
	report("before", "%v; %d clients send INCR to each node", old, clientsPerNode)

	if err := f.inject(old.leader.container, ctx); err != nil {
		return err
	}
	report("fault", f.description, old.leader.name)
	majority := c.without(old.leader)
	next, err := majority.awaitLeader(ctx)
	if err != nil {
		return err
	}
	report("elected", "%v", next)
	if err := majority.checkSentinel(ctx, next.leader); err != nil {
		return err
	}

	var checks errgroup.Group
	checks.Go(func() error { return data.verify(ctx, majority) })
	if f.afterElection != nil {
		checks.Go(func() error { return f.afterElection(ctx, old.leader, next.leader) })
	}
	if err := checks.Wait(); err != nil {
		return err
	}

	healed, err := c.heal(ctx)
	if err != nil {
		return err
	}
	report("healed", "%s is back, and %v", old.leader.name, healed)
	return l.verify(ctx, c, old.leader)
}

// readdress kills all nodes, and starts them on each other's IP addresses. That is
// harder than new addresses, because a node that dials a remembered address reaches the wrong peer.
func readdress(ctx context.Context, c cluster, data *dataset) error {
	before, err := c.peerIPs(ctx)
	if err != nil {
		return err
	}
	if err := data.writeShortLived(ctx, c[0]); err != nil {
		return err
	}
	for _, n := range c {
		if err := n.kill(ctx); err != nil {
			return err
		}
	}
	report("fault", "kill -9 of %v", c)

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
		report("moved", "%s from %v to %v", n.peerName, before[n], after[n])
	}
	report("healed", "%v", healed)
	return nil
}

func (c cluster) peerIPs(ctx context.Context) (_ map[*node]netip.Addr, err error) {
	ips := map[*node]netip.Addr{}
	for _, n := range c {
		ips[n], err = n.peerIP(ctx)
		if err != nil {
			return nil, fmt.Errorf("the address of %s: %w", n.name, err)
		}
	}
	return ips, nil
}
