package clustertest

import (
	"bufio"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

func loneNode(t *testing.T, flags ...string) *harness.Node {
	t.Helper()
	return harness.Start(t, harness.Options{Nodes: 1, Flags: append(flags, quickElection)}).Nodes[0]
}

// importSource starts the Redis that TENURE_TEST_REDIS names, or else a Tenure.
func importSource(t *testing.T) string {
	t.Helper()
	if os.Getenv("TENURE_TEST_REDIS") == "" {
		return loneNode(t).Addr
	}
	return harness.StartRedis(t)
}

func realRedis(t *testing.T, flags ...string) string {
	t.Helper()
	if os.Getenv("TENURE_TEST_REDIS") == "" {
		t.Skip("set TENURE_TEST_REDIS to the path of redis-server 8.8 to import from Redis")
	}
	return harness.StartRedis(t, flags...)
}

// A toolRun is a running subcommand.
type toolRun struct {
	t       *testing.T
	process *os.Process
	wait    func() (status int, output string)
}

func startImport(t *testing.T, from, to string, args ...string) toolRun {
	t.Helper()
	return startTool(t, append([]string{"import", "--from", from, "--addr", to}, args...)...)
}

func startTool(t *testing.T, args ...string) toolRun {
	t.Helper()
	cmd := tenure(t, args...)
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return toolRun{t, cmd.Process, func() (int, string) {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		return cmd.ProcessState.ExitCode(), output.String()
	}}
}

func (r toolRun) expect(status int, phrases ...string) string {
	r.t.Helper()
	got, output := r.wait()
	if got != status {
		r.t.Fatalf("the tool ended with status %d, want %d:\n%.2000s", got, status, output)
	}
	expectPhrases(r.t, output, phrases...)
	return output
}

func (r toolRun) signal(s syscall.Signal) {
	r.t.Helper()
	if err := r.process.Signal(s); err != nil {
		r.t.Fatal(err)
	}
}

// relay passes each command from the listener's clients through edit, and on to a server.
func relay(t *testing.T, listener net.Listener, server string, edit func([]string) []string) string {
	t.Helper()
	var workers sync.WaitGroup
	t.Cleanup(func() { listener.Close(); workers.Wait() })
	serve := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		defer upstream.Close()
		workers.Go(func() { _, _ = io.Copy(client, upstream); client.Close() })
		for in := bufio.NewReader(client); ; {
			command, _, err := resptest.Read(in)
			if err != nil {
				return
			}
			args := make([]string, len(command.Items))
			for i, arg := range command.Items {
				args[i] = arg.Text
			}
			args[0] = strings.ToUpper(args[0])
			if _, err := upstream.Write(resptest.Encode(edit(args))); err != nil {
				return
			}
		}
	}
	workers.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			workers.Go(func() { serve(client) })
		}
	})
	return listener.Addr().String()
}

