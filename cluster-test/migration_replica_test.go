package clustertest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A redisReplica is a real server that replicates a node.
type redisReplica struct {
	session
	cluster *harness.Cluster
	addr    string
	logFile string
}

func skipWithout(t *testing.T, server harness.Server) {
	t.Helper()
	if os.Getenv(string(server)) == "" {
		t.Skipf("set %s to the path of that server to make it a replica", server)
	}
}

// startRedisReplica starts a server that follows no master yet.
func startRedisReplica(t *testing.T, c *harness.Cluster, server harness.Server, flags ...string) redisReplica {
	t.Helper()
	logFile := filepath.Join(t.TempDir(), "log")
	addr := harness.StartServer(t, server, append(flags, "--logfile", logFile)...)
	return redisReplica{openSession(t, addr), c, addr, logFile}
}

func (r redisReplica) follow(n *harness.Node) {
	host, port, _ := net.SplitHostPort(n.Addr)
	r.do("REPLICAOF", host, port)
}

func (r redisReplica) await(line, phrase string) {
	r.cluster.WaitFor(fmt.Sprintf("the replica to answer %s with %s", line, phrase), func() error {
		v, err := r.conn.Do(strings.Fields(line)...)
		if err == nil && !strings.Contains(resptest.Format(v), phrase) {
			return fmt.Errorf("it answers %.300s", resptest.Format(v))
		}
		return err
	})
}

func (r redisReplica) awaitLog(phrase string) {
	r.cluster.WaitFor("the replica to log "+phrase, func() error {
		if log := readFile(r.t, r.logFile); !strings.Contains(log, phrase) {
			return fmt.Errorf("its log ends %s", log[max(0, len(log)-500):])
		}
		return nil
	})
}

// catchUp returns once the replica has all that was written before, as the stream is in the order of the log.
func (r redisReplica) catchUp(through *harness.Node) {
	r.await("GET marker", strconv.FormatInt(through.Int("INCRBY marker 1001"), 10))
}

// expectCopies checks how many snapshots the replica has loaded, and that it could run all of the stream.
func (r redisReplica) expectCopies(want int) {
	r.t.Helper()
	log := readFile(r.t, r.logFile)
	if strings.Count(log, "Finished with success") != want || strings.Contains(log, "CRITICAL") {
		r.t.Fatalf("want %d copies and no error, but the replica has logged:\n%s", want, log)
	}
}

// writeUntilStopped keeps writing through a node, in ways that would show if a write were lost or repeated.
func writeUntilStopped(t *testing.T, n *harness.Node) (stop func()) {
	t.Helper()
	conn := n.Dial()
	writing, cancel := context.WithCancel(t.Context())
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for i := 0; err == nil && writing.Err() == nil; i++ {
			_, err = conn.Pipeline(resptest.Split(fmt.Sprint("RPUSH written ", i), "APPEND appended x", fmt.Sprint("SADD pool a", i, " b", i), "SPOP pool")...)
		}
		return err
	})
	return func() {
		cancel()
		if err := writer.Wait(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestMigrationReplicaFollowsThroughAnElection(t *testing.T) {
	skipWithout(t, harness.Redis)
	c := startProxied(t, quickErrors)
	leader, n := c.Leader(), c.Followers()[0]
	fillWithEveryType(t, n.Addr)
	r := startRedisReplica(t, c, harness.Redis)
	r.do("SET", "left-over", "v")

	stop := writeUntilStopped(t, n)
	r.follow(n)
	r.catchUp(n)
	leader.Kill()
	c.Leader()
	r.catchUp(n)
	stop()
	n.Expect("SET brief v PX 1", "OK")
	r.await("SCAN 0 MATCH brief COUNT 10000", `[0 []]`)
	r.catchUp(n)
	expectContents(t, r.addr, contents(t, n.Addr))
	r.expectCopies(1)

	c.Isolate(harness.Reset, n)
	r.await("INFO replication", "master_link_status:down")
	r.awaitLog("NOMASTERLINK CLUSTERDOWN")
	c.Heal()
	c.Leader()
	r.catchUp(n)

	n.Expect("SET last v", "OK")
	n.Terminate()
	r.await("GET last", "v")
	expectPhrases(t, n.Log(), "a replica has all that the node applied before its shutdown")
}

func TestMigrationFrozenReplicaIsDropped(t *testing.T) {
	skipWithout(t, harness.Redis)
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection, "--replica-buffer=1MiB"}})
	n, r := c.Nodes[0], startRedisReplica(t, c, harness.Redis)
	r.follow(n)
	r.catchUp(n)

	pid := int(harness.ParseInfo(r.do("INFO", "server").Text).Int("process_id"))
	harness.Pause(t, pid)
	c.WaitFor("the replica to be dropped", func() error {
		n.Expect("SET k "+strings.Repeat(large, 16), "OK")
		if info := n.Do("INFO replication").Text; !strings.Contains(info, "redis_replica_last_drop_cause:the replica fell behind") {
			return fmt.Errorf("INFO has %s", info)
		}
		return nil
	})
	n.WaitLog("dropped a replica", "--replica-buffer")
	if err := syscall.Kill(pid, syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	r.catchUp(n)
	r.expectCopies(2)
}

