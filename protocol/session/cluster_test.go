package session

import (
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/raftnode"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type testCluster struct{ *simcluster.Cluster[*Node] }

// simulate runs a test on three nodes, in virtual time. Tune may be nil.
func simulate(t *testing.T, tune func(*raftnode.Config), test func(testCluster)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(newCluster(t, lua.DefaultLimits(), tune)) })
}

func newCluster(t *testing.T, scripts lua.Limits, tune func(*raftnode.Config)) testCluster {
	t.Helper()
	return testCluster{simcluster.New(t, 3, func(m simcluster.Machine) *Node {
		peers, _ := raftnode.ParsePeers(m.Peers)
		cfg := raftnode.Config{
			Name: m.Name, Peers: peers, Listener: m.Listener, Dial: m.Dial, Storage: m.Storage, Logger: m.Logger, Fatal: m.Fatal,
			Limits: command.DefaultLimits(), RequestTimeout: simcluster.Patience, ElectionTimeout: 200 * time.Millisecond, SnapshotBytes: 64 << 20,
		}
		if tune != nil {
			tune(&cfg)
		}
		n, err := Open(cfg, scripts)
		if err != nil {
			t.Fatal(err)
		}
		return n
	})}
}

func (c testCluster) roles() (leader, other *Node) {
	c.T.Helper()
	return c.Roles(func(n *Node) bool { return n.Ready() && n.Status().Role == "leader" })
}

// outrun writes until an isolated node can catch up only by a snapshot. The cluster must take snapshots often.
func (c testCluster) outrun(isolated *Node) {
	c.T.Helper()
	const beyondAnyTrailingLog = 200
	leader, other := c.roles()
	c.Await("the others to compact their logs", func() bool {
		c.expectOK(leader, "SET k new")
		return min(leader.Status().Snapshot.Index, other.Status().Snapshot.Index) > isolated.Progress().Index+beyondAnyTrailingLog
	})
}

func (c testCluster) do(n *Node, line string) reply.Value {
	return doAll(c.T, n, simcluster.Calls(c.T, line)...)[0]
}

func doAll(t *testing.T, n *Node, calls ...command.Call) (replies []reply.Value) {
	t.Helper()
	for s := new(Session); len(replies) < len(calls); {
		replies = append(replies, n.Do(t.Context(), s, 0, calls[len(replies):])...)
	}
	return replies
}

func (c testCluster) expectOK(n *Node, line string) {
	c.T.Helper()
	if got := c.do(n, line); got.Text != "OK" {
		c.T.Fatalf("%s: got %.200q", line, got.Text)
	}
}

func (c testCluster) expectInt(n *Node, line string, want int) {
	c.T.Helper()
	if got := c.do(n, line); got.IsError() || got.Int != int64(want) {
		c.T.Fatalf("%.100s: got %d %s, want %d", line, got.Int, got.Text, want)
	}
}
