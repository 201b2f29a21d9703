package protocol

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/luatest"
	"github.com/tenuredb/tenure/internal/replid"
	"github.com/tenuredb/tenure/protocol/internal/replicas"
)

func TestTheStreamBeginsExactlyAfterTheSnapshot(t *testing.T) {
	node := newFakeNode()
	server := start(t, Config{}, node)
	writing, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	room := make(chan struct{}, 200) // keeps the writer from running far ahead
	writer.Go(func() {
		for i := 0; writing.Err() == nil; i++ {
			node.drive(func(d *fsmtest.Driver) { d.Do("SET", fmt.Sprintf("key:%d;", i), "v") })
			select {
			case room <- struct{}{}:
			case <-writing.Done():
			}
		}
	})
	makeRoom := func(writes int) {
		for range writes {
			<-room
		}
	}
	for port := range replicas.Max {
		r := asReplica(server.dial(t))
		makeRoom(cap(room))
		copied := strings.Count(r.attach(port), "key:")
		r.ack()
		for i := range 3 {
			makeRoom(2)
			r.expectNext(fmt.Sprintf("SET key:%d; v", copied+i))
		}
	}
	expectContains(t, asReplica(server.dial(t)).ask(99), "-NOMASTERLINK a node serves at most 8 replicas")
}

func TestAReplicaIsShownApartFromTheMembers(t *testing.T) {
	node := newFakeNode()
	node.status.ClusterID = "c"
	server := start(t, Config{}, node)
	c, r := server.dial(t), asReplica(server.dial(t))
	if id := strings.Fields(r.ask(6380))[1]; !replid.IsOf(id, "c") {
		t.Errorf("the ID %s does not name the cluster", id)
	}
	r.snapshot()
	c.converse("SET k v", "+OK")
	eventually(t, "the replica is loading", func() bool { return server.Replicas().Replicas[0].State == replicas.Loading })
	expectContains(t, c.do("INFO replication"), "connected_slaves:0 ", "redis_replicas:1 ",
		"redis_replica0:addr=127.0.0.1:6380,version=redis-8.8,state=loading,offset=0,behind=50,")
	if r.in.Buffered() > 0 {
		t.Error("the stream began before the replica had acknowledged its snapshot")
	}
	r.ack()
	r.expectNext("SET k v")
	r.ack()
	eventually(t, "INFO has the offset", func() bool {
		return strings.Contains(c.do("INFO replication"), "state=online,offset="+strconv.Itoa(r.offset)+",")
	})
	c.converse("ROLE", "*3 $6 master :0 *0", "WAIT 1 1", ":0")
	expectContains(t, c.do("CLIENT LIST TYPE replica"), "id=2 ", "flags=S ", "cmd=psync ")
	if listed := c.do("CLIENT LIST TYPE normal"); strings.Contains(listed, "id=2 ") {
		t.Errorf("the replica is listed as normal: %s", listed)
	}

	c.converse("CLIENT KILL TYPE replica", ":1")
	expectDrop(t, server, "CLIENT KILL")
	expectContains(t, c.do("INFO replication"), "redis_replicas:0 ", "redis_replica_drops:1 ", "redis_replica_last_drop:addr=127.0.0.1:6380,")
	eventually(t, "the node records nothing", func() bool { return node.readers.Load() == 0 })
	online(t, server, server.dial(t), 6380)
}

func TestSyncWithoutAMark(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	c, r := server.dial(t), asReplica(server.dial(t))
	c.converse("SET before v", "+OK")
	r.send("SYNC\r\nPING\r\n")
	if file := r.snapshot(); !regexp.MustCompile(`(?s)^REDIS00.*before`).MatchString(file) || file[len(file)-9] != 0xff {
		t.Fatalf("the snapshot is %q", file)
	}
	c.converse("SET after v", "+OK")
	r.expectNext("SET after v")
}

