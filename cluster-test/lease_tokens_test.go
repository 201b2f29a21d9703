package clustertest

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"
)

func TestTokensRiseThroughEverything(t *testing.T) {
	c := start(t)
	var last int64
	keys := 0
	// expectRise takes a new lease through every node.
	expectRise := func(after string) {
		t.Helper()
		for _, n := range c.Live() {
			keys++
			token := acquire(n, fmt.Sprint("lock", keys), "ada")
			if token <= last {
				t.Fatalf("after %s, %s gave the token %d, which is not above %d", after, n, token, last)
			}
			last = token
		}
	}
	backup := filepath.Join(t.TempDir(), "backup")
	old := acquire(c.Leader(), "old", "ada")
	c.Leader().Expect("SET k v", "OK")
	succeed(t, "backup", backup, "--addr", c.Leader().Addr)

	// Once the clock has been ahead, only the counter keeps the tokens from falling.
	for _, n := range c.Nodes {
		n.Skew(time.Minute)
	}
	waitClusterTime(c, time.Minute)
	expectRise("a jump of the clocks")
	for _, n := range c.Nodes {
		n.Skew(0)
	}
	waitField(c.Nodes, "raft_clock", "ahead")
	succeed(t, "clock", "rewind", "--addr", c.Followers()[0].Addr)
	waitClusterTime(c, 0)
	expectRise("a rewind")

	c.Leader().Kill()
	c.Leader().Expect(fmt.Sprint("FENCED old ", old, " SET k w"), "OK")
	expectRise("a failover")
	c.StartAll()

	c.Leader().Expect("FLUSHALL", "OK")
	expectRise("FLUSHALL")

	succeed(t, "restore", "--force", backup, "--addr", c.Followers()[0].Addr)
	expectOn(c.Nodes, "KEYS *", "[k]")
	expectCode(t, c.Leader().Do(fmt.Sprint("FENCED old ", old, " SET k w")), "STALE")
	expectRise("a restore")

	last += 1 << 30
	c.Followers()[0].Expect(fmt.Sprint("LEASE RAISE ", last), fmt.Sprint(last))
	expectRise("LEASE RAISE")

	c.Leader().Expect("FLUSHALL", "OK")
	for _, n := range c.Nodes {
		saveSnapshot(n)
	}
	c.KillAll()
	c.StartAll()
	expectRise("a restart from snapshots")
}
