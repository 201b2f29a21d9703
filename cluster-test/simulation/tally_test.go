package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/cluster-test/internal/promises"
)

// An effect is something that faults are meant to bring about. It proves that they were not in vain.
type effect string

const (
	lostEntry         effect = "unsynced entry lost"
	tornRecord        effect = "journal record torn"
	tornOverRecycled  effect = "journal record torn over a recycled one"
	journalReplayed   effect = "power cut between journal and store"
	journalConflict   effect = "conflict in the journal"
	conflictRestart   effect = "restart before a conflict's entries were all replaced"
	fullDiskExit      effect = "exit on a full disk"
	lowDiskNoticed    effect = "low disk noticed"
	strayClockNoticed effect = "wrong clock noticed"
	handedOver        effect = "hand-over finished"
	snapshotTaken     effect = "snapshot taken on request"
	snapshotInstalled effect = "process caught up by snapshot"
	newTerm           effect = "new term"
	refusalElection   effect = "election after a refused dial"
	silenceElection   effect = "election after silence"
	newVoter          effect = "new voter"
	memberRemoved     effect = "member removed"
)

// allEffects are those that the test waits for. It only counts conflictRestart, which takes several seeds.
var allEffects = []effect{
	lostEntry, fullDiskExit, lowDiskNoticed, strayClockNoticed, handedOver,
	snapshotTaken, snapshotInstalled, newTerm, refusalElection, silenceElection, newVoter, memberRemoved,
	tornRecord, tornOverRecycled, journalReplayed, journalConflict,
}

var allOutcomes = []history.Outcome{history.Done, history.Refused, history.Uncertain, history.Lost}

// A tally counts what has happened in all runs. It is safe for concurrent use.
type tally struct {
	mu          sync.Mutex
	runs        int
	virtualTime time.Duration
	faults      map[string]int
	inFlight    int // faults that began while a write was in flight
	serving     int // those of them before which the cluster was acknowledging writes
	effects     map[effect]int
	outcomes    map[history.Outcome]int
	feats       promises.Counts
	freezes     []time.Duration // of the slots of moves
}

func newTally() *tally {
	return &tally{faults: map[string]int{}, effects: map[effect]int{}, outcomes: map[history.Outcome]int{}, feats: promises.Counts{}}
}

func (t *tally) addRun(took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.runs++
	t.virtualTime += took
}

func (t *tally) addFault(name string, inFlight, serving bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faults[name]++
	if inFlight {
		t.inFlight++
	}
	if inFlight && serving {
		t.serving++
	}
}

func (t *tally) addEffect(e effect) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.effects[e]++
}

func (t *tally) addOutcome(o history.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outcomes[o]++
}

func (t *tally) addFeats(counts promises.Counts) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.feats.Add(counts)
}

func (t *tally) addFreeze(lasted time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.freezes = append(t.freezes, lasted)
}

// missingOf lists those of some faults and effects that have yet to occur.
func (t *tally) missingOf(faults []fault, effects []effect) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var names []string
	for _, f := range faults {
		names = append(names, f.name)
	}
	return slices.Concat(absent(names, t.faults), absent(effects, t.effects))
}

// missing lists the faults, effects, outcomes and feats that have yet to occur.
func (t *tally) missing() []string {
	missing := t.missingOf(clusterFaults(), allEffects)
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Concat(missing, absent(allOutcomes, t.outcomes),
		t.feats.Missing(), absent([]promises.Feat{promises.ResentAfterUncertain}, t.feats))
}

func absent[K ~string](all []K, counts map[K]int) (names []string) {
	for _, name := range all {
		if counts[name] == 0 {
			names = append(names, string(name))
		}
	}
	return names
}

func (t *tally) summary(realTime, cpuTime time.Duration) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	faults := float64(sum(t.faults))
	lines := []string{
		fmt.Sprintf("%d seeds: %v of virtual time in %v of real time and %v of CPU time",
			t.runs, t.virtualTime.Round(time.Second), realTime.Round(time.Second/10), cpuTime.Round(time.Second/10)),
		fmt.Sprintf("%.0f faults a minute of real time, %.0f a minute of CPU time", faults/realTime.Minutes(), faults/cpuTime.Minutes()),
		fmt.Sprintf("%d faults began with a write in flight, %d of them within %v of an acknowledged write", t.inFlight, t.serving, servingWindow),
		"faults: " + listCounts(t.faults),
		"effects: " + listCounts(t.effects),
		"commands: " + listCounts(t.outcomes),
		"feats: " + listCounts(t.feats),
	}
	if count := len(t.freezes); count > 0 {
		slices.Sort(t.freezes)
		lines = append(lines, fmt.Sprintf("freezes: %d (median %v, longest %v)", count, t.freezes[count/2], t.freezes[count-1]))
	}
	return strings.Join(lines, "\n")
}

func sum[K comparable](counts map[K]int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}

// listCounts writes "total (name count, name count)".
func listCounts[K ~string](counts map[K]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(name, " ", counts[name]))
	}
	return fmt.Sprintf("%d (%s)", sum(counts), strings.Join(parts, ", "))
}

// cpuTime returns what this process has used so far.
func cpuTime(t *testing.T) time.Duration {
	t.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