func TestMigrationOlderReplicas(t *testing.T) {
	skipWithout(t, harness.OldRedis)
	skipWithout(t, harness.Valkey)
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection, "--replica-version=6.2"}})
	n := c.Nodes[0]
	old, valkey := startRedisReplica(t, c, harness.OldRedis), startRedisReplica(t, c, harness.Valkey)
	write := func(suffix string) {
		n.Pipeline("SET s"+suffix+" v EX 1000", "HSET h f"+suffix+" v", "ZADD z 1.5 m"+suffix, "XADD x * f v",
			"XGROUP CREATE x g"+suffix+" 0", "XREADGROUP GROUP g"+suffix+" c STREAMS x >")
	}
	write("1")
	for _, r := range []redisReplica{old, valkey} {
		r.follow(n)
		r.catchUp(n)
	}
	write("2")
	for _, r := range []redisReplica{old, valkey} {
		r.catchUp(n)
		for _, line := range []string{"MGET s1 s2", "HMGET h f1 f2", "ZRANGE z 0 -1 WITHSCORES", "XRANGE x - +", "XPENDING x g1", "XPENDING x g2"} {
			n.Expect(line, resptest.Format(r.do(strings.Fields(line)...)))
		}
	}

	// Valkey 9 takes a deadline on a field. Redis 6.2 keeps what it has, and is told why it gets no more.
	n.Pipeline("HEXPIRE h 1000 FIELDS 1 f1")
	valkey.catchUp(n)
	n.Expect("HPEXPIRETIME h FIELDS 1 f1", resptest.Format(valkey.do("HPEXPIRETIME", "h", "FIELDS", "1", "f1")))
	old.awaitLog(`Redis 6.2 cannot take deadlines on fields`)
	n.Expect("MGET s1 s2", resptest.Format(old.do("MGET", "s1", "s2")))
	old.expectCopies(1)
	valkey.expectCopies(1)
}

// Redis deletes its data before it looks at a snapshot's version. The setting is also lost when a node restarts.
func TestMigrationAnOlderReplicaKeepsItsDataUntilItsReleaseIsNamed(t *testing.T) {
	skipWithout(t, harness.OldRedis)
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}})
	n, old := c.Nodes[0], startRedisReplica(t, c, harness.OldRedis)
	old.do("SET", "own", "kept")
	old.follow(n)
	old.awaitLog("replica-version")
	if got := old.do("GET", "own"); got.Text != "kept" {
		t.Fatalf("the replica has lost its data: GET gives %s", resptest.Format(got))
	}
	n.Expect("CONFIG SET replica-version 6.2", "OK")
	old.catchUp(n)
	old.expectCopies(1)
}

