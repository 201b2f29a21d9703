package clustertest

import (
	"slices"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func TestFoundNeedsTheSecretAndAYesAndActsOnce(t *testing.T) {
	t.Parallel()
	const secret = "--cluster-secret=a-secret-of-enough-bytes"
	c := harness.New(t, harness.Options{Nodes: 1, Flags: []string{secret}})
	absent := c.Nodes[0]
	c.Forget(absent)
	first := c.Add("a", absent)
	second := c.Add("b", first)
	first.Start()
	second.Start()
	found := slices.Clip([]string{"found", second.PeerAddr, first.PeerAddr})

	fail(t, "is not there", append(found, "--yes", "--timeout=1s", "--cluster-secret=another-secret-of-enough-bytes")...)
	fail(t, "add --yes", append(found, secret)...)
	fail(t, "not the address of a peer port", "found", "a", secret)
	founded := succeed(t, append(found, secret, "--yes")...)
	c.WaitHealthy()
	cluster := first.Info()["raft_cluster_id"]
	expectPhrases(t, founded, "Founded cluster "+cluster)
	expectPhrases(t, succeed(t, append(found, secret, "--yes")...), "Founded nothing", cluster)
}
