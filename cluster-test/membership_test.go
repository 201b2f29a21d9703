package clustertest

import (
	"os"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func expectField(t *testing.T, n *harness.Node, field, want string) {
	t.Helper()
	if got := n.Info()[field]; got != want {
		t.Fatalf("%s reports %s:%s, want %q", n, field, got, want)
	}
}

func TestErasedFounderRejoinsAndVotesOnlyWhenCaughtUp(t *testing.T) {
	c := startProxied(t)
	founder := c.Nodes[0]
	founder.Expect("SET padding "+large, "OK")
	f := writeFacts(t, c)
	before := founder.Info()
	founder.Kill()
	founder.Erase()

	// The data cannot reach it, though all else can.
	for _, n := range c.Others(founder) {
		c.CutOneWay(harness.SmallOnly, n, founder)
	}
	founder.Start()
	waitField(c.Others(founder), "raft_voters", "2")
	throughout(time.Second, func() {
		expectField(t, founder, "raft_voter", "0")
		expectField(t, c.Nodes[1], "raft_voters", "2")
	})

	c.Heal()
	c.WaitHealthy()
	expectField(t, founder, "raft_cluster_id", before["raft_cluster_id"])
	if founder.Info()["raft_incarnation"] == before["raft_incarnation"] {
		t.Error("an erased node kept its incarnation")
	}
	f.verify(t, c)
}

func TestErasedNodeCannotElectOneThatMissedAWrite(t *testing.T) {
	c := start(t, quickErrors)
	holder, erased, behind := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	behind.Kill()
	c.Leader().Expect("SET k v", "OK")
	c.KillAll()
	erased.Erase()

	erased.Start()
	behind.Start()
	expectCode(t, behind.Do("GET k"), "CLUSTERDOWN")

	holder.Start()
	c.WaitHealthy()
	facts{"GET k": "v"}.verify(t, c)
}

func TestTwoErasedNodesWaitAndNameRecover(t *testing.T) {
	c := start(t, quickErrors)
	f := writeFacts(t, c)
	c.WaitEqualDigests()
	c.KillAll()
	survivor := c.Nodes[2]
	erased := c.Others(survivor)
	for _, n := range erased {
		n.Erase()
		n.Start()
	}
	survivor.Start()

	for _, n := range c.Nodes {
		n.WaitLog("tenure recover")
	}
	expectCode(t, erased[0].Do("GET key:n1"), "CLUSTERDOWN")
	for _, n := range erased {
		expectField(t, n, "raft_cluster_id", "")
	}

	survivor.Terminate()
	survivor.Recover()
	c.StartAll()
	f.verify(t, c)
}

func TestNodeOfAnotherClusterIsRefused(t *testing.T) {
	c := start(t, quickErrors)
	other := harness.Start(t, harness.Options{})
	other.Leader().Expect("SET k theirs", "OK")
	theirs := other.WaitEqualDigests()
	expectOn(other.Nodes, "SAVE", "OK")
	other.KillAll()

	// As if the wrong volume were mounted: the same name and address, and another's data.
	stranger := c.Nodes[2]
	stranger.Kill()
	stranger.Erase()
	if err := os.Rename(other.Nodes[2].Dir, stranger.Dir); err != nil {
		t.Fatal(err)
	}
	stranger.Start()

	members := c.Others(stranger)
	c.Leader(members...).Expect("SET k ours", "OK")
	for _, n := range c.Nodes {
		n.WaitLog("another cluster")
	}
	expectCode(t, stranger.Do("GET k"), "CLUSTERDOWN")
	stranger.Expect("DEBUG DIGEST", theirs)
	expectOn(members, "GET k", "ours")
}

func TestClusterRestartsAtNewAddresses(t *testing.T) {
	c := start(t)
	f := writeFacts(t, c)
	c.KillAll()
	for _, n := range c.Nodes {
		n.Addr, n.PeerAddr = harness.FreeAddr(t), harness.FreeAddr(t)
	}
	c.StartAll()
	f.verify(t, c)

	// Containers also get each other's old addresses.
	c.KillAll()
	a, b, d := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	a.PeerAddr, b.PeerAddr, d.PeerAddr = b.PeerAddr, d.PeerAddr, a.PeerAddr
	c.StartAll()
	expectOn(c.Nodes, "SET moved v", "OK")

	// One has lost its disk as well.
	c.KillAll()
	d.Erase()
	for _, n := range c.Nodes {
		n.PeerAddr = harness.FreeAddr(t)
	}
	c.StartAll()
	f.verify(t, c)
}
