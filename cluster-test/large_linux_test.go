package clustertest

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// The leader is steady here, as a busy machine can cause an election whatever the size of a
// command. The tests of raftnode and persistence count the copies that would cause one.
func TestTheDefaultLimitsTakeLargeCommandsWithinAMemoryCap(t *testing.T) {
	skipUnlessCostly(t)
	skipUnlessMemoryCanBeCapped(t)
	t.Parallel()
	c := harness.New(t, harness.Options{Flags: []string{steadyLeader, "--request-timeout=30s"}})
	for _, n := range c.Nodes {
		n.MemoryCap = 1 << 30
	}
	c.StartAll()
	leader, followers := c.Leader(), c.Followers()
	expect := func(n *harness.Node, want string, commands ...[]string) {
		t.Helper()
		replies, err := n.Dial().Pipeline(commands...)
		if err != nil {
			t.Fatal(err)
		}
		if got := resptest.Format(replies[len(replies)-1]); !strings.HasPrefix(got, want) {
			t.Fatalf("%s on %s: got %.200s, want %s", commands[0][0], n, got, want)
		}
	}
	followers[1].Kill()

	celeryTask := base64.StdEncoding.EncodeToString(make([]byte, 6_500_000))
	expect(leader, "1", []string{"LPUSH", "celery", celeryTask})

	transaction, value := [][]string{{"MULTI"}}, strings.Repeat("v", 20_000)
	for i := range 1000 {
		transaction = append(transaction, []string{"SET", fmt.Sprint("item:", i), value})
	}
	expect(leader, "[OK OK", append(transaction, []string{"EXEC"})...)

	longest := strings.Repeat("v", 32<<20)
	expect(followers[0], "OK", []string{"MSET", "a", longest, "b", longest[len("MSETab"):]})
	expect(leader, "ERR string exceeds", []string{"APPEND", "a", "v"})

	c.StartAll()
	c.WaitEqualDigests()
	followers[1].Expect("DBSIZE", "1003")
}
