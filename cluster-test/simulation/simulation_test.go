package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

var (
	soak     = flag.Duration("soak", 0, "run one seed after another for this long, in real time")
	onlySeed = flag.Uint64("seed", 0, "run only this seed or, with -soak, begin with it; by default, begin with a new one")
)

// maxSeeds bounds the wait for every fault and effect, which usually takes two or three seeds.
const maxSeeds = 40

// TestSimulation runs seeds until every fault, effect, outcome and feat has occurred. With -short it
// runs only one, because the race detector makes each ten times slower.
func TestSimulation(t *testing.T) { runSeeds(t, simulate, (*tally).missing) }

// runSeeds simulates one seed after another, as the flags say, or else until nothing is missing from the tally.
func runSeeds(t *testing.T, simulate func(*testing.T, uint64, *tally), missingFrom func(*tally) []string) {
	t.Helper()
	first := *onlySeed
	if first == 0 {
		first = 1 + rand.Uint64N(1e9)
	}
	total, began, cpuBefore := newTally(), time.Now(), cpuTime(t)
	for seed := first; ; seed++ {
		fmt.Printf("seed %d\n", seed) // unlike the test's log, this outlives a node's panic
		if !t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { simulate(t, seed, total) }) {
			return
		}
		if time.Since(began) < *soak {
			continue
		}
		missing := missingFrom(total)
		if *onlySeed != 0 || testing.Short() || len(missing) == 0 {
			break
		}
		if seed-first >= maxSeeds {
			t.Fatalf("these never occurred: %q", missing)
		}
	}
	t.Log(total.summary(time.Since(began), cpuTime(t)-cpuBefore))
}
