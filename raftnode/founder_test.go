package raftnode

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/simdisk"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/membership"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// joiners are five nodes that all have --join, with the first three of them in it.
type joiners struct {
	testCluster
	addrs []string
}

func simulateJoiners(t *testing.T, tune func(*Config), test func(joiners)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var addrs []string
		c := newCluster(t, 5, func(cfg *Config) {
			addrs = nil
			for _, p := range cfg.Peers {
				addrs = append(addrs, p.Addr)
			}
			cfg.Addr, cfg.Join, cfg.Peers, cfg.FoundingDelay = cfg.Peers.Addrs()[cfg.Name], addrs[:3], nil, 2*time.Second
			if tune != nil {
				tune(cfg)
			}
		})
		test(joiners{c, addrs})
	})
}

// tool returns the network of a tool on n1's machine.
func (c joiners) tool() *peer.Network {
	return peer.ForTool(peer.Config{Dial: c.Nodes[0].cfg.Dial, Timeout: time.Second})
}

func (c joiners) found(confirmed bool, addrs []string) (membership.Outcome, error) {
	ctx, cancel := context.WithTimeout(c.T.Context(), 10*time.Second)
	defer cancel()
	return (&Founder{Network: c.tool(), Addrs: addrs, Confirmed: confirmed, Waiting: func(string) {}}).Run(ctx)
}

// mustFound founds the cluster, and waits until all five nodes vote in it.
func (c joiners) mustFound(addrs []string) (cluster string) {
	c.T.Helper()
	outcome, err := c.found(true, addrs)
	if err != nil || !outcome.Founded {
		c.T.Fatalf("got %+v, %v; want a new cluster", outcome, err)
	}
	c.awaitWhole(outcome.Cluster)
	return outcome.Cluster
}

func (c joiners) awaitWhole(cluster string) {
	c.T.Helper()
	c.Await("five voters", func() bool {
		return !slices.ContainsFunc(c.Nodes, func(n *Node) bool {
			config := n.raft.Configuration()
			return !n.Status().Ready || n.Status().ClusterID != cluster || len(config) != 5 || len(config.Voters()) != 5
		})
	})
}

// erase stops nodes, and then starts them on empty disks.
func (c joiners) erase(nodes ...int) {
	for _, i := range nodes {
		name := c.Nodes[i].cfg.Name
		c.Stop(i)
		c.Disks[i] = simdisk.New(name)
	}
	for _, i := range nodes {
		c.Start(i)
	}
}

func (c joiners) expectEmpty(nodes ...int) {
	c.T.Helper()
	time.Sleep(5 * time.Second)
	for _, i := range nodes {
		if !c.Nodes[i].store.Empty() {
			c.T.Fatalf("%s is in a cluster", c.Nodes[i].cfg.Name)
		}
	}
}

func (c joiners) expectFailure(addrs []string, want string) {
	c.T.Helper()
	if outcome, err := c.found(true, addrs); err == nil || outcome.Founded || !strings.Contains(err.Error(), want) {
		c.T.Fatalf("got %+v, %v; want an error with %q", outcome, err, want)
	}
}

func TestJoinersFoundAClusterOnlyOnRequest(t *testing.T) {
	simulateJoiners(t, nil, func(c joiners) {
		if _, err := c.found(false, c.addrs); !errors.Is(err, ErrUnconfirmed) {
			c.T.Fatalf("without confirmation: %v", err)
		}
		c.expectEmpty(0, 1, 2, 3, 4)
		for range c.addrs { // whichever address it has just tried
			time.Sleep(members.PollInterval)
			if waiting := c.Nodes[0].Status().Waiting; !strings.Contains(waiting, "n2 is in no cluster yet") {
				c.T.Errorf("an empty node says %q", waiting)
			}
		}

		cluster := c.mustFound(c.addrs[:3]) // the other two join
		c.expect(c.Nodes[4], "SET k v", "OK")
		if outcome, err := c.found(true, c.addrs); err != nil || outcome.Founded || outcome.Cluster != cluster {
			c.T.Fatalf("a second run gives %+v, %v", outcome, err)
		}
		c.erase(0, 1)
		c.awaitWhole(cluster)
		c.AwaitEqualData()

		c.erase(0, 1, 2, 3, 4)
		c.expectEmpty(0, 1, 2, 3, 4)
		if c.mustFound(c.addrs) == cluster {
			c.T.Error("the new cluster has the old one's ID")
		}
	})
}

