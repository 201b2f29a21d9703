package clustertest

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var soak = flag.Duration("soak", 0, "how long TestLinearizable runs; by default, until it has injected every kind of fault")

func TestLinearizable(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Options{Proxied: true, Flags: []string{"--request-timeout=1s", "--snapshot-bytes=32KiB"}})
	seed := chooseSeed(t)
	nemesis := newNemesis(t, c, rand.New(rand.NewPCG(seed, 1)))
	defer func() { t.Logf("faults: %s", tally(nemesis.counts)) }()
	c.StartAll()

	tr := newTrial(t, c, nemesis.all, seed)
	for began := time.Now(); time.Since(began) < *soak || !nemesis.injectedAll(); {
		tr.round(nemesis.injectAndHeal)
	}
	t.Logf("every node has the digest %s", c.WaitEqualDigests())
}
