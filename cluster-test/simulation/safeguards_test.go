package simulation

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

var removeSafeguards = flag.Bool("safeguards", false, "remove each safeguard from the source in turn, and expect the simulation to fail")

// seedsPerSafeguard is how many seeds the simulation gets to notice a removal.
const seedsPerSafeguard = 30

// A safeguard is a few words of Tenure's source without which a promise would not hold.
type safeguard struct {
	name string
	// In file, which is relative to the module's root, the text edited takes the place of original.
	// It must act like the original unless the boolean REMOVED is true.
	file, original, edited string
	// breaks lists the invariants whose violation counts as catching the removal.
	breaks []invariant
	// test is the one that must catch it, if that is not TestSimulation.
	test string
}

var safeguards = slices.Concat(simulationSafeguards, electionSafeguards, shardSafeguards)

var simulationSafeguards = []safeguard{
	{
		name: "a read is confirmed by a majority", breaks: []invariant{legalHistory},
		file:     "raftnode/internal/readindex/issuer.go",
		original: "if !i.confirmQuorum(",
		edited:   "if !REMOVED && !i.confirmQuorum(",
	},
	{
		name: "a resent batch is filtered out", breaks: []invariant{legalHistory},
		file:     "fsm/apply.go",
		original: "if !id.After(last) {",
		edited:   "if !id.After(last) && (!REMOVED || last.After(id)) {",
	},
	{
		name: "a read of an overdue item waits for the log", breaks: []invariant{legalHistory},
		file:     "raftnode/internal/reader/reader.go",
		original: "At: index.At,",
		edited:   "At: index.At, Stale: REMOVED,",
	},
	{
		name: "a connection is fenced after UNCERTAIN", breaks: []invariant{legalHistory},
		file:     "protocol/session/runner.go",
		original: "s.needsFence = true",
		edited:   "s.needsFence = !REMOVED",
	},
	{
		name: "nothing is applied before the leader has synced it", breaks: []invariant{oneLog, legalHistory},
		file:     "raftnode/internal/apply/applier.go",
		original: "a.RaftLog.Await(log.Index)",
		edited:   "func() error { if REMOVED { return nil }; return a.RaftLog.Await(log.Index) }()",
	},
	{
		name: "nothing is announced before the leader has synced it", breaks: []invariant{oneLog, legalHistory},
		file:     "raftnode/internal/overlap/overlap.go",
		original: "Synced(index uint64) uint64 {",
		edited:   "Synced(index uint64) uint64 { if REMOVED { return index }",
	},
	{
		// No history shows this removal, because two other rules cover for it. Raft votes as if it had the
		// entry already. And a later leader counts this node only for an entry of its own term, whose append
		// waits for the sync. So no commit rests on the unsynced copy, and the invariant checks the rule itself.
		name: "a term does not change while an entry is unsynced", breaks: []invariant{termAfterSync},
		file:     "raftnode/internal/overlap/overlap.go",
		original: "SetUint64(key []byte, n uint64) error {",
		edited:   "SetUint64(key []byte, n uint64) error { if REMOVED { return l.Disk.SetUint64(key, n) }",
	},
	{
		name: "empty founders found nothing while a node remembers them", breaks: []invariant{oneCluster},
		file:     "raftnode/internal/membership/greeter.go",
		original: "len(callers) > 0 {",
		edited:   "len(callers) > 0 && !REMOVED {",
	},
	{
		name: "an erased node does not vote as its old self", breaks: []invariant{oneLog, legalHistory},
		file:     "raftnode/parts.go",
		original: "identity.Incarnation",
		edited:   `map[bool]string{false: identity.Incarnation, true: "same"}[REMOVED]`,
	},
	{
		// No history shows this removal. Raft is safe with a new voter that is behind: the harm is that
		// commits may have to wait for it. So the invariant checks the rule itself.
		name: "an erased node catches up before it votes", breaks: []invariant{votesWhenReady},
		file:     "raftnode/internal/membership/changer.go",
		original: "h.Report.Ready",
		edited:   "(h.Report.Ready || REMOVED)",
	},
	{
		name: "a start replays the journal", breaks: []invariant{keepsSynced},
		file:     "persistence/journal/log.go",
		original: "l.backlog.recover(entries)",
		edited:   "if !REMOVED { l.backlog.recover(entries) }",
	},
	{
		name: "a torn record is dropped", breaks: []invariant{keepsSynced, noFatalError},
		file:     "persistence/journal/record.go",
		original: "if binary.BigEndian.Uint32(blocks[checksumAt:]) != ",
		edited:   "if !REMOVED && binary.BigEndian.Uint32(blocks[checksumAt:]) != ",
	},
	{
		name: "a record of an earlier lap is ignored", breaks: []invariant{keepsSynced, noFatalError},
		file:     "persistence/journal/record.go",
		original: "return entry.Index <= stored",
		edited:   "return entry.Index <= stored && !REMOVED",
	},
	{
		name: "a record is overwritten only once it is stored", breaks: []invariant{keepsSynced, noFatalError},
		file:     "persistence/journal/ring.go",
		original: "return BlockSize + position%r.capacity",
		edited:   "if REMOVED { return BlockSize }; return BlockSize + position%r.capacity",
	},
	{
		name: "a conflict begins a new generation of the journal", breaks: []invariant{keepsSynced, noFatalError}, test: "TestElections",
		file:     "persistence/journal/log.go",
		original: "if l.Started() {",
		edited:   "if l.Started() && !REMOVED {",
	},
	{
		name: "a start finds the vote in the journal", breaks: []invariant{keepsSynced},
		file:     "persistence/journal/log.go",
		original: "return found.vote, nil",
		edited:   "if REMOVED { return Vote{}, nil }; return found.vote, nil",
	},
}