func TestNoClusterIsFoundedBesideNodesWithData(t *testing.T) {
	simulateJoiners(t, nil, func(c joiners) {
		cluster := c.mustFound(c.addrs[:3])
		c.erase(0, 1, 2)
		c.expectFailure(c.addrs[:3], "remembers it as a member")
		if outcome, err := c.found(true, c.addrs); err != nil || outcome.Founded || outcome.Cluster != cluster {
			c.T.Fatalf("got %+v, %v; want the old cluster", outcome, err)
		}
		c.Stop(3)
		c.Stop(4)
		c.erase(0, 1, 2)
		c.expectFailure(c.addrs, "is not there")
		c.expectEmpty(0, 1, 2)
	})
}

func TestNoClusterIsFoundedFromSomeOfTheNodes(t *testing.T) {
	simulateJoiners(t, nil, func(c joiners) {
		c.expectFailure(c.addrs[:2], "Name every node")
		c.expectEmpty(0, 1, 2)
	})
}

func TestToolsThatRunAtOnceFoundOneCluster(t *testing.T) {
	simulateJoiners(t, nil, func(c joiners) {
		outcomes := make([]membership.Outcome, len(c.addrs))
		var tools sync.WaitGroup
		for i := range outcomes {
			tools.Go(func() {
				var err error
				outcomes[i], err = c.found(true, slices.Concat(c.addrs[i:], c.addrs[:i]))
				if err != nil {
					c.T.Error(err)
				}
			})
		}
		tools.Wait()
		founded := slices.DeleteFunc(outcomes, func(o membership.Outcome) bool { return !o.Founded })
		if len(founded) != 1 {
			c.T.Fatalf("these were founded: %+v", founded)
		}
		c.awaitWhole(founded[0].Cluster)
	})
}

func TestAFoundingRequestDoesNotOutliveADisk(t *testing.T) {
	simulateJoiners(t, nil, func(c joiners) {
		request := peer.Founding{Members: []peer.Endpoint{c.Nodes[0].greeter.Self}, Version: versions.First}
		c.erase(0)
		c.expectEmpty(0)
		err := c.tool().RequestFounding(c.T.Context(), c.addrs[0], request)
		if err == nil || !strings.Contains(err.Error(), "does not name n1") {
			c.T.Errorf("got %v", err)
		}
		c.expectEmpty(0)
	})
}

func TestAFoundingHeedsEachNodesFlags(t *testing.T) {
	tune := func(cfg *Config) {
		switch cfg.Name {
		case "n2":
			cfg.HoldVersion = versions.Leases
		case "n4":
			cfg.JoinOnly = true
		case "n5":
			cfg.Join, cfg.Peers = nil, Peers{{Name: "n5", Addr: cfg.Addr}, {Name: "n1", Addr: cfg.Join[0]}}
		}
	}
	simulateJoiners(t, tune, func(c joiners) {
		c.expectFailure(c.addrs, "n5 has --peers")
		c.expectFailure(c.addrs[:4], "n4 has --join-only")
		c.expectFailure([]string{c.addrs[0], c.addrs[1], c.addrs[0]}, "n1 answers at two")
		c.expectFailure(slices.Concat(c.addrs, c.addrs), "not 10")
		if _, err := c.found(true, c.addrs[:3]); err != nil {
			c.T.Fatal(err)
		}
		c.expect(c.Nodes[0], "SET k v", "OK")
		if version := c.Nodes[0].Status().ClusterVersion; version != versions.Leases {
			c.T.Errorf("the cluster is at version %d", version)
		}
	})
}

func TestNoClusterIsFoundedByNodesThatHaveReachedOne(t *testing.T) {
	simulateJoiners(t, nil, func(c joiners) {
		c.Stop(3)
		c.Stop(4)
		if _, err := c.found(true, c.addrs[:3]); err != nil {
			c.T.Fatal(err)
		}
		c.Stop(1)
		c.Stop(2)
		c.Await("n1 has data, but no leader to admit anyone", func() bool { return c.Nodes[0].Status().Leader == "" })
		c.Start(3)
		c.Start(4)
		c.expectFailure(c.addrs[3:], "has reached cluster")
		c.expectEmpty(3, 4)
	})
}
