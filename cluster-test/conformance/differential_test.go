package conformance

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	seed     = flag.Uint64("seed", 1, "seed of the differential test's first round; each later one has the next number")
	rounds   = flag.Int("rounds", 0, "rounds of the differential test for each target and protocol; 0 for a short run")
	commands = flag.String("commands", "", "generate only the commands whose names match this regular expression")
)

const (
	// roundLength is the number of calls from one empty server to the next.
	roundLength = 200
	// fullRun is a number of rounds in which every command must have had a valid call.
	fullRun = 40
	// safeDistance is how far away every deadline stays.
	safeDistance = time.Minute
	// mostFailures ends a run.
	mostFailures = 5
)

func TestDifferential(t *testing.T) {
	t.Parallel()
	t.Run("machine", func(t *testing.T) {
		t.Parallel()
		differ(t, startRedis(t), fullRun, func(_ *testing.T, p protocol) target { return newWallClocked(p) })
	})
	t.Run("follower", func(t *testing.T) {
		t.Parallel()
		redis, cluster := startRedis(t), startCluster(t)
		differ(t, redis, 3, cluster.target)
	})
}

func differ(t *testing.T, redis server, length int, connect func(*testing.T, protocol) target) { //nolint:thelper // the body of a test
	redis.setDeleting(t, false)
	if *rounds > 0 {
		length = *rounds
	}
	all := allGenerators()
	deck := all.deck(t)
	served := map[string]bool{}
	for _, p := range []protocol{resp2, resp3} {
		t.Run(fmt.Sprint("RESP", p), func(t *testing.T) {
			for i, failures := 0, 0; i < length && failures < mostFailures; i++ {
				seed := *seed + uint64(i)
				passed := t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					tenure := connect(t, p)
					r := &round{
						generators: all, deck: deck, served: served, protocol: p,
						rng: rand.New(rand.NewPCG(seed, uint64(p))), redis: newSide(redis.target(t, p)),
					}
					_, r.inProcess = tenure.(*machine)
					r.tenure, r.scout = follow(newSide(tenure), p)
					if err := r.run(); err != nil {
						t.Errorf("with -seed %d -rounds 1, after\n%s\n%v", seed, strings.Join(r.scout.history, "\n"), err)
					}
				})
				if !passed {
					failures++
				}
			}
		})
	}
	// A few rounds, as on a cluster, need not reach the rarest commands.
	if length < fullRun || *commands != "" || t.Failed() {
		return
	}
	for _, spec := range dataSpecs() {
		if !served[spec.Name] {
			t.Errorf("no valid call of %s was generated", spec.Name)
		}
	}
}

// deck lists the names of the commands to generate, each as often as its weight.
func (all generators) deck(t *testing.T) (deck []string) {
	t.Helper()
	wanted, err := regexp.Compile(*commands)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		weight := all[name].weight
		if weight == 0 {
			weight = 10
		}
		if wanted.MatchString(name) {
			deck = append(deck, slices.Repeat([]string{name}, weight)...)
		}
	}
	if len(deck) == 0 {
		t.Fatalf("no command matches %q", *commands)
	}
	return deck
}
