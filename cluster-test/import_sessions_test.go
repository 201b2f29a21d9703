package clustertest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// idleKeys stores a key of each type under an IDLE policy, and lets enough time pass that any use of one
// would renew it. It returns a function that reads their deadlines.
func idleKeys(t *testing.T, n *harness.Node) (deadlines func(*harness.Node) map[string]int64) {
	t.Helper()
	const idle = 120_000
	s := openSession(t, n.Addr)
	s.lines("EXPIRY POLICY SET sess: IDLE 120000 LIFETIME 86400000", "SET sess:string v", "HSETEX sess:hash EX 1000 FIELDS 1 f v",
		"SADD sess:set m", "ZADD sess:zset 1 m", "XADD sess:stream 1-1 f v", "XGROUP CREATE sess:stream g 0")
	s.all(numbered("RPUSH sess:list", severalPages, "%d"))
	waitPast(n, n.Int("PEXPIRETIME sess:list")-idle+idle/100)
	return func(n *harness.Node) map[string]int64 {
		all := map[string]int64{}
		for _, kind := range []string{"string", "hash", "set", "zset", "stream", "list"} {
			all[kind] = n.Int("PEXPIRETIME sess:" + kind)
		}
		return all
	}
}

func TestImportAndTheOtherToolsRenewNothing(t *testing.T) {
	t.Parallel()
	from, to := loneNode(t), loneNode(t)
	deadlines := idleKeys(t, from)
	want := deadlines(from)
	expectDeadlines := func(n *harness.Node, what string) {
		t.Helper()
		if diff := cmp.Diff(want, deadlines(n)); diff != "" {
			t.Fatalf("the deadlines %s (-want +got):\n%s", what, diff)
		}
	}

	expectPhrases(t, succeed(t, "ttls", "--addr", from.Addr), "of 6:")
	expectDeadlines(from, "after ttls")
	succeed(t, "backup", filepath.Join(t.TempDir(), "backup"), "--addr", from.Addr)
	expectDeadlines(from, "after a backup")
	if output := startImport(t, from.Addr, to.Addr).expect(0, "6 copied"); strings.Contains(output, "IDLE") {
		t.Errorf("the import said:\n%s", output)
	}
	expectDeadlines(from, "after an import")
	expectDeadlines(to, "of the copies")

	t.Log("the source's user may not send CLIENT NO-TOUCH")
	const reader = "ACL SETUSER reader on >pw ~* +@read +info +time +select +multi +exec +function|list"
	from.Expect(reader, "OK")
	from.Pipeline("SELECT 1", "EXPIRY POLICY SET capped: LIFETIME 86400000", "SET capped:k v")
	asReader := "redis://reader:pw@" + from.Addr
	output := startImport(t, asReader, to.Addr).expect(0, "warning: the source's db 0 has an IDLE policy", "+client|no-touch", "7 copied")
	if strings.Contains(output, "db 1") {
		t.Errorf("the import warned of a database without IDLE:\n%s", output)
	}
	for kind, renewed := range deadlines(from) {
		if renewed <= want[kind] {
			t.Errorf("the %s was not renewed, so this test could not have seen a renewal", kind)
		}
	}
	from.Expect(reader+" -expiry", "OK")
	startImport(t, asReader, to.Addr).expect(0, "warning: the source's db 0 may have an IDLE policy", "7 copied")
}

func TestImportRenewsNoKeyOfTheTargetThatItLeaves(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t, "--max-string-size=1000")
	deadlines := idleKeys(t, to)
	want, over := deadlines(to), strings.Repeat("x", 1001)
	openSession(t, from).lines("SET sess:string "+over, "RPUSH sess:list "+over, "HSET sess:hash f "+over, "SET sess:new v")
	startImport(t, from, to.Addr).expect(1, "1 copied", "3 not copied")
	if diff := cmp.Diff(want, deadlines(to)); diff != "" {
		t.Errorf("the deadlines (-want +got):\n%s", diff)
	}
}

func TestImportFromASourceWithoutNoTouch(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	openSession(t, from).lines("SET k v")
	old := relay(t, listenAnywhere(t), from, func(args []string) []string {
		if args[0] == "CLIENT" && args[1] == "NO-TOUCH" {
			args[1] = "UNKNOWN"
		}
		return args
	})
	if output := startImport(t, old, to.Addr).expect(0, "1 copied"); strings.Contains(output, "IDLE") {
		t.Errorf("the import said:\n%s", output)
	}
	to.Expect("GET k", "v")
}

func TestImportUnderTheTargetsIdleAndLifetime(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	openSession(t, from).all(numbered("RPUSH large", severalPages, "%d"), []string{"SET", "small", "v"})
	target := openSession(t, to.Addr)
	for _, option := range []string{"IDLE", "LIFETIME"} {
		target.lines("FLUSHALL", "EXPIRY POLICY DEL tenure-import:")
		target.do("EXPIRY", "POLICY", "SET", "", option, "9000000")
		startImport(t, from, to.Addr).expect(1, "would apply MAX, IDLE, LIFETIME or FEED", "EXPIRY POLICY SET tenure-import:")
		to.Expect("DBSIZE", "0")

		target.lines("EXPIRY POLICY SET tenure-import:")
		startImport(t, from, to.Addr).expect(0, "warning: the target's db 0 has DEFAULT, MAX, IDLE or LIFETIME policies", "2 copied")
		for _, key := range []string{"small", "large"} {
			if got := to.Int("TTL " + key); got > 9000 || got < 8900 {
				t.Errorf("under %s, %s has a TTL of %d, want nearly 9000", option, key, got)
			}
		}
	}
}