func listenAnywhere(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", harness.FreeAddr(t))
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

// A checkpoint is a relay that holds up some uses of one command, for the test to act first.
type checkpoint struct {
	t       *testing.T
	addr    string
	reached chan struct{}
	resume  chan struct{}
}

// holdUp stops those uses of the named command, or command and subcommand, that it is given the numbers of, from 1.
func holdUp(t *testing.T, server, name string, uses ...int) checkpoint {
	t.Helper()
	c := checkpoint{t: t, reached: make(chan struct{}, len(uses)), resume: make(chan struct{}, len(uses))}
	var mu sync.Mutex
	seen := 0
	c.addr = relay(t, listenAnywhere(t), server, func(args []string) []string {
		if args[0] != name && strings.Join(args[:min(2, len(args))], " ") != name {
			return args
		}
		mu.Lock()
		defer mu.Unlock()
		if seen++; len(uses) > 0 && seen == uses[0] {
			uses = uses[1:]
			c.reached <- struct{}{}
			select {
			case <-c.resume:
			case <-t.Context().Done():
			}
		}
		return args
	})
	return c
}

// await waits for the next stop.
func (c checkpoint) await() {
	c.t.Helper()
	select {
	case <-c.reached:
	case <-time.After(harness.Timeout):
		c.t.Fatal("the tool has not reached the checkpoint")
	}
}

// meanwhile waits for the next stop, acts, and lets the tool go on.
func (c checkpoint) meanwhile(act func()) {
	c.t.Helper()
	c.await()
	act()
	c.resume <- struct{}{}
}

func TestImportCopiesEverythingAndCanRunAgain(t *testing.T) {
	if testing.Short() {
		t.Skip("copies much, and the next tests import too")
	}
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	fillWithEveryType(t, from)
	to.Expect("SET large:set old EX 1000", "OK")
	to.Expect("HSETEX hash:lasting EX 1000 FIELDS 2 a old stray old", "1")
	if output := startImport(t, "redis://"+from, to.Addr).expect(0); output != "246 copied, 0 expired or deleted meanwhile, 0 not copied\n" {
		t.Errorf("the import said:\n%s", output)
	}
	expectContents(t, to.Addr, contents(t, from))

	source := openSession(t, from)
	source.lines("HDEL large:hash f1 f5000", "HPERSIST large:hash FIELDS 1 f2", "PERSIST large:list", "PERSIST number",
		"HDEL hash:lasting a", "SREM integers 5", "RENAME set:lasting list:lasting", "SADD set:lasting new",
		"XACK stream:large busy 7-1", "XGROUP DESTROY stream:small rewound", "XSETID stream:emptied 8-8")
	want := contents(t, from)
	source.lines("DEL small:7") // which the target keeps
	startImport(t, from, to.Addr).expect(0, "245 copied")
	expectContents(t, to.Addr, want)
}

func TestImportKeepsWithinTheTargetsLimitsAndNamesWhatIsOver(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t, "--max-string-size=1000", "--max-command-size=1500", "--max-args=100")
	source := openSession(t, from)
	fits, over := strings.Repeat("x", 1000), strings.Repeat("x", 1001)
	source.all(numbered("MSET", 150, "k%d", "%d"), numbered("RPUSH many", 300, "%d"), []string{"RPUSH", "wide", fits, fits, fits},
		[]string{"SET", "fits", fits}, []string{"SET", "kept", "old"})
	startImport(t, from, to.Addr).expect(0)
	want := contents(t, from)

	source.all([]string{"SET", "kept", over}, []string{"SET", over, "v"}, append(numbered("RPUSH late\xff", 300, "%d"), over),
		[]string{"HSET", "pair", fits, fits})
	startImport(t, from, to.Addr).expect(1, "153 copied", "could not copy 4 of the keys",
		`not copied: db 0, key "kept": it has a string of 1001 bytes, and the target's --max-string-size is 1000`,
		`key "`+over+`": it has a string of 1001 bytes`,
		`key "late\xff": it has a string of 1001 bytes`,
		`key "pair": writing it takes`)
	expectContents(t, to.Addr, want)
}

func TestImportFollowsAKeyThatChangesUnderIt(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source := openSession(t, from)
	list, hash := numbered("RPUSH k", severalPages, "%d"), numbered("HSET k", severalPages, "f%d", "%d")
	for _, c := range []struct {
		name    string
		create  []string
		before  string // the command, and
		use     int    // the use of it, before which the key changes
		changes []string
		says    string
	}{
		{"retyped before it is measured", list, "LLEN", 1, []string{"SET k v EX 1000"}, "1 copied"},
		{"retyped before it is read", []string{"SET", "k", "v"}, "GETRANGE", 1, []string{"DEL k", "SADD k a"}, "1 copied"},
		{"retyped between pages", hash, "HSCAN", 2, []string{"SET k v"}, "1 copied"},
		{"grown before it is read", []string{"RPUSH", "k", "a"}, "LRANGE", 1, []string{strings.Join(list, " ")}, "1 copied"},
		{"popped between pages", list, "LRANGE", 2, []string{"LPOP k"}, "1 copied"},
		{"renewed between pages", list, "LRANGE", 2, []string{"EXPIRE k 1000"}, "1 copied"},
		{"deleted before its type is asked", list, "TYPE", 1, []string{"DEL k"}, "1 expired or deleted"},
		{"deleted before it is read", []string{"SET", "k", ""}, "GETRANGE", 1, []string{"DEL k"}, "1 expired or deleted"},
		{"expired between pages", hash, "HSCAN", 2, []string{"PEXPIREAT k 1"}, "1 expired or deleted"},
		{"fields changed once listed", strings.Fields("HSET k a 1 b 2 c 3"), "HMGET", 1,
			[]string{"HPEXPIREAT k 1 FIELDS 1 a", "HSETEX k EX 1000 FIELDS 1 b new"}, "1 copied"},
		{"fields replaced once listed", strings.Fields("HSET k a 1"), "HMGET", 1, []string{"HSET k b 2", "HDEL k a"}, "1 copied"},
	} {
		t.Log(c.name)
		to.Expect("FLUSHALL", "OK")
		source.all([]string{"FLUSHALL"}, c.create)
		stop := holdUp(t, from, c.before, c.use)
		run := startImport(t, stop.addr, to.Addr)
		stop.meanwhile(func() { source.lines(c.changes...) })
		run.expect(0, c.says)
		expectContents(t, to.Addr, contents(t, from))
	}

	source.all([]string{"FLUSHALL"}, list)
	want := contents(t, to.Addr)
	stop := holdUp(t, from, "LRANGE", 2, 4, 6, 8)
	run := startImport(t, stop.addr, to.Addr)
	for range 4 {
		stop.meanwhile(func() { source.lines("LPOP k") })
	}
	run.expect(1, `key "k": it changed under each of 4 attempts`)
	expectContents(t, to.Addr, want)
}

