package raftnode

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/internal/simdisk"
	"github.com/tenuredb/tenure/raftnode/recovery"
)

func TestAVoterThatAnswersButStoresNothingIsNotCountedOn(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		c.Await("all to be ready", func() bool { return !slices.ContainsFunc(c.Nodes, func(n *Node) bool { return !n.Ready() }) })
		leader, stuck := c.roles()
		sound := c.third(leader, stuck)
		c.Disks[c.Index(stuck)].HoldNextAppend()
		c.expect(leader, "SET k 1", "OK")

		if err := leader.Remove(c.T.Context(), sound.cfg.Name); err == nil || !strings.Contains(err.Error(), "no majority, as "+stuck.cfg.Name) {
			c.T.Fatalf("removing the other follower: %v", err)
		}
		if err := leader.Remove(c.T.Context(), stuck.cfg.Name); err != nil {
			c.T.Fatal(err)
		}
		c.expect(leader, "SET k 2", "OK")
	})
}

func TestANodeThatOnceStartedOnTheWrongVolumeReturns(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		c.expect(c.Nodes[2], "SET k v", "OK")
		c.AwaitEqualData()
		for _, disk := range []*simdisk.Disk{simdisk.New("n3"), c.Disks[2]} {
			c.Stop(2)
			c.Disks[2] = disk
			c.Start(2)
			c.Await("n3 to vote", func() bool {
				leader, _ := c.roles()
				config := leader.raft.Configuration()
				m, _ := config.Find(c.Nodes[2].greeter.Self.ID)
				return m.Voter && len(config) == 3
			})
		}
		c.expect(c.Nodes[2], "GET k", "v")
	})
}

func TestRecoverRebuildsAClusterFromOneNode(t *testing.T) {
	root := t.TempDir()
	onRealDisk := func(cfg *Config) {
		_ = cfg.Storage.Close()
		cfg.Storage, cfg.Dir = nil, filepath.Join(root, cfg.Name)
	}
	simulate(t, onRealDisk, func(c testCluster) {
		c.expect(c.Nodes[2], "SET k kept", "OK")
		c.AwaitEqualData()
		for i := range c.Nodes {
			c.Stop(i)
		}
		for i := range 2 {
			if err := os.RemoveAll(filepath.Join(root, fmt.Sprintf("n%d", i+1))); err != nil {
				c.T.Fatal(err)
			}
		}
		for i := range c.Nodes {
			c.Start(i)
		}
		for _, n := range c.Nodes {
			c.Await("advice to recover", func() bool { return strings.Contains(n.Status().Waiting, "tenure recover") })
		}

		peers := c.Nodes[2].cfg.Peers
		c.Stop(2)
		if err := recovery.Recover(recovery.Plan{Dir: filepath.Join(root, "n3"), Name: "n3", Peers: peers, Fatal: c.Fatal}); err != nil {
			c.T.Fatal(err)
		}
		c.Start(2)
		for _, n := range c.Nodes {
			c.Await("three voters", func() bool { s := n.Status(); return s.Voters == 3 && len(s.Members) == 3 })
		}
		c.Stop(2)
		c.expect(c.Nodes[0], "GET k", "kept")
	})
}