func TestMigrationASourceKeepsItsDataUntilTheCutOver(t *testing.T) {
	skipWithout(t, harness.Redis)
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}})
	n, source := c.Nodes[0], startRedisReplica(t, c, harness.Redis, "--repl-diskless-sync-delay", "0")
	tool := harness.StartProgram(t, harness.Binary(t), "import", "--follow", "--from", source.addr, "--addr", n.Addr)
	c.WaitFor("the copy", func() error { return expectInfo(n.Addr, "import_stage", "following") })
	tool.Kill()
	source.do("SET", "later", "kept")
	source.follow(n)
	source.awaitLog("the cluster still follows")
	if got := source.do("GET", "later"); got.Text != "kept" {
		t.Fatalf("the source has lost its data: GET gives %s", resptest.Format(got))
	}
}

func TestMigrationReplicaWithAPasswordAndTLS(t *testing.T) {
	skipWithout(t, harness.Redis)
	t.Parallel()
	id := newIdentity(t)
	c := harness.New(t, harness.Options{Nodes: 1, Password: "pw", Flags: []string{quickElection, "--tls-cert", id.cert, "--tls-key", id.key}})
	n := c.Nodes[0]
	n.Launch()
	url := "rediss://default:pw@" + n.Addr
	c.WaitFor("it to be ready", func() error { return tenure(t, "health", "--addr", url, "--cacert", id.cert).Run() })
	cli := func(line string) {
		redisCLI(t, append([]string{"-u", url, "--cacert", id.cert}, strings.Fields(line)...)...)
	}
	cli("ACL SETUSER copy on >secret +psync +replconf +ping %R~*")
	cli("SETRANGE before 1000000 v")

	r := startRedisReplica(t, c, harness.Redis, "--masteruser", "copy", "--masterauth", "secret",
		"--tls-replication", "yes", "--tls-ca-cert-file", id.cert, "--tls-cert-file", id.cert, "--tls-key-file", id.key)
	r.follow(n)
	r.await("STRLEN before", "1000001")
	cli("SET after v")
	r.await("GET after", "v")
	cli("ACL DELUSER copy")
	n.WaitLog("dropped a replica", "lost the right")
}

func redisCLI(t *testing.T, args ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), harness.RedisTool(t, "redis-cli"), append([]string{"-e"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("redis-cli: %v\n%s", err, output)
	}
}

func TestMigrationRedisCLISavesAnRDBFile(t *testing.T) {
	skipWithout(t, harness.Redis)
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}})
	n := c.Nodes[0]
	fillWithEveryType(t, n.Addr)
	openSession(t, n.Addr).do("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('seven', function() return 7 end)")
	for flag, want := range map[string]map[string]string{"--rdb": contents(t, n.Addr), "--functions-rdb": {}} {
		dir := t.TempDir()
		redisCLI(t, "-u", "redis://"+n.Addr, flag, filepath.Join(dir, "dump.rdb"))
		loaded := startRedisReplica(t, c, harness.Redis, "--dir", dir)
		loaded.await("FCALL seven 0", "7")
		expectContents(t, loaded.addr, want)
	}
}

func TestMigrationReplicaCopiesARestoredBackup(t *testing.T) {
	skipWithout(t, harness.Redis)
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}})
	n, r, file := c.Nodes[0], startRedisReplica(t, c, harness.Redis), filepath.Join(t.TempDir(), "backup")
	n.Expect("SET k old", "OK")
	succeed(t, "backup", file, "--addr", n.Addr)
	n.Expect("SET k new", "OK")
	r.follow(n)
	r.await("GET k", "new")
	succeed(t, "restore", file, "--addr", n.Addr, "--force")
	r.await("GET k", "old")
	n.WaitLog("dropped a replica", "restored")
}
