package clustertest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// killLeaderAndExpectCause kills the leader under load, and checks why the next one stood.
func killLeaderAndExpectCause(t *testing.T, c *harness.Cluster, cause string) {
	t.Helper()
	failLeaderUnderLoad(t, c, func(c *harness.Cluster, leader *harness.Node) (mend func()) {
		term := leader.Info().Int("raft_term")
		mend = killed(c, leader)
		next := c.Leader()
		next.WaitLog("starting an election", fmt.Sprintf("cause=%s term=%d", cause, term+1))
		return mend
	})
}

func TestFiveVotersWithTLSReplaceAKilledLeaderWithoutATimeout(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 5, Flags: []string{steadyLeader, "--cluster-secret", clusterSecret}})
	killLeaderAndExpectCause(t, c, "refused")
}

func TestRollingUpgradeKeepsElectionsWorking(t *testing.T) {
	if !*runUpgrade {
		t.Skip("needs -upgrade, as it compiles an old release")
	}
	c := harness.New(t, harness.Options{Flags: []string{steadyLeader}})
	old, upgraded := c.Nodes[0], c.Nodes[1]
	old.Binary = harness.BinaryAt(t, oldRevision)
	c.StartAll()

	elect(c, old)
	killLeaderAndExpectCause(t, c, "refused")

	// The old node reports nothing, so there is no majority of reports, and Raft's timers decide.
	elect(c, upgraded)
	failLeaderUnderLoad(t, c, killed)
	if log := c.Nodes[2].Log(); strings.Contains(log, "was="+upgraded.Name+" last_heard") {
		t.Errorf("a node stood on its own suspicion alone:\n%s", log)
	}
	c.WaitEqualDigests()
}
