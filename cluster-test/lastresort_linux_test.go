package clustertest

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

const (
	// fatalCap is too little for fatalTransaction.
	fatalCap = 256 << 20
	diedNote = "died while it applied"
)

// fatalTransaction fills two strings of 130 MB, and leaves only a small one. It needs longStrings.
//
// A string takes memory only for the chunks of 2 KiB that were written, and each patch touches two.
func fatalTransaction() []string {
	lines := []string{"MULTI", "SET skipped secret-value"}
	for i := range 32_000 {
		lines = append(lines, fmt.Sprintf("SETRANGE big %d xx", i*4096+2047), fmt.Sprintf("SETRANGE more %d xx", i*4096+2047))
	}
	return append(lines, "DEL big more", "EXEC")
}

func longStrings() []string {
	return []string{steadyLeader, "--max-string-size=448MiB", "--max-command-size=448MiB"}
}

func skipUnlessMemoryCanBeCapped(t *testing.T) {
	t.Helper()
	if testing.Short() || harness.Race() {
		t.Skip("takes much memory, under a cap that the race detector would pass")
	}
}

// waitDeaths waits until that many nodes have ended by themselves, and returns those that have.
func waitDeaths(c *harness.Cluster, count int) (dead []*harness.Node) {
	c.WaitFor(fmt.Sprint(count, " nodes to die"), func() error {
		for _, n := range c.Nodes {
			if n.Exited() {
				n.Wait()
				dead = append(dead, n)
			}
		}
		if len(dead) < count {
			return errors.New("too few have")
		}
		return nil
	})
	return dead
}

// namedEntry returns the index of the entry that a node named at its latest start.
func namedEntry(t *testing.T, n *harness.Node) string {
	t.Helper()
	n.WaitLog(diedNote, "term=", "bytes=", `commands="SETRANGE x64000, DEL, EXEC, SET"`)
	if strings.Contains(n.Log(), "secret-value") {
		t.Errorf("%s logs a value", n)
	}
	return regexp.MustCompile(`index=(\d+)`).FindStringSubmatch(n.Log())[1]
}

func TestAnEntryThatEndsEveryNodeIsNamedAndCanBeSkipped(t *testing.T) {
	skipUnlessMemoryCanBeCapped(t)
	t.Parallel()
	c := harness.New(t, harness.Options{Flags: longStrings()})
	for _, n := range c.Nodes {
		n.MemoryCap, n.MayCrash = fatalCap, true
	}
	c.StartAll()
	leader := c.Leader()
	leader.Expect("SET kept v", "OK")
	acknowledged := leader.Info()["raft_applied_index"]
	send(t, leader.Dial(), fatalTransaction()...)
	// Once two are dead, the third may never learn that the entry is committed.
	dead := waitDeaths(c, 2)
	for _, n := range c.Others(dead...) {
		n.Kill()
	}

	// Without a majority it cannot apply the entry, and goes on naming it, even after a clean stop.
	n := dead[0]
	n.Start()
	index := namedEntry(t, n)
	n.Terminate()
	expectPhrases(t, succeed(t, "verify", n.Dir), diedNote+" entry "+index, "Deaths in a row: 1", "applied the log up to entry")

	fail(t, "a member has applied it", "recover", "--dir", n.Dir, "--skip-entry", acknowledged, "--yes")
	fail(t, "ends at entry", "recover", "--dir", n.Dir, "--skip-entry", "999", "--yes")
	fail(t, "1 or more", "recover", "--dir", n.Dir, "--skip-entry", "0", "--yes")
	expectPhrases(t, fail(t, "add --yes", "recover", "--dir", n.Dir, "--skip-entry", index), "What will be skipped: entry "+index, "SETRANGE x64000")
	succeed(t, "recover", "--dir", n.Dir, "--skip-entry", index, "--yes")
	for _, other := range c.Others(n) {
		other.Erase()
	}
	c.StartAll()
	expectOn(c.Nodes, "MGET kept skipped", "[v nil]")
	expectOn(c.Nodes, "SET after v", "OK")
	c.WaitEqualDigests()
	if strings.Contains(n.Log(), diedNote) {
		t.Errorf("%s still names the entry", n)
	}
}

func TestANodeThatAnEntryEndsAloneIsErasedAndRejoins(t *testing.T) {
	skipUnlessMemoryCanBeCapped(t)
	t.Parallel()
	c := harness.New(t, harness.Options{Flags: append(longStrings(), "--request-timeout=30s")})
	leader, roomy, small := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	small.MemoryCap, small.MayCrash = fatalCap, true
	roomy.MemoryCap, roomy.MayCrash = fatalCap, true
	c.StartAll()
	elect(c, leader)
	replies := leader.Pipeline(fatalTransaction()...)
	if exec := replies[len(replies)-1]; exec.IsError() {
		t.Fatal(resptest.Format(exec))
	}
	waitDeaths(c, 2)

	// To a node that can apply the entry, its death is like a kill -9 that fell in an entry.
	roomy.MemoryCap = 0
	roomy.Start()
	index := namedEntry(t, roomy)
	roomy.WaitLog("got past the log entry", "index="+index)
	c.Leader()
	roomy.Terminate()
	fail(t, "a member has applied it", "recover", "--dir", roomy.Dir, "--skip-entry", index)
	roomy.Start()
	if strings.Contains(roomy.Log(), diedNote) {
		t.Errorf("%s raises an alarm after a clean stop", roomy)
	}

	// The other never skips it by itself.
	small.Launch()
	waitDeaths(c, 1)
	expectPhrases(t, succeed(t, "verify", small.Dir), diedNote+" entry "+index, "Deaths in a row: 2")
	c.Leader().Expect("SAVE", "OK")
	small.Erase()
	c.StartAll()
	small.Expect("GET skipped", "secret-value")
	c.WaitEqualDigests()
}