// removedVariable names the safeguard that a binary from buildEdited goes without. Each edited file
// reads it, so that one build serves for all removals.
const removedVariable = "SIMULATION_REMOVED"

var packageClause = regexp.MustCompile(`(?m)^package \w+$`)

// editSources returns the text of each file that has a safeguard, with all its edits, by its absolute path.
func editSources(t *testing.T) map[string]string {
	t.Helper()
	root, err := filepath.Abs(filepath.Join("..", ".."))
	if err != nil {
		t.Fatal(err)
	}
	sources := map[string]string{}
	for _, s := range safeguards {
		path := filepath.Join(root, s.file)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			sources[path] = packageClause.ReplaceAllString(string(source), `$0; import environment "os"`)
		}
		if count := strings.Count(sources[path], s.original); count != 1 {
			t.Errorf("%s has %q %d times, not once. If the safeguard %q has changed, update its edit", s.file, s.original, count, s.name)
		}
		removed := fmt.Sprintf("(environment.Getenv(%q) == %q)", removedVariable, s.name)
		sources[path] = strings.Replace(sources[path], s.original, strings.ReplaceAll(s.edited, "REMOVED", removed), 1)
	}
	return sources
}

func TestEverySafeguardsEditApplies(t *testing.T) {
	for path, source := range editSources(t) {
		if _, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution); err != nil {
			t.Error(err)
		}
	}
}

func TestEveryRemovedSafeguardIsCaught(t *testing.T) {
	if !*removeSafeguards {
		t.Skip("set -safeguards")
	}
	binary := buildEdited(t)
	if failure, _ := runSeed(t, binary, safeguard{test: "TestSimulation|TestElections|TestShards.*"}, 1); failure != "" {
		t.Fatalf("the edited source fails with nothing removed: %s", failure)
	}
	for _, s := range safeguards {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			var cpuTime time.Duration
			for seed := 1; seed <= seedsPerSafeguard; seed++ {
				failure, took := runSeed(t, binary, s, seed)
				cpuTime += took
				if slices.ContainsFunc(s.breaks, func(i invariant) bool { return strings.HasPrefix(failure, i.headline()) }) {
					t.Logf("caught by seed %d, after %v of CPU time: %s", seed, cpuTime.Round(time.Second/10), failure)
					return
				}
				if failure != "" {
					t.Logf("seed %d fails in a way that does not count: %s", seed, failure)
				}
			}
			t.Errorf("%d seeds violated none of %q", seedsPerSafeguard, s.breaks)
		})
	}
}

// buildEdited compiles this package's tests with the edits laid over the source, which stays as it is.
func buildEdited(t *testing.T) (binary string) {
	t.Helper()
	dir := t.TempDir()
	write := func(name string, data []byte) (path string) {
		path = filepath.Join(dir, name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	replace := map[string]string{}
	for path, source := range editSources(t) {
		replace[path] = write(fmt.Sprint(len(replace), ".go"), []byte(source))
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		t.Fatal(err)
	}
	binary = filepath.Join(dir, "simulation.test")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", write("overlay.json", overlay), "-o", binary, ".")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building: %v\n%s", err, out)
	}
	return binary
}

var failureLine = regexp.MustCompile(`(violated|panic): .*`)

// runSeed runs one seed without a safeguard. It returns "" if that passes, and otherwise the line that says why not.
func runSeed(t *testing.T, binary string, removed safeguard, seed int) (failure string, cpuTime time.Duration) {
	t.Helper()
	tests := fmt.Sprintf("-test.run=^(%s)$", cmp.Or(removed.test, "TestSimulation"))
	run := exec.CommandContext(t.Context(), binary, tests, "-test.timeout=3m", "-test.failfast", fmt.Sprint("-seed=", seed))
	run.Env = append(os.Environ(), removedVariable+"="+removed.name, "TMPDIR="+filepath.Dir(binary))
	out, err := run.CombinedOutput()
	if run.ProcessState == nil {
		t.Fatal(err)
	}
	if err != nil {
		failure = cmp.Or(string(failureLine.Find(out)), err.Error())
	}
	return failure, run.ProcessState.UserTime() + run.ProcessState.SystemTime()
}
