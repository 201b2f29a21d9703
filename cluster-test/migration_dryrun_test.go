package clustertest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// expectEstimate checks the memory in a dry run's report against what the import then took.
func expectEstimate(t *testing.T, report string, imported *harness.Node) {
	t.Helper()
	match := regexp.MustCompile(`memory needed: .* \((\d+) bytes\)`).FindStringSubmatch(report)
	if match == nil {
		t.Fatalf("the report has no memory:\n%s", report)
	}
	estimate, _ := strconv.ParseInt(match[1], 10, 64)
	used := harness.ParseInfo(imported.Do("INFO memory").Text).Int("used_memory_dataset")
	if estimate < used*99/100 || estimate > used*101/100 {
		t.Errorf("the estimate was %d bytes, and the import took %d", estimate, used)
	}
}

func TestMigrationDryRunMeasuresWhatTheImportThenTakes(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	fillWithEveryType(t, from)
	report := startImport(t, from, to.Addr, "--dry-run").expect(0, "Nothing was written")
	for _, row := range []string{`7 +zset +2 +12 `, `0 +stream +7 `, `all +246 `} {
		if !regexp.MustCompile(`(?m)^` + row).MatchString(report) {
			t.Errorf("the report has no row %q:\n%s", row, report)
		}
	}
	expectContents(t, to.Addr, nil)
	startImport(t, from, to.Addr).expect(0)
	expectEstimate(t, report, to)
	startCompare(t, from, to.Addr).expect(0, "246 equal")

	file, small := filepath.Join(t.TempDir(), "dump.rdb"), loneNode(t, "--maxmemory=1MiB")
	succeed(t, "export", file, "--addr", to.Addr)
	expectEstimate(t, startImport(t, file, small.Addr, "--dry-run").expect(1, "the target's maxmemory is 1.0 MiB: it would refuse writes"), to)
	expectContents(t, small.Addr, nil)
}

func TestMigrationDryRunHoldsTheDataAgainstTheTargetsLimits(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t, "--max-string-size=1000", "--max-args=5000", "--maxmemory=100000")
	source, target := openSession(t, from), openSession(t, to.Addr)
	source.all(numbered("MSET", 600, "k%d", "%d"))
	startImport(t, from, to.Addr).expect(0)
	startImport(t, from, to.Addr, "--dry-run").expect(0, "the target's maxmemory is 98 KiB") // as the keys replace themselves

	source.all([]string{"FLUSHALL"}, numbered("MSET", 600, "other%d", "%d"))
	startImport(t, from, to.Addr, "--dry-run").expect(1, "problem: the data would count for 124 KiB")

	target.lines("FLUSHALL", "LEASE ACQUIRE other1 owner 1000000")
	over := strings.Repeat("x", 1001)
	source.all([]string{"SET", "long", over}, []string{"SET", over, "v"}, []string{"HSET", "field", "f", over}, numbered("XADD wide 1-1", 2500, "f%d", "%d"))
	startImport(t, from, to.Addr, "--dry-run").expect(1, "5 of the keys would not be copied", `key "other1": the target has a lease`,
		`key "long": it has a string of 1001 bytes`, `key "`+over+`": it has`, `key "field": it has a string`, `key "wide": writing it takes`)
	startImport(t, from, to.Addr).expect(1, "could not copy 5 of the keys")
}

func TestMigrationDryRunNamesWhatOnlyRedisHas(t *testing.T) {
	t.Parallel()
	from, to := realRedis(t, "--databases", "20"), loneNode(t)
	openSession(t, from).lines("ARSET samples 0 v", "ARGET samples 0", "ARGET samples 0", "REPLICAOF NO ONE", "SELECT 17", "SET far v")
	startImport(t, from, to.Addr, "--dry-run").expect(1, "with their keys: array (1)\n", "with their calls: arget (2), arset (1)\n",
		`would not be copied: db 17, key "far": Tenure has only databases 0 to 15`)
}

func TestMigrationDryRunTellsWhetherTheSourceCanBeFollowed(t *testing.T) {
	t.Parallel()
	from, managed, to := realRedis(t), realRedis(t, "--rename-command", "PSYNC", ""), loneNode(t)
	source := openSession(t, from)
	source.lines("SET k v", "ACL SETUSER reader on >pw ~* +@all -psync")
	allowed := startImport(t, from, to.Addr, "--follow", "--dry-run")
	denied := startImport(t, "redis://reader:pw@"+from, to.Addr, "--follow", "--dry-run")
	startImport(t, managed, to.Addr, "--follow", "--dry-run").expect(1, "refuses PSYNC", "--prune")
	allowed.expect(0, "the target is empty", "seems to allow PSYNC", "its replica buffer holds", "its backlog of")
	denied.expect(1, "refuses PSYNC")

	to.Expect("SET own v", "OK")
	pruning := startImport(t, from, to.Addr, "--follow", "--dry-run", "--prune")
	startImport(t, from, to.Addr, "--follow", "--dry-run").expect(1, "the target is not empty")
	pruning.expect(0, "--prune would remove 1 keys")
	info := harness.ParseInfo(source.do("INFO").Text)
	if syncs := fmt.Sprint(info["sync_full"], info["total_forks"]); syncs != "00" {
		t.Errorf("the source's full syncs and forks are %s", syncs)
	}
	to.Expect("KEYS *", "[own]")
}
