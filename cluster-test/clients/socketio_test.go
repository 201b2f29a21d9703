package clients

import (
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// The adapter asks PUBSUB NUMSUB how many app servers will answer, so each must count the
// one on the other node.
func TestTwoAppServers(t *testing.T) {
	skipUnlessBuilt(t)
	check := func(t *testing.T, first, second string) {
		t.Helper()
		expectChecks(t, run(t, "", "node", "node/socket-io.js", first, second))
	}
	t.Run("socket-io", func(t *testing.T) {
		t.Run("redis", func(t *testing.T) {
			addr := harness.StartRedis(t)
			check(t, addr, addr)
		})
		t.Run("tenure", func(t *testing.T) {
			c := harness.Start(t, harness.Options{})
			check(t, c.Leader().Addr, c.Followers()[0].Addr)
		})
		// This is the step between a plain cluster and a second shard, at which both kinds of client must work.
		t.Run("one shard", func(t *testing.T) {
			shards := harness.StartUnjoined(t, 1, harness.Options{})
			shards.Join()
			follower := shards[0].Followers()[0].Addr
			expectChecks(t, run(t, "", "node", "node/socket-io-cluster.js", "plain", "cluster", follower))
			check(t, shards[0].Leader().Addr, follower)
		})
	})
}