func TestSnapshotsForRedisCLI(t *testing.T) {
	node := newFakeNode()
	node.driver.Runner = runner{luatest.NewEngine()}
	server := start(t, Config{}, node)
	server.dial(t).converse("SET the-key v", "+OK",
		`FUNCTION LOAD "#!lua name=lib\nredis.register_function('f', function() end)"`, "$3 lib")
	for options, want := range map[string]struct{ keys, functions bool }{
		"capa eof":                  {true, true},
		"rdb-filter-only functions": {false, true},
		`rdb-filter-only ""`:        {false, false},
	} {
		r := asReplica(server.dial(t))
		r.converse("REPLCONF rdb-only 1 "+options, "+OK")
		r.send("SYNC\r\n")
		file := r.snapshot()
		if strings.Contains(file, "the-key") != want.keys || strings.Contains(file, "name=lib") != want.functions {
			t.Errorf("with %s, the snapshot is %q", options, file)
		}
		if rest := r.rest(); rest != "" {
			t.Errorf("%q follows the snapshot", rest)
		}
	}
	if stats := server.Replicas(); stats.Drops > 0 || node.readers.Load() > 0 {
		t.Errorf("the clients were taken for replicas: %+v", stats)
	}
}

func TestASnapshotCountsAsABackup(t *testing.T) {
	server := startOnPipes(t, Config{}, newFakeNode())
	c := server.dial(t)
	c.converse("SETRANGE k 100000 v", ":100001")
	for range maxBackups - 1 {
		server.dial(t).converse("BACKUP OPEN", "+OK")
	}
	r := asReplica(server.dial(t))
	r.ask(1)
	c.converse("SYNC", "-NOMASTERLINK a node serves at most 4 backups and snapshots at a time")
	r.snapshot()
	eventually(t, "the slot is free", func() bool { return c.do("BACKUP OPEN") == "+OK" })
}

func TestRefusedRequestsOfReplicas(t *testing.T) {
	node := newFakeNode()
	server := start(t, Config{}, node)
	c := server.dial(t)
	c.converse(
		"REPLCONF", "+OK",
		"REPLCONF capa", "-ERR syntax error",
		"REPLCONF capa unheard-of ip-address 10.0.0.1 rdb-no-compress 1", "+OK",
		"REPLCONF foo bar", "-ERR Unrecognized REPLCONF option: foo",
		"REPLCONF listening-port x", "-ERR value is not an integer or out of range",
		"REPLCONF listening-port 65536", "-ERR the port must be from 0 to 65535",
		"REPLCONF rdb-only 2", "-ERR value is out of range, value must between 0 and 1",
		"REPLCONF rdb-filter-only keys", "-ERR Unsupported rdb-filter-only option: keys",
		"REPLCONF version nine", `-ERR "nine" is not a version of Valkey`,
		"REPLCONF ACK 0", "-ERR REPLCONF ACK and GETACK are only for the link that SYNC or PSYNC opens",
		"PSYNC ? x", "-ERR value is not an integer or out of range",
		"PSYNC ? 1 FAILOVER", "-ERR PSYNC FAILOVER can't be sent to a master.",
		"MULTI", "+OK", "SYNC", "-ERR Command not allowed inside a transaction", "DISCARD", "+OK",
		"ACL SETUSER some on nopass +@all ~some:*", "+OK", "AUTH some x", "+OK",
	)
	for _, line := range []string{"SYNC", "PSYNC ? -1", "REPLCONF capa eof"} {
		expectContains(t, c.do(line), "-NOPERM")
	}
	node.failWith("CLUSTERDOWN")
	server.dial(t).converse("PSYNC ? -1", "-NOMASTERLINK CLUSTERDOWN for the test")
	expectContains(t, start(t, Config{Sentinel: true}, node).dial(t).do("SYNC"), "unknown command")
}

func TestEachReplicaGetsWhatItsReleaseReads(t *testing.T) {
	server := start(t, Config{ReplicaVersion: rdb.Redis.Release(6, 2)}, newFakeNode())
	c := server.dial(t)
	for i, test := range []struct{ setting, announced, header string }{
		{"", "", "REDIS0009"},
		{"", "8.1.3", "REDIS0011"},
		{"", "12.0.0", "VALKEY080"},
		{"7.4", "", "REDIS0012"},
	} {
		r := asReplica(server.dial(t))
		if test.setting != "" {
			c.converse("CONFIG SET replica-version "+test.setting, "+OK")
		}
		if test.announced != "" {
			r.converse("REPLCONF version "+test.announced, "+OK")
		}
		if file := r.attach(i); !strings.HasPrefix(file, test.header) {
			t.Errorf("%+v: the snapshot begins with %.9q", test, file)
		}
	}
	c.converse("CONFIG GET replica-version", "*2 $15 replica-version $9 redis-7.4")
	expectContains(t, c.do("CONFIG SET replica-version 5.0"), "is not a known release")
}
