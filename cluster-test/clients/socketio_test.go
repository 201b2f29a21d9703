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
	})
}
