package clients

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func testClusterTools(t *testing.T, shards harness.Shards, seed string) {
	t.Helper()
	t.Run("redis-cli", func(t *testing.T) {
		s := server{t, seed}
		// The keys a, b and c are on three different shards.
		expect(t, s.cli("SET a 1\nSET b 2\nSET c 3\nGET a\nGET b\nGET c\n", "-c"), "^1$", "^2$", "^3$", `Redirected to slot \[15495\]`)
		check := func() {
			output := run(t, "", harness.RedisTool(t, "redis-cli"), "--cluster", "check", seed)
			expect(t, output, "3 keys in 3 masters", "All nodes agree about slots", "All 16384 slots covered", `\b2 slaves`)
		}
		waitForOneMap(shards)
		check()
		third := shards.WaitSettled().Shards[2].Slots.String()
		shards.Tool("move", third, "--to", "s1") // which leaves a master without slots
		waitForOneMap(shards)
		check()
		expect(t, s.cli("GET a\nGET b\nGET c\n", "-c"), "^1$", "^2$", "^3$")
		shards.Tool("move", third, "--to", "s3")
		waitForOneMap(shards)
	})
	t.Run("redis-benchmark", func(t *testing.T) {
		host, port, _ := net.SplitHostPort(seed)
		output := run(t, "", harness.RedisTool(t, "redis-benchmark"), "--cluster", "-h", host, "-p", port, "-n", "300", "-c", "6", "-q")
		expect(t, output, benchmarkResults()...)
	})
}

// waitForOneMap waits until the news of the latest move has reached every node.
func waitForOneMap(shards harness.Shards) {
	shards[0].WaitFor("all nodes to list the same slots", func() error {
		var first string
		for i, n := range shards.Nodes() {
			listed := strings.Replace(n.Do("CLUSTER NODES").Text, "myself,", "", 1)
			if i == 0 {
				first = listed
			}
			if listed != first {
				return fmt.Errorf("%s lists\n%sand another\n%s", n, listed, first)
			}
		}
		return nil
	})
}
