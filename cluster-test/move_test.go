package clustertest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// waitAddresses waits until a node expects each of the members at its present address.
func waitAddresses(n *harness.Node, members []*harness.Node) {
	for _, m := range members {
		n.WaitInfo("to have the address of "+m.Name, func(i harness.Info) bool {
			return strings.Contains(fmt.Sprint(i), fmt.Sprintf("name=%s,addr=%s,", m.Name, m.Advertised()))
		})
	}
}

func TestAFounderThatMovesRejoinsAndAgainWhenItMovesBack(t *testing.T) {
	c := start(t)
	moving, home := c.Nodes[2], c.Nodes[2].PeerAddr
	for _, addr := range []string{harness.FreeAddr(t), home, harness.FreeAddr(t)} {
		moving.Kill()
		moving.Move(addr)
		c.StartAll()
		elect(c, moving)
		expectOn(c.Nodes, "SET address "+addr, "OK")
		waitAddresses(c.Nodes[0], c.Nodes)
	}

	// The others' flags are still wrong, and an erased node does not know that it has moved.
	c.KillAll()
	moving.Erase()
	c.StartAll()
	moving.Expect("GET address", moving.PeerAddr)
}

func TestAFounderThatMovesHelpsToElectALeader(t *testing.T) {
	c := start(t)
	dead, ahead, moving := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	moving.Kill()
	ahead.Expect("SET k v", "OK")
	dead.Kill()
	ahead.Restart()
	moving.Move(harness.FreeAddr(t))
	moving.Start()
	c.Leader()
	moving.Expect("GET k", "v")
}

func TestOnlyOneCopyOfADirectoryRuns(t *testing.T) {
	c := start(t)
	original := c.Nodes[2]
	second := c.Add(original.Name)
	second.Flags = []string{"--peers", strings.Replace(original.PeersFlag(), original.PeerAddr, second.PeerAddr, 1)}
	copyDirectory := func() {
		original.Terminate()
		second.Erase()
		if err := os.CopyFS(second.Dir, os.DirFS(original.Dir)); err != nil {
			t.Fatal(err)
		}
	}
	expectRefusal := func(n *harness.Node, phrase string) {
		n.Launch()
		if status := n.Wait(); status != 1 {
			t.Fatalf("it exited with status %d", status)
		}
		expectPhrases(t, n.Log(), phrase)
	}
	copyDirectory()
	original.Start()
	expectRefusal(second, "is a copy of that of n3, which is running at "+original.PeerAddr)

	// After a move the old machine comes back, just when the new one is down.
	copyDirectory()
	c.Forget(original)
	c.StartAll()
	for _, n := range c.Nodes {
		waitAddresses(n, c.Nodes)
	}
	second.Kill()
	expectRefusal(original, "is an old copy: n3 has since run at "+second.PeerAddr)
	c.StartAll()
}

func TestNodesThatSwappedAddressesUnawaresAreNamed(t *testing.T) {
	c := start(t)
	n2, n3 := c.Nodes[1], c.Nodes[2]
	c.KillAll()
	n2.Flags, n3.Flags = []string{"--peer-listen", n3.PeerAddr}, []string{"--peer-listen", n2.PeerAddr}
	n2.Start()
	c.Nodes[0].Start()
	waitWaiting(c.Nodes[0], "n2 answers at the address of n3")
}

func TestStatusNamesALeaderThatCannotReachTheNode(t *testing.T) {
	c := startProxied(t, steadyLeader)
	leader, cutOff := c.Leader(), c.Followers()[0]
	cutOff.Kill()
	cutInbound(c, harness.Reset, cutOff)
	cutOff.Start()
	waitWaiting(cutOff, leader.Name+" leads, but its calls do not reach this node")
	expectPhrases(t, fail(t, "is not ready", "status", "--addr", cutOff.Addr), "leader "+leader.Name, "  leader  ")
}

func TestAVoterThatMissedAChangeOfMembersVotesForTheNewOne(t *testing.T) {
	c := start(t)
	n1, n2, n3 := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	n3.Terminate()
	n4 := c.Add("n4", n2)
	n4.Start()
	waitField([]*harness.Node{n1, n2, n4}, "raft_voters", "4")
	succeed(t, "member", "remove", "n1", "--addr", n2.Addr)
	n4.Expect("SET k v", "OK")
	c.KillAll()
	n3.Start()
	n4.Start()
	c.Leader()
	n3.Expect("GET k", "v")
}

func TestANodeThatCannotEnterIsToldHow(t *testing.T) {
	c := start(t)
	n1, n3 := c.Nodes[0], c.Nodes[2]
	added := c.Add("n4")
	added.Flags = []string{"--peers", n1.PeersFlag() + ",n4=" + added.PeerAddr}
	added.Start()
	waitWaiting(added, "start it with --join "+n1.PeerAddr)

	killAndErase(n3)
	n3.Move(harness.FreeAddr(t))
	n3.Start()
	waitWaiting(n3, "run `tenure member remove n3`, and start it with --join")
}

func TestJoiningAtAClientPortOrWithAnotherSecretIsToldApart(t *testing.T) {
	t.Parallel()
	id := newIdentity(t)
	c := harness.New(t, harness.Options{Nodes: 1})
	member := c.Nodes[0]
	member.Flags = []string{"--cluster-secret", clusterSecret, "--tls-cert", id.cert, "--tls-key", id.key}
	member.Launch()
	for cause, flags := range map[string][]string{
		"That is a client port with TLS": {"--join", member.Addr, "--cluster-secret", clusterSecret},
		"and not a client port":          {"--join", member.Addr},
		"another --cluster-secret":       {"--join", member.PeerAddr, "--cluster-secret", "not " + clusterSecret},
	} {
		n := c.Add("n2", member)
		n.Flags = flags
		n.Launch()
		waitWaiting(n, cause)
	}
}
