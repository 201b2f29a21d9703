package clustertest

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func startInterceptingSyncs(t *testing.T) *harness.Cluster {
	t.Helper()
	t.Parallel()
	return harness.Start(t, harness.Options{InterceptSyncs: true})
}

func TestSlowDisksElectALeaderAndHandOver(t *testing.T) {
	c := startInterceptingSyncs(t)
	for _, n := range c.Nodes {
		n.Syncs.Delay(120 * time.Millisecond)
	}
	c.Leader().Kill() // before any node has had a slow write to learn from
	leader := c.Leader()
	leader.Expect("SET k v", "OK")
	other := c.Live()[0]
	if other == leader {
		other = c.Live()[1]
	}
	expectPhrases(t, succeed(t, "leader", "transfer", other.Name, "--addr", leader.Addr), other.Name+" leads")
}

func TestALeaderWithASlowDiskHandsOver(t *testing.T) {
	c := startInterceptingSyncs(t)
	slow, client := c.Leader(), c.Followers()[0]
	slow.Syncs.Delay(250 * time.Millisecond)
	c.WaitFor("another node to lead", func() error {
		client.Expect("SET k v", "OK")
		if client.Info()["raft_leader_id"] == slow.Name {
			return fmt.Errorf("%s still does", slow)
		}
		return nil
	})
	slow.WaitLog("disk is slow")
}

func TestEveryDirectoryThatANodeMakesIsSynced(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Options{Nodes: 1})
	n := c.Nodes[0]
	harness.SkipUnlessInjectable(t, n.InterceptSyncs())
	top, err := filepath.EvalSymlinks(c.Dir)
	if err != nil {
		t.Fatal(err)
	}
	n.Dir = filepath.Join(top, "a", "b", "c")
	n.Start()
	for dir := n.Dir; dir != filepath.Dir(top); dir = filepath.Dir(dir) {
		if !n.Syncs.Synced(dir) {
			t.Errorf("%s has not been synced", dir)
		}
	}
}
