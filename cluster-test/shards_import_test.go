package clustertest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func TestImportCompareAndExportCoverAllShards(t *testing.T) {
	if testing.Short() {
		t.Skip("copies much")
	}
	t.Parallel()
	shards, from := loneShards(t, 3), importSource(t)
	to, last := shards[1].Nodes[0].Addr, shards[2].Nodes[0]
	fillWithEveryType(t, from)
	source := openSession(t, from)
	source.do(libraryNamed("lib", "1")...)

	for _, flags := range [][]string{nil, {"--follow"}, {"--follow", "--dry-run"}} {
		startImport(t, from, to, flags...).expect(1, "the source has keys in database 7, and the target is sharded")
	}
	source.lines("SELECT 7", "FLUSHDB", "SELECT 15", "FLUSHDB", "SELECT 0")
	startImport(t, from, to, "--follow", "--dry-run").expect(0, "the target is sharded, and the source is not")
	expectDigestOfAll(t, digestOfAll(t), shards.Nodes()...)

	setOnOwners(t, shards, numbered("", 20, "stray:%d"))
	openSession(t, last.Addr).do(libraryNamed("stray", "2")...)
	startImport(t, from, to, "--dry-run", "--prune").expect(0, "shard s1 has no maxmemory", "shard s3 has no maxmemory", "would remove 20 keys and 1 libraries")
	startImport(t, from, to, "--prune").expect(0, "functions: 1 pruned", "226 copied", "20 pruned")
	startCompare(t, from, to).expect(0, "226 keys compared: 226 equal")
	expectPhrases(t, succeed(t, "ttls", "--addr", to), "of 226:")

	file := filepath.Join(t.TempDir(), "dump.rdb")
	expectPhrases(t, succeed(t, "export", file, "--addr", to), "226 keys and 1 library")
	if os.Getenv("TENURE_TEST_REDIS") != "" {
		loaded := loadExport(t, shards[0], harness.Redis, file)
		if got, want := loaded.do("DBSIZE").Int, int64(226); got != want || loaded.do("FCALL", "lib_f", "0").Int != 1 {
			t.Errorf("Redis has loaded %d keys, want %d and the library", got, want)
		}
	}
	for _, n := range shards.Nodes() {
		openSession(t, n.Addr).lines("FLUSHALL", "FUNCTION FLUSH")
	}
	startImport(t, file, to).expect(0, "functions: 1 copied", "226 copied")
	last.Expect("FUNCTION DELETE lib", "OK")
	shards.Owner("small:1").Nodes[0].Expect("SET small:1 other", "OK")
	startCompare(t, from, to).expect(1, "library lib: on shard s3, only the source has it", `key "small:1"`, "225 equal, 1 different")

	// The shards are a source too. A tool notices if slots move under it, even there and back.
	lone := loneNode(t)
	startImport(t, to, lone.Addr).expect(0, "226 copied")
	startImport(t, last.Addr, to).expect(1, "the same Tenure cluster")
	point := holdUp(t, to, "SCAN", 1)
	run := startTool(t, "ttls", "--addr", point.addr, patientTool)
	point.meanwhile(func() {
		shards.Tool("move", "0", "--to", "s3")
		shards.Tool("move", "0", "--to", "s1")
	})
	run.expect(1, "slots have moved")
	point = holdUp(t, from, "SCAN", 1)
	run = startImport(t, point.addr, to, patientTool)
	point.meanwhile(func() { shards.Tool("move", "0-4999", "--to", "s3") })
	if output := run.expect(1, "shard s1", "slots have moved", "safe to run it again"); strings.Contains(output, "226 copied") {
		t.Errorf("the import said:\n%s", output)
	}
}
