package clustertest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/protocol"
)

func status(t *testing.T, n *harness.Node) (report protocol.ClusterReport) {
	t.Helper()
	if err := json.Unmarshal([]byte(succeed(t, "status", "--json", "--addr", n.Addr)), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

func TestUnderLoadAClusterGrowsShrinksAndIsRestarted(t *testing.T) {
	c := start(t, "--snapshot-bytes=4KiB", "--cluster-secret", clusterSecret)
	n1, n2, n3 := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	n1.Expect("SET session v PXAT 4102444800000", "OK")
	n1.Expect("ACL SETUSER ada on", "OK")

	load := startCounters(t, c, 2, c.Nodes...)
	n4, n5 := c.Add("n4", c.Followers()[0]), c.Add("n5", c.Leader())
	c.StartAll()
	load.waitProgress(c.Nodes...)
	load.finish()
	if members := status(t, n5).Members; len(members) != 5 || members[4].MemberStats == nil {
		t.Fatalf("the status has %+v", members)
	}

	// Those that stay are a founder and both joiners. One who leaves is the leader, and is asked itself.
	load = startCounters(t, c, 2, n3, n4, n5)
	expectPhrases(t, succeed(t, "leader", "transfer", "n1", "--addr", n4.Addr), "n1 leads")
	for _, n := range []*harness.Node{n1, n2} {
		succeed(t, "member", "remove", n.Name, "--addr", n.Addr)
		c.Forget(n)
		n.WaitInfo("to know", func(i harness.Info) bool { return strings.Contains(i["raft_waiting"], "has been removed") })
		load.waitProgress(c.Nodes...)
	}
	c.WaitHealthy()
	n1.Terminate()
	load.finish()

	for _, n := range c.Nodes {
		load = startCounters(t, c, 2, c.Nodes...)
		n.Terminate()
		load.waitProgress(c.Others(n)...)
		load.finish()
		c.StartAll()
	}
	expectOn(c.Nodes, "PEXPIRETIME session", "4102444800000")
	expectOn(c.Nodes, "ACL USERS", "[ada default]")
	c.WaitEqualDigests()
}

func TestAChangeThatWouldLoseTheQuorumIsRefused(t *testing.T) {
	c := start(t, steadyLeader)
	leader, followers := c.Leader(), c.Followers()
	remove := func(name string) []string { return []string{"member", "remove", name, "--addr", leader.Addr} }
	fail(t, `no member called "n9", only n1, n2, n3`, remove("n9")...)

	followers[0].Kill()
	for _, n := range []*harness.Node{leader, followers[1]} {
		fail(t, fmt.Sprintf("no majority, as %s cannot be reached", followers[0]), remove(n.Name)...)
	}
	fail(t, "cannot be reached", "leader", "transfer", followers[0].Name, "--addr", leader.Addr)
	expectPhrases(t, succeed(t, "status", "--addr", leader.Addr), "unreachable", "leader", "follower", "FREE", "WRITE")
	succeed(t, remove(followers[0].Name)...)
	succeed(t, remove(followers[1].Name)...)
	fail(t, "is the only voter", remove(leader.Name)...)
	leader.Expect("SET k v", "OK")

	// It was down when it was removed, so its own log does not say.
	followers[0].Start()
	followers[0].WaitInfo("to know", func(i harness.Info) bool { return strings.Contains(i["raft_waiting"], "has been removed") })
	fail(t, "has been removed", "status", "--addr", followers[0].Addr)
}

func TestAMachineIsReplacedUnderTheSameName(t *testing.T) {
	c := start(t)
	n1, old := c.Nodes[0], c.Nodes[2]
	n1.Expect("SET k v", "OK")
	old.Kill()
	c.Forget(old)
	next := c.Add(old.Name, n1)
	next.Start()
	next.WaitInfo("to be refused", func(i harness.Info) bool { return strings.Contains(i["raft_waiting"], "tenure member remove n3") })
	succeed(t, "member", "remove", "n3", "--addr", n1.Addr)
	c.WaitHealthy() // although the others' --peers have n3 at its old address

	// A joiner comes back like a founder: at another address, or with an erased disk. So does a
	// founder while a joiner leads, whom its flags do not name.
	next.Kill()
	next.PeerAddr = harness.FreeAddr(t)
	c.StartAll()
	n4 := c.Add("n4", n1)
	c.StartAll()
	elect(c, n4)
	for _, n := range []*harness.Node{next, n1} {
		n.Kill()
		n.Erase()
		c.StartAll()
	}
	expectOn(c.Nodes, "GET k", "v")
	expectPhrases(t, succeed(t, "member", "list", "--addr", n1.Addr), next.PeerAddr, n4.Addr)
}

func TestAClusterOfOneTakesNoJoinerUntilItsFlagsNameAnother(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 1})
	n1 := c.Nodes[0]
	n1.Expect("SET k v", "OK")
	n2 := c.Add("n2", n1)
	n2.Start()
	peers := fmt.Sprintf("n1=%s,n2=%s", n1.PeerAddr, n2.PeerAddr)
	n2.WaitInfo("to be refused", func(i harness.Info) bool { return strings.Contains(i["raft_waiting"], "--peers "+peers) })
	n1.Flags = []string{"--peers", peers}
	n1.Restart()
	c.WaitHealthy()
	n2.Expect("GET k", "v")
}

func TestRecoverSaysWhatMayBeLost(t *testing.T) {
	c := start(t)
	survivor := c.Nodes[1]
	survivor.Expect("SET k v", "OK")
	c.WaitEqualDigests()
	c.KillAll()
	expectPhrases(t, fail(t, "add --yes", "recover", "--dir", survivor.Dir), "that of n2", "of n1, n2, n3", "its last write is of 2", "may be lost")
	succeed(t, "recover", "--dir", survivor.Dir, "--yes")
	survivor.Start()
	for _, n := range c.Others(survivor) {
		c.Forget(n)
		succeed(t, "member", "remove", n.Name, "--addr", survivor.Addr)
	}
	c.Add("n4", survivor)
	c.StartAll()
	expectOn(c.Nodes, "GET k", "v")
}
