package clustertest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// converse sends commands one by one, each followed by the reply that it must get.
func converse(t *testing.T, conn *resptest.Conn, script ...string) {
	t.Helper()
	for i := 0; i < len(script); i += 2 {
		send(t, conn, script[i])
		if got := resptest.Format(receive(t, conn)); got != script[i+1] {
			t.Fatalf("%.200s: got %.200s, want %s", script[i], got, script[i+1])
		}
	}
}

// runIn sends commands, separated by semicolons, to a database. None may fail.
func runIn(t *testing.T, n *harness.Node, db int, lines string) {
	t.Helper()
	if lines == "" {
		return
	}
	for _, v := range n.Pipeline(strings.Split(fmt.Sprint("SELECT ", db, ";", lines), ";")...) {
		if v.IsError() {
			t.Fatalf("%s> %s: %s", n, lines, v.Text)
		}
	}
}

func TestWatchHoldsAcrossNodesAndAFailover(t *testing.T) {
	c := start(t)
	home, other := c.Followers()[0], c.Followers()[1]
	ttl := fmt.Sprint(shortTTL.Milliseconds())
	// Each case has a database of its own, in which a client of home watches k.
	cases := []struct {
		name, setup, beforeFailover, afterFailover string
		holds                                      bool
	}{
		{name: "untouched", setup: "SET k v", beforeFailover: "GET k; SET j v", afterFailover: "SET k w NX", holds: true},
		{name: "absent through a flush", beforeFailover: "FLUSHDB", holds: true},
		{name: "written before", setup: "SET k v", beforeFailover: "SET k v"},
		{name: "written after", setup: "SET k v", afterFailover: "SET k v"},
		{name: "flushed before", setup: "SET k v", beforeFailover: "FLUSHDB"},
		{name: "flushed after", setup: "SET k v", afterFailover: "FLUSHDB"},
		{name: "created and deleted", beforeFailover: "SET k v; DEL k"},
		{name: "created, and deleted after", beforeFailover: "SET k v", afterFailover: "DEL k"},
		{name: "expired", setup: "SET k v PX " + ttl},
		{name: "lost a field", setup: "HSET k f 1 g 2; HPEXPIRE k " + ttl + " FIELDS 1 f"},
	}
	watchers := make([]*resptest.Conn, len(cases))
	for db, tc := range cases {
		runIn(t, other, db, tc.setup)
		watchers[db] = home.Dial()
		converse(t, watchers[db], fmt.Sprint("SELECT ", db), "OK", "WATCH k", "OK")
		runIn(t, other, db, tc.beforeFailover)
	}
	deadline := c.Leader().Info().Int("raft_time_ms") + shortTTL.Milliseconds()

	c.Leader().Kill()
	leader := c.Leader()
	for db, tc := range cases {
		runIn(t, other, db, tc.afterFailover)
	}
	waitPast(leader, deadline)

	for db, tc := range cases {
		outcome, ran := "nil", "0"
		if tc.holds {
			outcome, ran = "[1]", "1"
		}
		t.Run(tc.name, func(t *testing.T) {
			converse(t, watchers[db], "MULTI", "OK", "INCR ran", "QUEUED", "EXEC", outcome, "EXISTS ran", ran)
		})
	}
}

func TestTransactionsThroughAFollower(t *testing.T) {
	c := startProxied(t, steadyLeader, quickErrors)
	leader, follower := c.Leader(), c.Followers()[0]

	const transactions = 100
	var lines []string
	for range transactions {
		lines = append(lines, "MULTI", "INCR a", "DECR b", "EXEC")
	}
	before := leader.Info().Int("raft_commit_index")
	replies := follower.Pipeline(lines...)
	for i := range transactions {
		if got, want := resptest.Format(replies[4*i+3]), fmt.Sprintf("[%d -%[1]d]", i+1); got != want {
			t.Fatalf("EXEC %d: got %s, want %s", i, got, want)
		}
	}
	if entries := leader.Info().Int("raft_commit_index") - before; entries > transactions/10 {
		t.Errorf("a pipeline of %d transactions took %d entries", transactions, entries)
	}

	// A client that ignores the failure of its WATCH is still safe.
	conn := follower.Dial()
	c.Isolate(harness.Reset, follower)
	send(t, conn, "WATCH a")
	if v := receive(t, conn); v.Code() != "UNCERTAIN" {
		expectCode(t, v, "CLUSTERDOWN")
	}
	c.Heal()
	c.WaitHealthy()
	converse(t, conn, "MULTI", "OK", "INCR a", "QUEUED", "EXEC", "nil", "GET a", fmt.Sprint(transactions))
}
