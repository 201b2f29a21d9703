package clustertest

import (
	"flag"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more can run at once than there are cores.
	// The command line is parsed later, and overrides this.
	parallel := 2 * runtime.GOMAXPROCS(0)
	if !harness.Race() {
		parallel++ // for TestLinearizable, which runs through much of the suite
	}
	if err := flag.Set("test.parallel", fmt.Sprint(min(parallel, 8))); err != nil {
		panic(err)
	}
	harness.Main(m)
}

const (
	// steadyLeader is for tests in which a busy machine must not cause an election.
	steadyLeader = "--election-timeout=1s"
	// quickElection is for a cluster of one, which has no other node to lose an election to.
	quickElection = "--election-timeout=50ms"
	// quickErrors is for tests that wait for CLUSTERDOWN or UNCERTAIN.
	quickErrors = "--request-timeout=2s"

	// shortTTL leaves a busy machine the time for a few steps before the deadline.
	shortTTL = 3 * time.Second
)

// large is a value that a SmallOnly link holds back.
var large = strings.Repeat("x", 16<<10)

// start runs a parallel test on three nodes that talk directly.
func start(t *testing.T, flags ...string) *harness.Cluster {
	t.Helper()
	t.Parallel()
	return harness.Start(t, harness.Options{Flags: flags})
}

// startProxied runs a parallel test on three nodes whose network can fail.
func startProxied(t *testing.T, flags ...string) *harness.Cluster {
	t.Helper()
	t.Parallel()
	return harness.Start(t, harness.Options{Flags: flags, Proxied: true})
}

func expectOn(nodes []*harness.Node, line, want string) {
	for _, n := range nodes {
		n.Expect(line, want)
	}
}

func expectCode(t *testing.T, v reply.Value, code reply.Code) {
	t.Helper()
	if v.Code() != code {
		t.Fatalf("got %.200s, want %s", resptest.Format(v), code)
	}
}

// send writes a pipeline, and leaves its replies to receive.
func send(t *testing.T, conn *resptest.Conn, lines ...string) {
	t.Helper()
	if err := conn.Send(resptest.Split(lines...)...); err != nil {
		t.Fatal(err)
	}
}

func receive(t *testing.T, conn *resptest.Conn) reply.Value {
	t.Helper()
	v, err := conn.Receive()
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func expectReply(t *testing.T, conn *resptest.Conn, want string) {
	t.Helper()
	if got := resptest.Format(receive(t, conn)); got != want {
		t.Fatalf("got %.200s, want %s", got, want)
	}
}

// waitReply waits until a command answers as wanted.
func waitReply(c *harness.Cluster, n *harness.Node, line, want string) {
	c.WaitFor(fmt.Sprintf("%s> %s to answer %s", n, line, want), func() error {
		if got := resptest.Format(n.Do(line)); got != want {
			return fmt.Errorf("it answers %s", got)
		}
		return nil
	})
}

// waitPast waits until a node's cluster time has passed a deadline.
func waitPast(n *harness.Node, deadline int64) {
	n.WaitInfo("to pass a deadline", func(i harness.Info) bool { return i.Int("raft_time_ms") > deadline })
}

// waitCommit waits until a node has committed an entry after index.
func waitCommit(n *harness.Node, index int64) {
	n.WaitInfo("to commit an entry", func(i harness.Info) bool { return i.Int("raft_commit_index") > index })
}

// waitEmpty waits until delete entries have removed everything, from every node.
func waitEmpty(c *harness.Cluster) {
	c.WaitFor("all to be deleted", func() error {
		if digest := c.WaitEqualDigests(); strings.Trim(digest, "0") != "" {
			return fmt.Errorf("the digest is %s", digest)
		}
		return nil
	})
}

// throughout repeats a check for a while. It is for what must not happen, where
// there is no condition to wait for.
func throughout(period time.Duration, check func()) {
	for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		check()
	}
	check()
}

// changeLeader has the leader hand over.
func changeLeader(c *harness.Cluster) {
	old := c.Leader()
	c.WaitFor(old.Name+" to hand over", func() error {
		answer := old.Do("DEBUG STEP-DOWN")
		if c.Leader() == old {
			return fmt.Errorf("it answers %s", resptest.Format(answer))
		}
		return nil
	})
}

// elect makes a node the leader.
func elect(c *harness.Cluster, n *harness.Node) {
	c.WaitFor(n.Name+" to lead", func() error {
		if answer := n.Do("MEMBER LEAD " + n.Name); c.Leader() != n {
			return fmt.Errorf("%s leads, and the answer is %s", c.Leader(), resptest.Format(answer))
		}
		return nil
	})
}
