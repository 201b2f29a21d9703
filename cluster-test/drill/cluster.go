package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// timeout bounds every wait. It is well above a node's request timeout, so that
	// a client gets the node's own error instead of timing out first.
	timeout      = 30 * time.Second
	pollInterval = 20 * time.Millisecond
)

// A node is one container and a client of it.
type node struct {
	container
	name   string
	client *redis.Client
}

// A cluster is all of the nodes, or those on one side of a fault.
type cluster []*node

// A leadership is a leader and its term.
type leadership struct {
	leader *node
	term   string
}

func (r leadership) String() string { return r.leader.name + " leads in term " + r.term }

// password returns the one that compose.yaml gives the nodes.
func password() string { return cmp.Or(os.Getenv("TENURE_PASSWORD"), "tenure") }

func connect(ctx context.Context) (cluster, error) {
	var c cluster
	for _, name := range []string{"n1", "n2", "n3"} {
		found, err := findContainer(ctx, name)
		if err != nil {
			c.close()
			return nil, err
		}
		// A client that retried would hide errors, and could double a write by itself.
		client := redis.NewClient(&redis.Options{
			Addr: found.addr, Password: password(), Protocol: 2, DisableIdentity: true,
			MaxRetries: -1, DialerRetries: 1, ReadTimeout: timeout,
		})
		c = append(c, &node{found, name, client})
	}
	return c, nil
}

func (c cluster) close() {
	for _, n := range c {
		_ = n.client.Close()
	}
}

func (c cluster) String() string {
	names := make([]string, len(c))
	for i, n := range c {
		names[i] = n.name
	}
	return strings.Join(names, ", ")
}

func (c cluster) without(n *node) cluster {
	return slices.DeleteFunc(slices.Clone(c), func(other *node) bool { return other == n })
}

// await polls until check passes, and otherwise returns its last error.
func await(ctx context.Context, what string, check func() error) error {
	giveUp := time.Now().Add(timeout)
	for {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(giveUp) {
			return fmt.Errorf("waited %v for %s: %w", timeout, what, err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}

// info returns INFO raft, which a node answers by itself.
func (n *node) info(ctx context.Context) (map[string]string, error) {
	sections, err := n.client.InfoMap(ctx, "raft").Result()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.name, err)
	}
	if sections["Raft"]["raft_node_id"] != n.name {
		return nil, fmt.Errorf("the server on %s is not %s", n.addr, n.name)
	}
	return sections["Raft"], nil
}

// now returns cluster time in Unix milliseconds. The host's clock may differ from it.
func (n *node) now(ctx context.Context) (int64, error) {
	t, err := n.client.Time(ctx).Result()
	if err != nil {
		return 0, fmt.Errorf("TIME on %s: %w", n.name, err)
	}
	return t.UnixMilli(), nil
}

// awaitLeader waits until all of c are ready, and agree that one of them leads.
func (c cluster) awaitLeader(ctx context.Context) (agreed leadership, err error) {
	err = await(ctx, "a leader among "+c.String(), func() error {
		for i, n := range c {
			seen, err := c.leadershipSeenBy(ctx, n)
			if err != nil {
				return err
			}
			if i > 0 && seen != agreed {
				return fmt.Errorf("%s says that %v, but %s that %v", c[0].name, agreed, n.name, seen)
			}
			agreed = seen
		}
		return nil
	})
	return agreed, err
}

func (c cluster) leadershipSeenBy(ctx context.Context, n *node) (leadership, error) {
	info, err := n.info(ctx)
	if err != nil {
		return leadership{}, err
	}
	if info["raft_ready"] != "1" {
		return leadership{}, fmt.Errorf("%s is not ready: %s", n.name, info["raft_waiting"])
	}
	for _, leader := range c {
		if leader.name == info["raft_leader_id"] {
			return leadership{leader, info["raft_term"]}, nil
		}
	}
	return leadership{}, fmt.Errorf("%s follows %s", n.name, info["raft_leader_id"])
}

// checkSentinel checks that each node sends Sentinel clients to an address at which the host
// reaches the leader.
func (c cluster) checkSentinel(ctx context.Context, leader *node) error {
	var addr string
	for _, n := range c {
		master, err := n.client.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "tenure").StringSlice()
		if err != nil {
			return fmt.Errorf("asking %s for the master: %w", n.name, err)
		}
		addr = net.JoinHostPort(master[0], master[1])
		found := node{container{addr: addr}, leader.name, redis.NewClient(&redis.Options{Addr: addr, Password: password()})}
		_, err = found.info(ctx)
		_ = found.client.Close()
		if err != nil {
			return fmt.Errorf("%s names %s as the master: %w", n.name, addr, err)
		}
	}
	report("sentinel", "%v send clients to %s, which is %s", c, addr, leader.name)
	return nil
}

// heal undoes every fault, in the order of c, and waits until all nodes are ready.
func (c cluster) heal(ctx context.Context) (leadership, error) {
	for _, n := range c {
		if err := n.restore(ctx); err != nil {
			return leadership{}, err
		}
	}
	return c.awaitLeader(ctx)
}

// compareDigests checks each node's own copy of the data. Reads cannot do that, because a
// follower that is behind lets the leader answer.
func (c cluster) compareDigests(ctx context.Context) error {
	err := c[0].client.Do(ctx, "DEBUG", "DIGEST").Err()
	if redis.HasErrorPrefix(err, "DEBUG command not allowed") {
		report("digests", "not compared: the cluster runs without TENURE_ENABLE_DEBUG_COMMAND")
		return nil
	}
	digests := make([]string, len(c))
	err = await(ctx, "equal digests", func() (err error) {
		for i, n := range c {
			digests[i], err = n.client.Do(ctx, "DEBUG", "DIGEST").Text()
			if err != nil {
				return fmt.Errorf("%s: %w", n.name, err)
			}
		}
		if slices.Min(digests) != slices.Max(digests) {
			return fmt.Errorf("%v hold %v", c, digests)
		}
		return nil
	})
	if err == nil {
		report("digests", "%v hold the same data: %s", c, digests[0])
	}
	return err
}
