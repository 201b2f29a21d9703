package clustertest

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func startCompare(t *testing.T, from, to string) toolRun {
	t.Helper()
	return startTool(t, "compare", "--from", from, "--addr", to, "--recheck=0s")
}

func libraryNamed(name, returns string) []string {
	return []string{"FUNCTION", "LOAD", "REPLACE", fmt.Sprintf("#!lua name=%s\nredis.register_function('%[1]s_f', function() return %s end)", name, returns)}
}

// plantedDifferences are each made by creating KEY on the source, importing it, and changing it on the target.
var plantedDifferences = func() []struct{ create, change, says string } {
	const (
		far    = "4000000000000"
		stream = "XADD KEY 1-1 a b; XADD KEY 2-1 a b; XADD KEY 3-1 a b; XGROUP CREATE KEY g 0; XGROUP CREATECONSUMER KEY g other; XREADGROUP GROUP g c COUNT 2 STREAMS KEY >"
	)
	large := func(start string, formats ...string) string {
		return strings.Join(numbered(start, severalPages, formats...), " ")
	}
	return []struct{ create, change, says string }{
		{"SET KEY v", "DEL KEY", "only the source has it (string)"},
		{"PING", "ZADD KEY 1 m", "only the target has it (sorted set)"},
		{"SADD KEY a", "DEL KEY; RPUSH KEY a", "its type differs: set on the source, list on the target"},
		{"SET KEY secret1", "SET KEY secret2", "its value differs (bytes: 7 on the source, 7 on the target)"},
		{"SETRANGE KEY 3000000 a", "SETRANGE KEY 2500000 b", "its value differs"},
		{"PFADD KEY a b", "PFADD KEY c", "its value differs"},
		{"SET KEY v", "PEXPIREAT KEY " + far, "its deadline differs: none on the source, 2096-10-02T07:06:40.000Z on the target"},
		{"RPUSH KEY v; PEXPIREAT KEY " + far, "PEXPIREAT KEY 4000000000001", "its deadline differs"},
		{"RPUSH KEY a b", "LMOVE KEY KEY LEFT RIGHT", "its elements differ (2 on the source, 2 on the target)"},
		{"RPUSH KEY ab c", "LSET KEY 0 a; LSET KEY 1 bc", "its elements differ"},
		{large("RPUSH KEY", "%d"), "LSET KEY 8000 x", "its elements differ"},
		{"HSET KEY a 1 b 2", "HDEL KEY b", `only the source has its field "b"`},
		{"HSET KEY a 1", "HSET KEY b 2", `only the target has its field "b"`},
		{"HSET KEY a secret1 b secret2", "HSET KEY a secret2 b secret1", `the value of its field "a" differs`},
		{"HSETEX KEY PXAT " + far + " FIELDS 1 a 1", "HPEXPIREAT KEY 4000000000001 FIELDS 1 a", `the deadline of its field "a" differs`},
		{large("HSET KEY", "f%d", "%d"), "HSET KEY f77 x", `the value of its field "f77" differs`},
		{"SADD KEY a b", "SREM KEY b", `only the source has its member "b"`},
		{large("SADD KEY", "%d"), "SADD KEY extra", `only the target has its member "extra"`},
		{"SADD KEY a", "SPEXPIREAT KEY " + far + " MEMBERS 1 a", `the deadline of its member "a" differs`},
		{"ZADD KEY 0.3 a", "ZADD KEY 0.30000000000000004 a", `the score of its member "a" differs: 0.3 on the source, 0.30000000000000004 on the target`},
		{"ZADD KEY 1 a", "ZPEXPIREAT KEY " + far + " MEMBERS 1 a", `the deadline of its member "a" differs`},
		{large("ZADD KEY", "%d", "m%d"), "ZREM KEY m5", `only the source has its member "m5"`},
		{"XADD KEY 1-1 a b", "DEL KEY; XADD KEY 1-1 a c", "its entries differ"},
		{stream, "XTRIM KEY MAXLEN 2", "its entries differ (3 on the source, 2 on the target)"},
		{stream, "XSETID KEY 9-9", "its last ID differs"},
		{stream, "XSETID KEY 3-1 ENTRIESADDED 9 MAXDELETEDID 0-0", "its entries-added or max-deleted-entry-id differs"},
		{stream, "XCFGSET KEY IDMP-MAXSIZE 5", "its XCFGSET settings differ"},
		{stream, "XGROUP CREATE KEY more 0", "its groups, or their last delivered IDs, differ (1 on the source, 2 on the target)"},
		{stream, "XGROUP SETID KEY g 1-1 ENTRIESREAD 2", "its groups, or their last delivered IDs, differ"},
		{stream, "XGROUP SETID KEY g 2-1 ENTRIESREAD 1", "the entries-read of its groups differ"},
		{stream, "XGROUP DELCONSUMER KEY g other", "its consumers differ"},
		{stream, "XACK KEY g 1-1", "its pending entries"},
		{stream, "XCLAIM KEY g other 0 1-1 JUSTID", "its pending entries"},
		{stream, "XCLAIM KEY g c 0 1-1 RETRYCOUNT 5", "the delivery counts of its pending entries differ"},
	}
}()

