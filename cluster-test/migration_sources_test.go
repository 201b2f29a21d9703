package clustertest

import (
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// eachServer runs a test for Redis 8.8, Redis 6.2 and Valkey.
func eachServer(t *testing.T, test func(*testing.T, harness.Server)) {
	t.Helper()
	for _, server := range []harness.Server{harness.Redis, harness.OldRedis, harness.Valkey} {
		t.Run(string(server), func(t *testing.T) { test(t, server) })
	}
}

// awaitAnswer waits until a server's reply to a command has a phrase.
func (s followScene) awaitAnswer(server session, line, phrase string) {
	s.t.Helper()
	s.WaitFor(fmt.Sprintf("%q in the reply to %s", phrase, line), func() error {
		v, err := server.conn.Do(strings.Fields(line)...)
		if err != nil {
			s.t.Fatal(err)
		}
		if text := resptest.Format(v); !strings.Contains(text, phrase) {
			return fmt.Errorf("it is %.600s", text)
		}
		return nil
	})
}

// runSourceWrites runs what a server takes of testdata/source_writes.txt, and returns how many it refused.
func (s session) runSourceWrites() (refused int) {
	s.t.Helper()
	text, err := os.ReadFile("testdata/source_writes.txt")
	if err != nil {
		s.t.Fatal(err)
	}
	var payload string
	for line := range strings.Lines(string(text)) {
		args := strings.Fields(line)
		if len(args) == 0 || args[0] == "#" {
			continue
		}
		if i := slices.Index(args, "DUMP"); i > 0 {
			args[i] = payload
		}
		v, err := s.conn.Do(args...)
		switch {
		case err != nil:
			s.t.Fatal(err)
		case v.IsError():
			refused++
		case args[0] == "DUMP":
			payload = v.Text
		}
	}
	return refused
}

func TestMigrationTakesTheStreamOfEveryRelease(t *testing.T) {
	eachServer(t, func(t *testing.T, server harness.Server) { //nolint:thelper // the body of a test
		s := newFollowScene(t, server, 1)
		n := s.Nodes[0]
		run := s.follow(n).await("caught up")
		if refused := s.redis.runSourceWrites(); server == harness.Redis && refused != 3 {
			t.Errorf("Redis refused %d writes, want only the 3 that are Valkey's", refused)
		}
		s.redis.lines("CONFIG SET min-replicas-to-write 999")
		s.end("--cut-over").expect(0, "Cut over")
		run.expect(0)
		expectPhrases(t, s.redis.do("INFO", "stats").Text, "sync_full:1\r")
		if server == harness.OldRedis { // it cannot state its deadlines
			startCompare(t, s.from, n.Addr).expect(0)
			return
		}
		expectContents(t, n.Addr, contents(t, s.from))
	})
}

func TestMigrationFromRedis6KeepsTheDeadlinesOfABacklog(t *testing.T) {
	s := newFollowScene(t, harness.OldRedis, 1)
	n := s.Nodes[0]
	run := s.follow(n).await("caught up")
	run.signal(syscall.SIGKILL)
	run.wait()

	now := func() int64 {
		clock := s.redis.do("TIME").Items
		seconds, _ := strconv.ParseInt(clock[0].Text, 10, 64)
		micros, _ := strconv.ParseInt(clock[1].Text, 10, 64)
		return seconds*1000 + micros/1000
	}
	const ttl, delay = 1_000_000, 500
	before := now()
	s.redis.lines("SET a v EX 1000", "SELECT 4", "SET b v", "PEXPIRE b 1000000")
	after := now()
	waitPast(n, after+delay)
	s.follow(n).await("Resuming").await("caught up")
	got := n.Pipeline("PEXPIRETIME a", "SELECT 4", "PEXPIRETIME b")
	for _, deadline := range []int64{got[0].Int, got[2].Int} {
		if deadline < before+ttl || deadline >= after+ttl+delay {
			t.Errorf("a TTL that was set between %d and %d counts from %d", before, after, deadline-ttl)
		}
	}
}

func TestMigrationFromRedis6RefusesAScriptInPlaceOfItsWrites(t *testing.T) {
	s := newFollowScene(t, harness.OldRedis, 1, "--lua-replicate-commands", "no")
	run := s.follow(s.Nodes[0]).await("caught up")
	s.redis.lines("EVAL redis.call('set','k','v') 0")
	run.expect(1, "EVAL", "CONFIG SET lua-replicate-commands yes")
	s.redis.lines("CONFIG SET lua-replicate-commands yes")
	s.end("--abort").expect(0)
	s.follow(s.Nodes[0], "--prune").await("caught up")
	s.redis.lines("EVAL redis.call('append','k','w') 0")
	waitReply(s.Cluster, s.Nodes[0], "GET k", "vw")
}

func TestMigrationCutsOverOnlyOnceEveryClientHasStopped(t *testing.T) {
	eachServer(t, func(t *testing.T, server harness.Server) { //nolint:thelper // the body of a test
		s := newFollowScene(t, server, 1)
		master, masterAddr := s.redis, s.from
		s.from = startReplica(t, server, masterAddr)
		s.awaitAnswer(openSession(t, s.from), "INFO replication", "master_link_status:up")
		master.lines("SELECT 5", "SET k 0")
		run := s.follow(s.Nodes[0]).await("caught up")
		master.lines("INCR k") // a replica sends this on without a SELECT

		s.from = masterAddr
		stop := s.count()
		s.end("--cut-over").expect(1, masterAddr+" is still taking clients' writes", "INCR")
		stop()
		master.lines("INCR k", "CLIENT PAUSE 60000 WRITE")
		s.end("--cut-over").expect(0, "Cut over")
		run.expect(0)
		if got := s.Nodes[0].Pipeline("SELECT 5", "GET k")[1].Text; got != "2" {
			t.Errorf("the key in database 5 is %q", got)
		}
	})
}

// quickSync spares a master's replicas the wait for a snapshot.
var quickSync = []string{"--repl-diskless-sync", "no"}

func startReplica(t *testing.T, server harness.Server, master string, flags ...string) string {
	t.Helper()
	host, port, _ := net.SplitHostPort(master)
	return harness.StartServer(t, server, slices.Concat(quickSync, flags, []string{"--replicaof", host, port})...)
}

func TestMigrationFollowsASentinelsMasterThroughAFailover(t *testing.T) {
	s := newFollowScene(t, harness.Redis, 1, quickSync...)
	replicaAddr := startReplica(t, harness.Redis, s.from)
	s.awaitAnswer(openSession(t, replicaAddr), "INFO replication", "master_link_status:up")
	host, masterPort, _ := net.SplitHostPort(s.from)
	s.from = harness.FreeAddr(t)
	_, port, _ := net.SplitHostPort(s.from)
	config := fmt.Sprintf("bind %s\nport %s\ndir %s\nrequirepass watcher\nsentinel monitor cache %[1]s %[4]s 1\n", host, port, t.TempDir(), masterPort)
	harness.StartProgram(t, harness.Redis.Program(t), writeFile(t, config), "--sentinel")
	s.WaitFor("the sentinel to listen", func() error {
		conn, err := net.Dial("tcp", s.from)
		if err == nil {
			conn.Close()
		}
		return err
	})
	sentinel := openSession(t, s.from)
	sentinel.lines("AUTH watcher")
	s.awaitAnswer(sentinel, "SENTINEL REPLICAS cache", "master-link-status ok")

	n := s.Nodes[0]
	s.follow(n).expect(1, "wants a password", "--from-sentinel-password-file")
	s.follow(n, "--from-sentinel-password", "watcher", "--from-master", "cash").expect(1, `no master named "cash", only ["cache"]`)
	run := s.follow(n, "--from-sentinel-password-file", writeFile(t, "watcher\n")).await("caught up")
	s.redis.lines("INCR n")
	if got := s.redis.do("WAIT", "2", "0").Int; got != 2 {
		t.Fatalf("WAIT counts %d replicas", got)
	}
	n.Expect("GET n", "1")

	sentinel.lines("SENTINEL FAILOVER cache")
	s.awaitAnswer(sentinel, "SENTINEL GET-MASTER-ADDR-BY-NAME cache", strings.Replace(replicaAddr, ":", " ", 1))
	replica := openSession(t, replicaAddr) // a promotion closes the earlier connections
	replica.lines("INCR n")
	waitReply(s.Cluster, n, "GET n", "2")

	sentinel.lines("SENTINEL REMOVE cache")
	replica.lines("INCR n", "CONFIG SET min-replicas-to-write 999")
	s.end("--cut-over").expect(0, "Cut over")
	run.expect(0)
	n.Expect("GET n", "3")
}

// A clusterNode is a node of a Redis Cluster.
type clusterNode struct {
	session
	host, port, bus, id string
}

func startClusterNode(t *testing.T) clusterNode {
	t.Helper()
	_, bus, _ := net.SplitHostPort(harness.FreeAddr(t))
	addr := harness.StartRedis(t, append([]string{"--cluster-enabled", "yes", "--cluster-port", bus}, quickSync...)...)
	node := clusterNode{session: openSession(t, addr), bus: bus}
	node.host, node.port, _ = net.SplitHostPort(addr)
	node.id = node.do("CLUSTER", "MYID").Text
	return node
}

func TestMigrationFollowsARedisClusterThroughAFailoverAndAResharding(t *testing.T) {
	t.Parallel()
	// The keys b, c and a are in the slots 3300, 7365 and 15495.
	first, second, third, spare := startClusterNode(t), startClusterNode(t), startClusterNode(t), startClusterNode(t)
	s := followScene{Cluster: harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}}), t: t, from: net.JoinHostPort(first.host, first.port)}
	n, nodes := s.Nodes[0], []clusterNode{first, second, third, spare}
	for i, slots := range []string{"0 4999", "5000 9999", "10000 16383"} {
		nodes[i].lines("CLUSTER ADDSLOTSRANGE "+slots, fmt.Sprint("CLUSTER SET-CONFIG-EPOCH ", i+1))
	}
	s.follow(n).expect(1, "slot 5000 has no master")
	for i, node := range nodes {
		for _, other := range nodes[:i] {
			node.do("CLUSTER", "MEET", other.host, other.port, other.bus)
		}
	}
	s.awaitAnswer(spare.session, "CLUSTER REPLICATE "+first.id, "OK")
	for i, key := range []string{"b", "c", "a"} {
		s.awaitAnswer(nodes[i].session, "CLUSTER INFO", "cluster_state:ok")
		nodes[i].all([]string{"INCR", key}, libraryNamed("early", "1"))
	}
	run := s.follow(n).await("caught up")
	for i, key := range []string{"b", "c", "a"} {
		nodes[i].all([]string{"INCR", key}, libraryNamed("late", "1"))
	}
	waitReply(s.Cluster, n, "MGET a b c", "[2 2 2]")

	s.awaitAnswer(spare.session, "INFO replication", "master_link_status:up")
	first.lines("WAIT 2 0")
	spare.lines("CLUSTER FAILOVER TAKEOVER")
	s.awaitAnswer(spare.session, "INCR b", "3")
	waitReply(s.Cluster, n, "GET b", "3")
	expectPhrases(t, third.do("INFO", "stats").Text, "sync_full:1\r")

	third.lines("CLUSTER SETSLOT 7365 IMPORTING " + second.id)
	second.lines("CLUSTER SETSLOT 7365 MIGRATING "+third.id, "MIGRATE "+third.host+" "+third.port+" c 0 30000")
	run.await("is migrating")
	for _, node := range []clusterNode{third, second, spare} {
		node.lines("CLUSTER SETSLOT 7365 NODE " + third.id)
	}
	third.lines("INCR c")
	waitReply(s.Cluster, n, "MGET a b c", "[2 3 3]")
	spare.lines("FLUSHALL")
	waitReply(s.Cluster, n, "MGET a b c", "[2 nil 3]")
	s.WaitFor("the rest of the new copy", func() error { return expectInfo(n.Addr, "import_stage", "following") })

	for _, node := range []clusterNode{second, third, spare} {
		node.lines("CONFIG SET min-replicas-to-write 999")
	}
	s.end("--cut-over").expect(0, "Cut over")
	run.expect(0)
	if got := n.Do("FUNCTION LIST").Items; len(got) != 2 {
		t.Errorf("the cluster has %d libraries, want 2", len(got))
	}
}

