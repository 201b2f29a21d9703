package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/command"
)

func hasJournal(n *harness.Node) bool {
	_, err := os.Stat(filepath.Join(n.Dir, "journal"))
	return err == nil
}

func TestANewClusterHasTheLatestVersionAndAJournalFromItsFirstWrite(t *testing.T) {
	n := loneNode(t)
	n.Expect("SET k v", "OK")
	expectField(t, n, "raft_cluster_version", fmt.Sprint(command.LatestVersion()))
	if !hasJournal(n) {
		t.Error("it has no journal")
	}
}

func TestOneMemberHoldsTheVersionUntilItLetsGo(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Options{Nodes: 2})
	founder, holder := c.Nodes[0], c.Nodes[1]
	holder.Flags = []string{"--hold-version=3"}
	c.StartAll()
	for _, leader := range c.Nodes {
		elect(c, leader)
		leader.Expect("SET k v", "OK")
		throughout(300*time.Millisecond, func() { expectField(t, leader, "raft_cluster_version", "3") })
		if hasJournal(leader) {
			t.Errorf("%s has a journal", leader)
		}
	}
	expectField(t, holder, "raft_hold_version", "3")
	expectPhrases(t, succeed(t, "status", "--addr", founder.Addr), "--hold-version is 3 on n2, so the version rises no higher", "0 on n1, 3 on n2")
	newer, _ := filepath.Abs("testdata/formats/4/backup")
	fail(t, "needs cluster version 4, not 3: written by a newer release of Tenure, or one without --hold-version", "restore", "--force", newer, "--addr", founder.Addr)

	restartWith := func(flags ...string) {
		holder.Terminate()
		holder.Flags = flags
		c.StartAll()
	}
	restartWith()
	waitField(c.Nodes, "raft_cluster_version", fmt.Sprint(command.LatestVersion()))

	// It is too late for the flag, which must not cost the cluster a member.
	restartWith("--hold-version=3")
	holder.WaitLog("the cluster is past --hold-version")
	holder.Expect("GET k", "v")
	expectPhrases(t, succeed(t, "status", "--addr", holder.Addr), "--hold-version is 3 on n2, but the cluster is past that version")
}
