package clustertest

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var massKeys = flag.Int("keys", 100_000, "how many keys share a deadline in TestMassExpiry")

func deleteEntries(n *harness.Node) int64 { return n.Info().Int("raft_delete_entries") }

func TestOnlyTheLeaderIssuesDeletes(t *testing.T) {
	c := start(t, steadyLeader)
	leader := c.Leader()
	leader.Expect("DEBUG SET-ACTIVE-EXPIRE 0", "OK")
	leader.Expect("SET k v PX 100", "OK")
	leader.Expect("HSETEX h PX 100 FIELDS 1 f v", "1")
	held := c.WaitEqualDigests()

	waitReply(c, leader, "EXISTS k h", "0")
	throughout(time.Second, func() {
		expectOn(c.Nodes, "EXISTS k h", "0")
		expectOn(c.Nodes, "DEBUG DIGEST", held)
	})

	leader.Expect("DEBUG SET-ACTIVE-EXPIRE 1", "OK")
	waitEmpty(c)
	for _, n := range c.Nodes {
		if count := deleteEntries(n); (count > 0) != (n == leader) {
			t.Errorf("%s issued %d delete entries, and %s leads", n, count, leader)
		}
	}
}

func TestIdleClusterWritesNothingYetKeepsTime(t *testing.T) {
	c := start(t, steadyLeader)
	leader := c.Leader()
	leader.Expect("SET later v EX 3600", "OK")
	index := leader.Info().Int("raft_commit_index")
	time.Sleep(10 * time.Second) // the index never falls, so one look at the end is enough
	if now := leader.Info().Int("raft_commit_index"); now != index {
		t.Fatalf("the log grew from entry %d to entry %d", index, now)
	}

	// State time is now ten seconds old, and must not be what a TTL counts from.
	leader.Expect("SET k v EX 2", "OK")
	expectOn(c.Nodes, "GET k", "v")
}

func TestThawedLeaderDoesNotDeleteARenewedKey(t *testing.T) {
	c := start(t)
	old := c.Leader()
	old.Expect(fmt.Sprint("SET k v PX ", 2*shortTTL.Milliseconds()), "OK")
	deadline := old.Int("PEXPIRETIME k")
	old.Pause()

	successor := c.Leader()
	successor.Expect("EXPIRE k 3600", "1")
	waitPast(successor, deadline)
	old.Resume()

	old.Expect("GET k", "v")
	c.WaitHealthy()
	facts{"GET k": "v"}.verify(t, c)
}

func TestOverdueReadWaitsForARenewalInFlight(t *testing.T) {
	c := startProxied(t, steadyLeader, quickErrors)
	leader := c.Leader()
	leader.Expect(fmt.Sprint("SET k v PX ", shortTTL.Milliseconds()), "OK")
	deadline := leader.Int("PEXPIRETIME k")

	// The renewal is stamped in time but cannot commit, while reads still get their quorum.
	c.CutOneWay(harness.SmallOnly, leader, c.Others(leader)...)
	send(t, leader.Dial(), "SET k "+large+" XX")
	waitPast(leader, deadline)
	leader.Expect("EXISTS other", "0")
	expectCode(t, leader.Do("GET k"), "CLUSTERDOWN")

	c.Heal()
	expectOn(c.Nodes, "STRLEN k", fmt.Sprint(len(large)))
}

func TestMassExpiry(t *testing.T) {
	c := startProxied(t, steadyLeader, "--request-timeout=30s")
	old := c.Leader()
	deadline := time.Now().Add(time.Hour).UnixMilli()
	const batch = 1000
	for first := 0; first < *massKeys; first += batch {
		count := min(batch, *massKeys-first)
		line := fmt.Append(nil, "MSETEX ", count)
		for i := range count {
			line = fmt.Appendf(line, " k%d v", first+i)
		}
		old.Expect(fmt.Sprintf("%s PXAT %d", line, deadline), "1")
	}
	old.Expect("DBSIZE", fmt.Sprint(*massKeys))

	// A slow network spreads the deletes out, so that what follows happens among them.
	for _, n := range c.Nodes {
		c.Delay(n, 25*time.Millisecond)
	}
	for _, n := range c.Nodes {
		n.Skew(time.Hour)
	}
	old.WaitInfo("to begin deleting", func(i harness.Info) bool { return i.Int("raft_delete_entries") > 1 })
	old.Kill()

	leader := c.Leader()
	client := c.Others(old, leader)[0]
	leader.WaitInfo("to go on deleting", func(i harness.Info) bool { return i.Int("raft_delete_entries") > 0 })
	client.Expect("SET served v", "OK")
	client.Expect("GETDEL served", "v")
	client.Expect(fmt.Sprint("GET k", *massKeys-1), "nil")
	servedAt := deleteEntries(leader)

	c.Heal()
	// Polling the digest of so many keys would take longer than deleting them.
	c.WaitFor("the leader to delete the rest", func() error {
		if left := harness.ParseInfo(leader.Do("INFO stats").Text).Int("overdue_keys"); left > 0 {
			return fmt.Errorf("%d keys are left", left)
		}
		return nil
	})
	waitEmpty(c)
	if total := deleteEntries(leader); total <= servedAt {
		t.Errorf("the client was served only after all %d delete entries", total)
	}
}