func TestImportLeavesNoKeyHalfCopied(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	openSession(t, from).all(numbered("RPUSH k", severalPages, "%d"))
	to.Expect("SET k old EX 1000", "OK")
	old := contents(t, to.Addr)
	stagingKey := func() string {
		keys := to.Do("KEYS tenure-import:*").Items
		if len(keys) != 1 || to.Int("TTL "+keys[0].Text) <= 0 {
			t.Fatalf("want one staging key, with a TTL: got %v", keys)
		}
		return keys[0].Text
	}

	t.Log("killed")
	stop := holdUp(t, from, "LRANGE", 2)
	run := startImport(t, stop.addr, to.Addr)
	stop.meanwhile(func() { run.signal(syscall.SIGKILL); run.expect(-1) })
	to.Expect("DEL "+stagingKey(), "1")
	expectContents(t, to.Addr, old)

	t.Log("refused by the target")
	refusing := relay(t, listenAnywhere(t), to.Addr, func(args []string) []string {
		if args[0] == "RENAME" {
			args[0] = "REFUSED"
		}
		return args
	})
	startImport(t, from, refusing).expect(1, `db 0: key "k": the target: ERR unknown command 'REFUSED'`, "safe to run it again")
	expectContents(t, to.Addr, old)

	for name, use := range map[string]int{"RPUSH": 2, "RENAME": 1} {
		t.Log("the staging key is lost before", name)
		to.Expect("SET k old EX 1000", "OK")
		old = contents(t, to.Addr)
		stop = holdUp(t, to.Addr, name, use)
		again := holdUp(t, from, "TYPE", 2)
		run = startImport(t, again.addr, stop.addr)
		stop.meanwhile(func() { to.Expect("DEL "+stagingKey(), "1") })
		again.meanwhile(func() { expectContents(t, to.Addr, old) })
		run.expect(0, "1 copied")
		expectContents(t, to.Addr, contents(t, from))
	}
}

func TestImportOutlivesTheLeaderButNotTheMajority(t *testing.T) {
	c := start(t, quickErrors)
	from := importSource(t)
	openSession(t, from).all(numbered("RPUSH k", severalPages, "%d"))
	leader, followers := c.Leader(), c.Followers()
	to := followers[0]

	stop := holdUp(t, to.Addr, "RPUSH", 2)
	run := startImport(t, from, stop.addr)
	stop.meanwhile(leader.Kill)
	run.expect(0, "1 copied")
	expectContents(t, to.Addr, contents(t, from))

	stop = holdUp(t, to.Addr, "RPUSH", 1)
	run = startImport(t, from, stop.addr)
	stop.meanwhile(followers[1].Kill)
	if output := run.expect(1); !strings.Contains(output, "the target: CLUSTERDOWN") && !strings.Contains(output, "the target: UNCERTAIN") {
		t.Errorf("the import said:\n%s", output)
	}
}

func TestImportDerivesDeadlinesForASourceWithoutExpiretime(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	openSession(t, from).lines("SET a v PX 1234567", "HSET h f v", "PEXPIREAT h 9000000000000123", "SADD s m")
	old := relay(t, listenAnywhere(t), from, func(args []string) []string {
		if strings.HasSuffix(args[0], "EXPIRETIME") || args[len(args)-1] == "novalues" {
			args[0] = "UNKNOWN"
		}
		return args
	})
	startImport(t, old, to.Addr).expect(0, "3 copied")
	expectContents(t, to.Addr, contents(t, from))
}

func TestImportWarnsOfAClockAndDropsWhatIsOverdue(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source := openSession(t, from)
	source.lines("SET lasting v", "HSET mixed a 1")
	want := contents(t, from)
	source.all(numbered("RPUSH list", severalPages, "%d"), numbered(fmt.Sprint("HSETEX hash EX 600 FIELDS ", severalPages), severalPages, "f%d", "%d"))
	source.lines("EXPIRE list 600", "SET string v EX 600", "HSETEX mixed EX 600 FIELDS 1 b 2")
	to.Skew(time.Hour)
	waitPast(to, time.Now().Add(59*time.Minute).UnixMilli())
	startImport(t, from, to.Addr).expect(0, "warning: the source's clock is", "behind the cluster's")
	expectContents(t, to.Addr, want)
}