func TestMigrationCompareFindsEveryKindOfDifference(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source, target := openSession(t, from), openSession(t, to.Addr)
	run := func(s session, i int, lines string) {
		s.do("SELECT", fmt.Sprint(i%3))
		s.lines(strings.Split(strings.ReplaceAll(lines, "KEY", fmt.Sprint("key", i)), "; ")...)
	}
	for i, planted := range plantedDifferences {
		run(source, i, planted.create)
	}
	source.all(libraryNamed("changed", "1"), libraryNamed("dropped", "1"))
	startImport(t, from, to.Addr).expect(0)
	keys := len(plantedDifferences)
	startCompare(t, from, to.Addr).expect(0, fmt.Sprintf("%d keys compared: %[1]d equal, 0 different, 0 kept changing", keys-1))

	says := []string{
		"library changed: its code differs", "library dropped: only the source has it", "library added: only the target has it",
		`db 9, key "\x00 alone": only the target has it`, fmt.Sprintf("%d keys compared: 0 equal, %[1]d different, 0 kept changing", keys+1),
	}
	for i, planted := range plantedDifferences {
		run(target, i, planted.change)
		says = append(says, fmt.Sprintf(`differs: db %d, key "key%d": %s`, i%3, i, planted.says))
	}
	target.all(libraryNamed("changed", "2"), libraryNamed("added", "1"), []string{"FUNCTION", "DELETE", "dropped"},
		[]string{"SELECT", "9"}, []string{"SET", "\x00 alone", "v"})
	if output := startCompare(t, from, to.Addr).expect(1, says...); strings.Contains(output, "secret") {
		t.Errorf("the comparison shows a value:\n%s", output)
	}
}

func TestMigrationCompareAcceptsWhatOnlyLooksDifferent(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source, target := openSession(t, from), openSession(t, to.Addr)
	source.lines("PFADD visitors a b c", "ZADD scores 0.1 a 1e21 b -0 c inf d", "SET changing 1")
	startImport(t, from, to.Addr).expect(0)
	source.lines("SETRANGE visitors 8 abcdefgh", "SET changing 2", "SET expiring v EX 1000", "HSETEX fields EX 1000 FIELDS 2 a 1 b 2")
	target.lines("LEASE ACQUIRE lock owner 1000000", "ONCE request 1000000 DEL nothing", "EXPIRY POLICY SET cart: FEED carts", "XGROUP CREATE carts g 0 MKSTREAM")

	stop := holdUp(t, from, "TYPE", 15) // which is in a later look
	run := startCompare(t, stop.addr, to.Addr)
	stop.meanwhile(func() {
		target.lines("SET changing 2")
		source.lines("PEXPIREAT expiring 1", "HPEXPIREAT fields 1 FIELDS 2 a b")
	})
	run.expect(0, "as expected: leases and ONCE records: 2", "as expected: expiry feeds: 1", "0 different, 0 kept changing")
}

