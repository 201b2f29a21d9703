package clustertest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// A leaderFailure takes a leader away from its followers, until mend is called.
type leaderFailure func(c *harness.Cluster, leader *harness.Node) (mend func())

func killed(c *harness.Cluster, leader *harness.Node) (mend func()) {
	leader.Kill()
	return c.StartAll
}

func frozen(_ *harness.Cluster, leader *harness.Node) (mend func()) {
	leader.Pause()
	return leader.Resume
}

func cutOff(c *harness.Cluster, leader *harness.Node) (mend func()) {
	c.Isolate(harness.Silent, leader)
	return c.Heal
}

// failLeaderUnderLoad returns the longest pause that a client of the other nodes saw.
func failLeaderUnderLoad(t *testing.T, c *harness.Cluster, fail leaderFailure) time.Duration {
	t.Helper()
	leader := c.Leader()
	load := startCounters(t, c, 4, c.Others(leader)...)
	mend := fail(c, leader)
	load.waitProgress(c.Others(leader)...)
	load.stop()
	mend()
	c.WaitHealthy()
	return load.finish()
}

func TestClientsOfOtherNodesDoNotNoticeAKilledLeader(t *testing.T) {
	c := start(t)
	for range 3 {
		failLeaderUnderLoad(t, c, killed)
	}
	c.WaitEqualDigests()
}

func TestConnectionsThroughOneFollowerGetTheirOwnReplies(t *testing.T) {
	c := start(t)
	leader := c.Leader()
	follower := c.Others(leader)[0]
	load := startCounters(t, c, 64, follower)
	leader.Kill()
	load.waitProgress(follower)
	load.finish()
}

func TestResentBatchIsAppliedOnce(t *testing.T) {
	c := startProxied(t, steadyLeader, "--request-timeout=30s")
	leader := c.Leader()
	follower := c.Others(leader)[0]
	follower.Expect("SET n 0", "OK")
	c.WaitEqualDigests()

	// The follower learns the outcome neither from the leader's reply nor from its own log.
	c.CutOneWay(harness.NoReplies, follower, leader)
	c.CutOneWay(harness.SmallOnly, leader, follower)
	leader.Expect("SET padding "+large, "OK")
	before := leader.Info().Int("raft_commit_index")
	conn := follower.Dial()
	send(t, conn, "INCR n")
	waitReply(c, leader, "GET n", "1")

	c.CutOneWay(harness.Reset, follower, leader)
	c.CutOneWay(harness.Open, follower, leader)
	waitCommit(leader, before+1) // the batch is in the log twice
	c.Heal()

	expectReply(t, conn, "1")
	expectOn(c.Nodes, "GET n", "1")
	c.WaitEqualDigests()
}

func TestSIGTERMHandsOverAndAnswersWhatIsPending(t *testing.T) {
	c := startProxied(t, steadyLeader)
	leader := c.Leader()
	others := c.Others(leader)
	c.Delay(leader, 20*time.Millisecond) // so that every client has a write pending
	load := startCounters(t, c, 4, c.Nodes...)

	leader.Terminate()
	if !slices.ContainsFunc(others, func(n *harness.Node) bool { return n.Info().Leads() }) {
		t.Error("the leader exited without a successor")
	}
	load.waitProgress(others...)
	load.finish()
	c.StartAll()
	c.WaitEqualDigests()
}

func TestReadRightAfterAnElectionOrARestart(t *testing.T) {
	c := start(t)
	for i := range 2 {
		leader := c.Leader()
		value := fmt.Sprint("before-election-", i)
		leader.Expect("SET k "+value, "OK")
		leader.Kill()
		expectOn(c.Live(), "GET k", value)
		leader.Start()
		leader.Expect("GET k", value)

		// A restarted node begins from its snapshot, which holds the older value.
		expectOn(c.Nodes, "SAVE", "OK")
		value = fmt.Sprint("before-restart-", i)
		leader.Expect("SET k "+value, "OK")
		c.KillAll()
		first := c.Nodes[i]
		first.Start()
		conn := first.Dial()
		send(t, conn, "GET k")
		for _, n := range c.Others(first) {
			n.Launch()
		}
		expectReply(t, conn, value)
		c.WaitHealthy()
	}
}