func TestMigrationFollowsOverTLSWithTheLeastRights(t *testing.T) {
	named := certify(t, x509.Certificate{DNSNames: []string{"localhost"}})
	_, port, _ := net.SplitHostPort(harness.FreeAddr(t))
	_, bus, _ := net.SplitHostPort(harness.FreeAddr(t))
	// The only node of this cluster calls itself 127.0.0.1, which its certificate does not.
	s := newFollowScene(t, harness.Redis, 1, "--tls-port", port, "--tls-cert-file", named.cert, "--tls-key-file", named.key, "--tls-auth-clients", "no",
		"--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-announce-ip", "127.0.0.1")
	s.redis.lines("CLUSTER ADDSLOTSRANGE 0 16383", "ACL SETUSER mover on >secret +psync +replconf +info +cluster|slots +cluster|nodes")
	s.awaitAnswer(s.redis, "SET k v", "OK")
	n := s.Nodes[0]
	s.from = "rediss://mover:secret@localhost:" + port
	s.follow(n, "--from-cacert", newIdentity(t).cert).expect(1, "certificate")
	run := s.follow(n, "--from-cacert", named.cert).await("caught up")
	s.end("--cut-over").expect(0, "Cut over")
	if output := run.expect(0); strings.Contains(output, "secret") {
		t.Errorf("the output has the password:\n%s", output)
	}
	n.Expect("GET k", "v")
}