func TestMigrationCompareLooksAtAllOfAKeyThatArrivesLate(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	openSession(t, from).lines("HSET late a 1")
	stop := holdUp(t, to.Addr, "TYPE", 2)
	run := startCompare(t, from, stop.addr)
	stop.meanwhile(func() { to.Expect("HSET late a 2", "1") })
	run.expect(1, `key "late": its elements differ`)
}

func TestMigrationCompareTellsABusyKeyFromOneThatDiffers(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source, target := openSession(t, from), openSession(t, to.Addr)
	source.lines("HSET mixed hits 1 name a", "SET counter 1", "SET stuck 1")
	target.lines("HSET mixed hits 0 name b", "SET counter 0", "SET stuck 0")
	// Each side changes whenever it is about to be read. One has odd numbers, and the other even ones.
	writeBeforeReads := func(s session, addr string, lines ...string) string {
		var mu sync.Mutex
		return relay(t, listenAnywhere(t), addr, func(args []string) []string {
			if args[0] == "MULTI" {
				mu.Lock()
				defer mu.Unlock()
				s.lines(lines...)
			}
			return args
		})
	}
	busySource := writeBeforeReads(source, from, "INCRBY counter 2", "HINCRBY mixed hits 2", "INCR stuck")
	busyTarget := writeBeforeReads(target, to.Addr, "INCRBY counter 2", "HINCRBY mixed hits 2")
	startCompare(t, busySource, busyTarget).expect(1,
		`kept changing: db 0, key "counter"`, `differs: db 0, key "stuck"`, `differs: db 0, key "mixed": the value of its field "name"`,
		"3 keys compared: 0 equal, 2 different, 1 kept changing", "neither side is keeping up")
}

func TestMigrationCompareBoundsItsOutput(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	openSession(t, from).all(numbered("MSET", 1100, "k%d", "%d"), numbered("SADD set", 50, "%d"))
	to.Expect("SADD set 0", "1")
	output := startCompare(t, from, to.Addr).expect(1, "... and 105 more lines", "1101 of the keys differ")
	if lines := strings.Count(output, "differs: "); lines != 1000 {
		t.Errorf("got %d lines", lines)
	}
}

func TestMigrationCompareRenewsNothingAndAdmitsWhatItCannotRead(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source := openSession(t, from)
	source.lines("SET app:a v", "SET hidden v", "ACL SETUSER reader on >pw ~app:* +@read +info +time +select +multi +exec")
	startImport(t, from, to.Addr).expect(0)
	startCompare(t, "redis://reader:pw@"+from, to.Addr).expect(1,
		`not checked: db 0, key "hidden": the source's user may not read it`, "could not check 1 of the keys", "could not check the libraries")

	openSession(t, to.Addr).lines("EXPIRY POLICY SET app: IDLE 1000000", "TOUCH app:a", "ACL SETUSER reader on >pw ~* +@all -client")
	deadline := to.Int("PEXPIRETIME app:a")
	to.Skew(time.Minute)
	waitPast(to, time.Now().Add(50*time.Second).UnixMilli())
	startCompare(t, from, "redis://reader:pw@"+to.Addr).expect(1, "the target's db 0 has an IDLE policy", "+client|no-touch")
	startCompare(t, from, to.Addr).expect(1, `key "app:a": its deadline differs`)
	to.Expect("PEXPIRETIME app:a", fmt.Sprint(deadline))
}

