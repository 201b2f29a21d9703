package clustertest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// waitWaiting waits until a node that is not ready gives a reason with the phrase.
func waitWaiting(n *harness.Node, phrase string) {
	n.WaitInfo(fmt.Sprintf("to say %q", phrase), func(i harness.Info) bool { return strings.Contains(i["raft_waiting"], phrase) })
}

// expectNoCluster gives empty nodes several turns at founding one.
func expectNoCluster(t *testing.T, nodes []*harness.Node) {
	t.Helper()
	throughout(400*time.Millisecond, func() {
		for _, n := range nodes {
			expectField(t, n, "raft_cluster_id", "")
		}
	})
}

// serveHTTP opens the HTTP port from a node's next start, and returns its URL.
func serveHTTP(t *testing.T, n *harness.Node) string {
	t.Helper()
	addr := harness.FreeAddr(t)
	n.Flags = append(n.Flags, "--http-listen", addr)
	return "http://" + addr
}

func expectPage(t *testing.T, url string, status int, phrases ...string) {
	t.Helper()
	got, body := get(t, url)
	if got != status {
		t.Fatalf("%s: got %d, want %d: %.200s", url, got, status, body)
	}
	expectPhrases(t, body, phrases...)
}

// withJoiner starts two founders and a node that joins them, with a lock that is held.
func withJoiner(t *testing.T) (c *harness.Cluster, founders []*harness.Node, joiner *harness.Node) {
	t.Helper()
	t.Parallel()
	c = harness.New(t, harness.Options{Nodes: 2})
	joiner = c.Add("n3", c.Nodes[0])
	c.StartAll()
	joiner.Expect("SET lock first NX", "OK")
	c.WaitEqualDigests()
	return c, c.Others(joiner), joiner
}

func killAndErase(nodes ...*harness.Node) {
	for _, n := range nodes {
		n.Kill()
	}
	for _, n := range nodes {
		n.Erase()
	}
}

func TestErasedFoundersFoundNothingWhileANodeRemembersThem(t *testing.T) {
	c, founders, survivor := withJoiner(t)
	killAndErase(founders...)
	founders[1].Start()
	waitWaiting(founders[1], "n3 remembers it")

	// The founder hears of it from the other, although the survivor has stopped calling.
	survivor.Terminate()
	founders[0].Start()
	expectNoCluster(t, founders)
	waitWaiting(founders[0], "n3 remembers it")

	succeed(t, "recover", "--dir", survivor.Dir, "--yes")
	c.StartAll()
	expectOn(c.Nodes, "SET lock second NX", "nil")
}

func TestFoundersLeaveTimeForANodeThatRemembersThem(t *testing.T) {
	_, founders, survivor := withJoiner(t)
	killAndErase(founders...)
	survivor.Pause()
	for _, n := range founders {
		n.Env = []string{"TENURE_FOUNDING_DELAY=1h"}
		n.Start()
	}
	expectNoCluster(t, founders)
	waitWaiting(founders[0], "--founding-delay")
	survivor.Resume()
	waitWaiting(founders[0], "n3 remembers it")
}

func TestOneNodeWithJoinOnlyKeepsAllFromFounding(t *testing.T) {
	c, founders, survivor := withJoiner(t)
	survivor.Kill()
	killAndErase(founders...)
	founders[1].Env = []string{"TENURE_JOIN_ONLY=true"}
	for _, n := range founders {
		n.Start()
	}
	expectNoCluster(t, founders)
	waitWaiting(founders[0], "n2 has --join-only")

	succeed(t, "recover", "--dir", survivor.Dir, "--yes")
	c.StartAll()
	expectOn(c.Nodes, "GET lock", "first")
}

func TestBothOfTwoClustersSayThatTheyHaveMetTheOther(t *testing.T) {
	c, founders, survivor := withJoiner(t)
	first := survivor.Info()["raft_cluster_id"]
	survivor.Kill()
	killAndErase(founders...)
	urls := map[*harness.Node]string{survivor: serveHTTP(t, survivor), founders[0]: serveHTTP(t, founders[0])}
	for _, n := range founders {
		n.Start()
	}
	second := c.Leader().Info()["raft_cluster_id"]
	expectPage(t, urls[founders[0]]+"/metrics", http.StatusOK, "\ntenure_foreign_nodes 0\n")
	survivor.Start()

	for n, ids := range map[*harness.Node][2]string{survivor: {first, second}, founders[0]: {second, first}} {
		own, other := ids[0], "another cluster ("+ids[1]+")"
		n.WaitLog("level=ERROR", other)
		fail(t, other, "status", "--addr", n.Addr)
		_, metrics := get(t, urls[n]+"/metrics")
		expectPhrases(t, metrics, `tenure_cluster_info{cluster="`+own+`"} 1`, "\ntenure_foreign_nodes ")
		if strings.Contains(metrics, "\ntenure_foreign_nodes 0\n") {
			t.Errorf("the metrics of %s show no foreign node", n)
		}
	}
}

func TestNodesThatEachFoundedAClusterNoticeOnceTheirFlagsAreRight(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Options{Nodes: 2})
	for _, n := range c.Nodes {
		n.Flags = []string{"--peers", n.Name + "=" + n.PeerAddr}
		n.Start()
		c.Leader(n)
		n.Flags = nil
	}
	c.Nodes[1].JoinThrough(c.Nodes[0])
	for _, n := range c.Nodes {
		n.Restart()
	}
	waitField(c.Nodes, "raft_foreign_nodes", "1")
}

func TestAClusterKeepsAMemberThatWasRecoveredByMistake(t *testing.T) {
	c := start(t)
	stray := c.Nodes[2]
	stray.Expect("SET k v", "OK")
	stray.Kill()
	expectPhrases(t, succeed(t, "recover", "--dir", stray.Dir, "--yes"), "n1 seems to be running")
	stray.Start()
	waitField(c.Others(stray), "raft_foreign_nodes", "1")
	throughout(300*time.Millisecond, func() { expectField(t, c.Nodes[0], "raft_voters", "3") })
	killAndErase(stray)
	c.StartAll()
	stray.Expect("GET k", "v")
}
