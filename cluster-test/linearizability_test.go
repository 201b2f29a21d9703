package clustertest

import (
	"errors"
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/cluster-test/internal/history"
)

var soak = flag.Duration("soak", 0, "how long TestLinearizable runs; by default, until it has injected every kind of fault")

// maxExtraRounds bounds the wait for the workloads' minimum counts, which usually takes no extra round.
const maxExtraRounds = 20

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
	for extra := 0; len(tr.feats.Missing()) > 0; extra++ {
		if extra == maxExtraRounds {
			t.Fatalf("these occurred too seldom: %q", tr.feats.Missing())
		}
		tr.round(func() []history.Note { return provokeResends(tr, nemesis) })
	}
	t.Logf("every node has the digest %s", c.WaitEqualDigests())
}

// provokeResends brings about what random faults most often miss: a ONCE that gets CLUSTERDOWN. Then it
// breaks the connections of the same node.
func provokeResends(tr *trial, nemesis *nemesis) []history.Note {
	c, began := tr.cluster, time.Now()
	victim, before := c.Followers()[0], tr.scores.count("ONCE", history.Refused)
	c.Isolate(harness.Reset, victim)
	c.WaitFor("a ONCE to be refused", func() error {
		if tr.scores.count("ONCE", history.Refused) == before {
			return errors.New("none was")
		}
		return nil
	})
	victim.Kill()
	nemesis.heal()
	return []history.Note{{Text: "isolate and kill " + victim.Name, Start: began, End: time.Now()}}
}