func TestMigrationCompareAllowsAToleranceOnlyForRedis6(t *testing.T) {
	t.Parallel()
	from, to := harness.StartServer(t, harness.OldRedis), loneNode(t)
	source, target := openSession(t, from), openSession(t, to.Addr)
	source.lines("SET near v PXAT 4000000000000", "SET far v PXAT 4000000000000", "HSET h a 1 b 2", "SADD s a b", "ZADD z 0.1 a 2 b",
		"XADD x 1-1 a b", "XADD x 2-1 a b", "XGROUP CREATE x g 0", "XREADGROUP GROUP g c STREAMS x >", "XDEL x 1-1")
	startImport(t, from, to.Addr).expect(0)
	target.lines("PEXPIREAT near 4000000000900", "XSETID x 2-1 ENTRIESADDED 2 MAXDELETEDID 1-1")
	startCompare(t, from, to.Addr).expect(0, "those within 1s of each other count as equal", "6 equal")
	target.lines("PEXPIREAT far 4000000001100", "HDEL h b", "SADD s c", "ZADD z 3 b")
	startCompare(t, from, to.Addr).expect(1, `"far": its deadline differs`, `has its field "b"`, `has its member "c"`, `score of its member "b"`, "2 equal, 4 different")
}

func TestMigrationCompareWaitsForTheFollowerAndPassesUnderLiveWrites(t *testing.T) {
	s := newFollowScene(t, harness.Redis, 1, "--repl-backlog-size", "256mb")
	n := s.Nodes[0]
	s.redis.lines("SET quiet v", "XADD jobs * a b", "XGROUP CREATE jobs g 0", "XREADGROUP GROUP g c STREAMS jobs >")
	run := s.follow(n).await("caught up")
	s.redis.lines("XREADGROUP GROUP g c STREAMS jobs 0") // which Redis does not replicate
	stop := s.count()
	s.awaitCount()
	startCompare(t, s.from, n.Addr).expect(0, "5 keys compared", "0 different", `as on any replica of Redis: db 0, key "jobs": the delivery counts`)
	stop()

	t.Log("the follower is down until the comparison has asked several times how far it is")
	run.signal(syscall.SIGKILL)
	run.wait()
	s.redis.lines("SET quiet changed")
	asking := holdUp(t, n.Addr, "IMPORT STATUS", 30)
	comparison := startCompare(t, s.from, asking.addr)
	asking.meanwhile(func() { run = s.follow(n).await("caught up") })
	comparison.expect(0, "5 equal")
	s.end("--abort").expect(0)
	run.wait()
	startCompare(t, s.from, n.Addr).expect(0, "5 equal")
}

func TestMigrationCompareKnowsWhatARedisReplicaLacks(t *testing.T) {
	t.Parallel()
	skipWithout(t, harness.Redis)
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}})
	n := c.Nodes[0]
	openSession(t, n.Addr).lines("LEASE ACQUIRE lock owner 1000000", "ONCE request 1000000 INCR counter",
		"SADD set a b", "SEXPIRE set 1000 MEMBERS 1 a", "HSETEX hash EX 1000 FIELDS 1 f v")
	replica := startRedisReplica(t, c, harness.Redis, "--replica-read-only", "no")
	replica.follow(n)
	replica.catchUp(n)
	startCompare(t, replica.addr, n.Addr).expect(0, "leases and ONCE records: 2", "which were compared without those: 1", "4 equal")
	replica.lines("SREM set a", "HPERSIST hash FIELDS 1 f")
	startCompare(t, replica.addr, n.Addr).expect(1, `only the target has its member "a"`, `the deadline of its field "f" differs`)

	// A replica is sent the feeds, so it must have them.
	openSession(t, n.Addr).lines("EXPIRY POLICY SET cart: FEED carts", "XGROUP CREATE carts g 0 MKSTREAM")
	replica.catchUp(n)
	replica.lines("DEL carts")
	startCompare(t, replica.addr, n.Addr).expect(1, `key "carts": only the target has it`)
}
