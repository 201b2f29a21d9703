package clustertest

import (
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func TestMigrationPruneMakesAQuietPassAfterALiveOneExact(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source := openSession(t, from)
	source.all(numbered("MSET", 2000, "session:%d", "%d"), libraryNamed("old", "1"), libraryNamed("kept", "1"),
		[]string{"SELECT", "5"}, []string{"SET", "last", "v"}, []string{"SELECT", "0"}, numbered("RPUSH queue", severalPages, "%d"))

	stop := holdUp(t, from, "LRANGE", 2, 4, 6, 8)
	live := startImport(t, stop.addr, to.Addr)
	for range 4 {
		stop.meanwhile(func() { source.lines("LPOP queue") })
	}
	live.expect(1, `key "queue": it changed under each`)
	source.all(numbered("DEL", 1111, "session:%d"), []string{"FUNCTION", "DELETE", "old"}, []string{"SELECT", "5"}, []string{"FLUSHDB"})
	startCompare(t, from, to.Addr).expect(1, "1113 of the keys differ")

	before := contents(t, to.Addr)
	startImport(t, from, to.Addr, "--prune", "--dry-run").expect(0, "--prune would remove 1112 keys and 1 libraries")
	expectContents(t, to.Addr, before)

	startImport(t, from, to.Addr, "--prune").expect(0, "890 copied", "1112 pruned", "libraries of functions: 1 pruned")
	expectContents(t, to.Addr, contents(t, from))
	startCompare(t, from, to.Addr).expect(0, "890 equal")
}

func TestMigrationPruneSparesWhatIsNotItsToRemove(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source, target := openSession(t, from), openSession(t, to.Addr)
	source.lines("ACL SETUSER reader on >pw ~app:* +@all")
	target.lines("LEASE ACQUIRE app:lock owner 1000000", "ONCE app:request 1000000 DEL nothing",
		"EXPIRY POLICY SET app: FEED app:feed", "XGROUP CREATE app:feed g 0 MKSTREAM", "SET app:stale v", "SET app:taken v", "SET hidden v")

	stop := holdUp(t, to.Addr, "PEXPIREAT", 1)
	run := startImport(t, "redis://reader:pw@"+from, stop.addr, "--prune")
	stop.meanwhile(func() { target.lines("DEL app:taken", "LEASE ACQUIRE app:taken owner 1000000") })
	run.expect(1, "1 pruned", "kept 1 of the target's keys unchecked")
	to.Expect("EXISTS app:lock app:request app:feed app:taken hidden", "5")
	to.Expect("DBSIZE", "5")
	to.Expect("XLEN app:feed", "0")
}

func TestMigrationPruneEmptiesADatabaseThatTheSourceLacksButTrustsNoStaleReplica(t *testing.T) {
	t.Parallel()
	from, to := realRedis(t, "--databases", "2"), loneNode(t)
	openSession(t, to.Addr).lines("SELECT 9", "SET k v")
	startImport(t, from, to.Addr, "--prune").expect(0, "1 pruned")

	to.Expect("SET k v", "OK")
	openSession(t, from).lines("REPLICAOF " + strings.Replace(harness.FreeAddr(t), ":", " ", 1))
	startImport(t, from, to.Addr, "--prune").expect(1, "--prune could remove keys that the primary has")
	to.Expect("GET k", "v")
}

func TestMigrationScanRefusesAClusterThatIsFollowing(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	openSession(t, to.Addr).lines("IMPORT BEGIN run old:6379")
	startImport(t, from, to.Addr).expect(1, "the cluster is following old:6379", "--abort")
	startImport(t, from, to.Addr, "--dry-run").expect(1, "the cluster is following old:6379")
	startCompare(t, from, to.Addr).expect(1, "first copy is not finished")
}
