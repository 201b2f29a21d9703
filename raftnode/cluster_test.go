package raftnode

import (
	"cmp"
	"context"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/simcluster"
)

// The tests of this package run whole nodes, for the faults that need a hand inside one. The parts have tests of
// their own, cluster-test/simulation has random faults, and cluster-test has real processes.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// noService is a Service without clients or scripts.
type noService struct{}

func (noService) Applied(uint64, events.Notices)              {}
func (noService) SnapshotLoaded(uint64)                       {}
func (noService) Rehearsal(context.Context) command.Rehearsal { return command.Rehearsal{} }
func (noService) KillScript() error                           { return nil }

// start fills in what all tests leave at their defaults.
func start(t *testing.T, cfg Config) *Node {
	t.Helper()
	return startWith(t, cfg, noService{})
}

func startWith(t *testing.T, cfg Config, service Service) *Node {
	t.Helper()
	cfg.Limits, cfg.RequestTimeout = command.DefaultLimits(), simcluster.Patience
	cfg.ElectionTimeout = cmp.Or(cfg.ElectionTimeout, 200*time.Millisecond)
	cfg.SnapshotBytes = cmp.Or(cfg.SnapshotBytes, 64<<20)
	n, err := New(cfg, service)
	if err == nil {
		err = n.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	return n
}

type testCluster struct{ *simcluster.Cluster[*Node] }

// simulate runs a test on three nodes, in virtual time. Tune may be nil.
func simulate(t *testing.T, tune func(*Config), test func(testCluster)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(newCluster(t, 3, tune)) })
}

func newCluster(t *testing.T, size int, tune func(*Config)) testCluster {
	t.Helper()
	return newClusterWith(t, size, tune, noService{})
}

func newClusterWith(t *testing.T, size int, tune func(*Config), service Service) testCluster {
	t.Helper()
	return testCluster{simcluster.New(t, size, func(m simcluster.Machine) *Node {
		peers, _ := ParsePeers(m.Peers)
		cfg := Config{Name: m.Name, Peers: peers, Listener: m.Listener, Dial: m.Dial, Storage: m.Storage, Logger: m.Logger, Fatal: m.Fatal}
		if tune != nil {
			tune(&cfg)
		}
		return startWith(t, cfg, service)
	})}
}

func (c testCluster) roles() (leader, other *Node) {
	c.T.Helper()
	return c.Roles(func(n *Node) bool { return n.leader.IsServing() })
}

// third returns the node that is neither a nor b.
func (c testCluster) third(a, b *Node) *Node { return c.Nodes[0+1+2-c.Index(a)-c.Index(b)] }

// elect moves leadership to n, whatever n thinks of that.
func (c testCluster) elect(n *Node) {
	c.T.Helper()
	c.Await(n.cfg.Name+" to be elected", func() bool {
		for _, other := range c.Nodes {
			if other != n && other.raft.Role() == "leader" {
				_ = other.raft.TransferLeadership(n.greeter.Self)
			}
		}
		return n.raft.Role() == "leader"
	})
}

// send runs one call, and gives a failure as its reply.
func send(ctx context.Context, n *Node, call command.Call) reply.Value {
	req := Request{Pipeline: fsm.Pipeline{Calls: []command.Call{call}}, Deadline: time.Now().Add(n.cfg.RequestTimeout)}
	var written Written
	var err error
	if call.IsLogged() {
		written, err = n.Write(ctx, req)
	} else {
		written.Replies, err = n.Read(ctx, req)
	}
	if err != nil {
		return reply.Err(err)
	}
	return written.Replies[0]
}

func (c testCluster) do(n *Node, line string) reply.Value {
	return send(c.T.Context(), n, simcluster.Calls(c.T, line)[0])
}

// launch sends a command, and does not wait for its reply.
func (c testCluster) launch(n *Node, line string) <-chan reply.Value {
	call, answer := simcluster.Calls(c.T, line)[0], make(chan reply.Value, 1)
	go func() { answer <- send(c.T.Context(), n, call) }()
	return answer
}

func (c testCluster) expect(n *Node, line, want string) {
	c.T.Helper()
	if got := c.do(n, line); got.Text != want {
		c.T.Fatalf("%.100s on %s: got %.200q, want %.200q", line, n.cfg.Name, got.Text, want)
	}
}