func TestImportReadsOverTLS(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	openSession(t, from).lines("SET k v")
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	listener := tls.NewListener(listenAnywhere(t), &tls.Config{Certificates: lender.TLS.Certificates})
	secure := "rediss://" + relay(t, listener, from, func(args []string) []string { return args })
	startImport(t, secure, to.Addr).expect(1, "the source", "certificate")
	startImport(t, secure, to.Addr, "--from-cacert", ca).expect(0, "1 copied")
	to.Expect("GET k", "v")
}

func TestImportRefusesAMistake(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 2})
	to, nobody := c.Nodes[0].Addr, harness.FreeAddr(t)
	startImport(t, c.Nodes[1].Addr, to).expect(1, "the same Tenure cluster")
	startImport(t, nobody, to).expect(1, "the source", "connection refused")
	startImport(t, to, nobody).expect(1, "the target", "connection refused")
	startImport(t, "redis://"+nobody+"/3", to).expect(1, "every database is copied")
}

func TestImportRefusesTheWrongKindOfRedis(t *testing.T) {
	t.Parallel()
	clustered := realRedis(t, "--cluster-enabled", "yes", "--cluster-port", strings.Split(harness.FreeAddr(t), ":")[1])
	to := loneNode(t)
	startImport(t, clustered, to.Addr).expect(1, "the source", "slot")
	startImport(t, to.Addr, realRedis(t)).expect(1, "the target: it is not a Tenure node")
}

func TestImportFromRedisAsAReadOnlyUserNamesWhatItCannotCopy(t *testing.T) {
	t.Parallel()
	from, to := realRedis(t, "--databases", "20"), loneNode(t)
	source := openSession(t, from)
	source.lines("SET app:a v EX 1000", "HSETEX app:h EX 1000 FIELDS 1 f v",
		"XADD app:stream 1-1 f v", "XGROUP CREATE app:stream g $", "XCLAIM app:stream g c 0 1-1 TIME 1 FORCE")
	want := contents(t, from)
	source.lines("ARSET app:array 0 v", "SET secret v", "SELECT 17", "SET app:far v",
		"ACL SETUSER reader on >sesame ~app:* +@read +info +time +select +multi +exec -memory",
		"ACL SETUSER weak on >sesame ~* +@read +info +time", "ACL SETUSER default resetpass >other")
	file := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(file, []byte("sesame\n"), 0o600); err != nil {
		t.Fatal(err)
	}

	startImport(t, from, to.Addr).expect(1, "wants a password: give it by --from-password-file")
	startImport(t, "redis://reader:wrong@"+from, to.Addr).expect(1, "the source", "WRONGPASS")
	startImport(t, from, to.Addr, "--from-username=weak", "TENURE_FROM_PASSWORD=sesame").expect(1, "NOPERM", "Its user needs +@read")
	startImport(t, "redis://reader@"+from, to.Addr, "--from-password-file", file).expect(1,
		`not copied: db 0, key "app:array": the type array is not supported`,
		`not copied: db 0, key "secret": the source's user may not read it`,
		`not copied: db 17, key "app:far": Tenure has only databases 0 to 15`,
		"3 copied, 0 expired or deleted meanwhile, 3 not copied")
	expectContents(t, to.Addr, want)
}

func TestImportSkipsKeysThatItsUserMayOnlyWrite(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source := openSession(t, from)
	fill := func(prefix string) {
		for _, line := range []string{"SET %sstring v", "HSET %shash f v", "RPUSH %slist v", "SADD %sset v", "ZADD %szset 1 v", "XADD %sstream 1-1 f v"} {
			source.lines(fmt.Sprintf(line, prefix))
		}
	}
	fill("app:")
	want := contents(t, from)
	fill("drop:")
	source.lines("ACL SETUSER reader on >pw ~app:* %W~drop:* +@read +info +time +select +multi +exec")
	startImport(t, "redis://reader:pw@"+from, to.Addr).expect(1,
		`key "drop:string": the source's user may not read it`, "6 copied, 0 expired or deleted meanwhile, 6 not copied")
	expectContents(t, to.Addr, want)
	fail(t, `key "drop:set": NOPERM`, "ttls", "--addr", "redis://reader:pw@"+from, "--match", "*:set")
}

func TestImportFromAReplicaThatHasLostItsPrimary(t *testing.T) {
	t.Parallel()
	from, to := realRedis(t), loneNode(t)
	openSession(t, from).lines("HSETEX h EX 1000 FIELDS 1 f v", "RPUSH l a b", "REPLICAOF "+strings.Replace(harness.FreeAddr(t), ":", " ", 1))
	startImport(t, from, to.Addr).expect(0, "warning: the source is a replica that is not in step", "2 copied")
	expectContents(t, to.Addr, contents(t, from))
}
