package clustertest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

func TestDeposedLeaderServesNoStaleRead(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Options{Proxied: true, Flags: []string{quickErrors}})
	// With so long a timeout, it goes on believing that it leads.
	old := c.Nodes[2]
	old.Flags = append(old.Flags, "--election-timeout=30s")
	c.StartAll()
	elect(c, old)
	old.Expect("SET k stale", "OK")

	c.Isolate(harness.Silent, old)
	c.Leader(c.Others(old)...).Expect("SET k fresh", "OK")
	expectCode(t, old.Do("GET k"), "CLUSTERDOWN")
	if !old.Info().Leads() {
		t.Fatal("the old leader knew that it was deposed, so the read proves nothing")
	}

	c.Heal()
	c.WaitHealthy()
	old.Expect("GET k", "fresh")
}

func TestCutOffFollowerServesNoStaleRead(t *testing.T) {
	c := startProxied(t, steadyLeader, quickErrors)
	leader := c.Leader()
	follower := c.Others(leader)[0]
	leader.Expect("SET k stale", "OK")
	c.WaitEqualDigests()

	c.Isolate(harness.Silent, follower)
	leader.Expect("SET k fresh", "OK")
	expectCode(t, follower.Do("GET k"), "CLUSTERDOWN")

	c.Heal()
	c.WaitHealthy()
	follower.Expect("GET k", "fresh")
}

func TestWriteAnsweredClusterDownNeverTakesEffect(t *testing.T) {
	c := startProxied(t, quickErrors)
	old := c.Leader()
	c.Isolate(harness.Silent, old)

	// The first writes reach its log. Later ones wait behind them, or find no leader.
	conns := make([]*resptest.Conn, 16)
	for i := range conns {
		if i == len(conns)/2 {
			old.WaitInfo("to step down", func(i harness.Info) bool { return !i.Leads() })
		}
		conns[i] = old.Dial()
		send(t, conns[i], fmt.Sprintf("SET k%d v", i))
	}
	var refused []string
	for i, conn := range conns {
		if v := receive(t, conn); v.Code() != "UNCERTAIN" {
			expectCode(t, v, "CLUSTERDOWN")
			refused = append(refused, fmt.Sprint("k", i))
		}
	}
	if len(refused) == 0 {
		t.Fatal("every write was UNCERTAIN, even those that found no leader")
	}

	c.Heal()
	c.WaitHealthy()
	old.Expect("SET flush v", "OK") // behind whatever it still had to send
	expectOn(c.Nodes, "EXISTS "+strings.Join(refused, " "), "0")
}

func TestUncertainWriteCannotLandAfterTheNextReply(t *testing.T) {
	c := startProxied(t, steadyLeader, quickErrors)
	origin, leader := c.Nodes[0], c.Nodes[2]
	elect(c, leader)
	c.CutOneWay(harness.SmallOnly, origin, leader)
	conn := origin.Dial()
	send(t, conn, "SET k "+large)
	expectCode(t, receive(t, conn), "UNCERTAIN")

	// The write is still on its way to the first leader while another serves the read.
	changeLeader(c)
	send(t, conn, "EXISTS k")
	expectReply(t, conn, "0")

	elect(c, leader)
	before := leader.Info().Int("raft_commit_index")
	c.Heal()
	waitCommit(leader, before) // it has arrived
	expectOn(c.Nodes, "EXISTS k", "0")
}

func TestBusyLeaderIsPartitionedAndHealed(t *testing.T) {
	c := startProxied(t, "--request-timeout=30s")
	load := startCounters(t, c, 4, c.Nodes...)
	for _, how := range []harness.LinkState{harness.Silent, harness.Reset} {
		old := c.Leader()
		c.Isolate(how, old)
		load.waitProgress(c.Others(old)...)
		c.Heal()
		load.waitProgress(c.Nodes...)
	}
	load.finish()
	c.WaitEqualDigests()
}

func TestMajorityServesAcrossABridge(t *testing.T) {
	c := startProxied(t)
	leader := c.Leader()
	others := c.Others(leader)
	bridge, far := others[0], others[1]
	load := startCounters(t, c, 2, bridge)
	c.Cut(harness.Silent, leader, far)
	far.WaitInfo("to lose the leader", func(i harness.Info) bool { return i["raft_leader_id"] != leader.Name })
	load.waitProgress(bridge)
	c.Heal()
	c.WaitHealthy()
	load.finish()
	c.WaitEqualDigests()
}
