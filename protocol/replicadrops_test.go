package protocol

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// briefTimeout is for tests that wait for a replica's timeout, or for the checks that come twice within it.
const briefTimeout = 100 * time.Millisecond

func TestAReplicaThatFallsBehindIsDroppedAndHeldOff(t *testing.T) {
	server := startOnPipes(t, Config{ReplicaBuffer: 64 << 10}, newFakeNode())
	c, slow, quick := server.dial(t), online(t, server.testServer, server.dial(t), 1), online(t, server.testServer, server.dial(t), 2)
	set := "SET k " + strings.Repeat("v", 8<<10)
	for range 20 {
		c.converse(set, "+OK")
		quick.expectNext(set)
	}
	slow.rest()
	eventually(t, "one is left", func() bool { return len(server.Replicas().Replicas) == 1 })
	expectContains(t, c.do("INFO replication"), "redis_replica_last_drop_cause:the replica fell behind by more than --replica-buffer, 65536 bytes")
	expectContains(t, asReplica(server.dial(t)).ask(1), "-NOMASTERLINK refused for ", "because the replica fell behind")
}

func TestAWriteThatTheReleaseCannotTake(t *testing.T) {
	server := start(t, Config{ReplicaVersion: rdb.Redis.Release(7, 2)}, newFakeNode())
	c, old := server.dial(t), online(t, server, server.dial(t), 1)
	c.converse("HSET h f v", ":1", "HEXPIRE h 100 FIELDS 1 f", "*1 :1", "SET later v", "+OK")
	old.expectNext("HSET h f v")
	if rest := old.rest(); strings.Contains(rest, "later") {
		t.Errorf("the stream went on past the write: %q", rest)
	}
	expectDrop(t, server, `Redis 7.2 cannot take deadlines on fields: key "h"`)
	expectContains(t, asReplica(server.dial(t)).ask(1), "-NOMASTERLINK refused for ", `key "h"`)

	// No snapshot begins while the cause lasts.
	expectContains(t, asReplica(server.dial(t)).ask(2), "-NOMASTERLINK ", "Redis 7.2", `"h"`)
	c.converse("CONFIG SET replica-version redis-7.4", "+OK")
	online(t, server, server.dial(t), 1)
}

func TestAReplicaThatCannotLoadItsSnapshotIsHeldOff(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	r := asReplica(server.dial(t))
	r.attach(1)
	r.Close()
	expectDrop(t, server, "hung up without loading a snapshot for Redis 8.8")
	expectContains(t, asReplica(server.dial(t)).ask(1), "-NOMASTERLINK refused for ", "set replica-version")
}

func TestOnlyAnOlderRedisWithDataMustBeNamed(t *testing.T) {
	const older, refused, served = "listening-port 1 capa eof capa psync2", "-NOMASTERLINK the replica seems to be older", "+FULLRESYNC"
	id := strings.Repeat("a", 40)
	for _, test := range []struct {
		setting             rdb.Release
		handshake, id, want string
	}{
		{rdb.Release{}, older, id, refused},
		{rdb.Release{}, older, "?", served},
		{rdb.Release{}, older + " capa rdb-channel-repl", id, served},
		{rdb.Release{}, older + " version 8.0.0", id, served},
		{rdb.Release{}, "listening-port 1", id, served},
		{rdb.Redis.Release(8, 8), older, id, served},
	} {
		r := asReplica(start(t, Config{ReplicaVersion: test.setting}, newFakeNode()).dial(t))
		r.converse("REPLCONF "+test.handshake, "+OK")
		r.send("PSYNC " + test.id + " 1\r\n")
		if got := r.line(); !strings.HasPrefix(got, test.want) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAReplicaTimesOut(t *testing.T) {
	t.Parallel()
	server := startOnPipes(t, Config{ReplicaTimeout: briefTimeout}, newFakeNode())
	server.dial(t).converse("SETRANGE k 100000 v", ":100001")
	deaf := server.dial(t)
	deaf.send("SYNC\r\n")
	eventually(t, "one is dropped", func() bool { return server.Replicas().Drops == 1 })
	expectDrop(t, server.testServer, "read nothing for 100ms")

	quiet := start(t, Config{ReplicaTimeout: briefTimeout}, newFakeNode())
	silent := asReplica(quiet.dial(t))
	silent.send("PSYNC ? -1\r\n")
	silent.rest()
	expectDrop(t, quiet, "was silent for 100ms")
}

func TestOnlyANodeThatIsCurrentKeepsItsReplicas(t *testing.T) {
	t.Parallel()
	node := newFakeNode()
	server := start(t, Config{}, node)
	r := online(t, server, server.dial(t), 1)
	if got := r.command(); got != "PING" {
		t.Fatalf("an idle stream has %s", got)
	}
	node.failWith("CLUSTERDOWN")
	r.rest()
	expectDrop(t, server, "the node may be missing writes: CLUSTERDOWN")
}

func TestAReplicaIsDroppedWhenItsNodeLoadsASnapshot(t *testing.T) {
	node := newFakeNode()
	server := start(t, Config{}, node)
	r := online(t, server, server.dial(t), 1)
	node.replicas.SnapshotLoaded(node.Horizon(t.Context()) + 1)
	r.rest()
	expectDrop(t, server, "snapshot from the leader")
	online(t, server, server.dial(t), 1)
}

func TestAReplicaGetsNothingAfterItsUserLosesItsRights(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	c, link := server.dial(t), server.dial(t)
	c.converse("ACL SETUSER copy on nopass +psync +replconf %R~*", "+OK")
	link.converse("AUTH copy x", "+OK")
	r := online(t, server, link, 1)
	c.converse("ACL SETUSER copy resetkeys %R~public:*", "+OK", "SET secret v", "+OK")
	if rest := r.rest(); strings.Contains(rest, "secret") {
		t.Errorf("the replica got %q", rest)
	}
	expectDrop(t, server, "lost the right")
}

func TestShutdownWaitsUntilAReplicaHasTheLastWrite(t *testing.T) {
	node, writing, finish := newFakeNode(), make(chan struct{}), make(chan struct{})
	node.beforeDo = func(context.Context) {
		close(writing)
		<-finish
	}
	server := start(t, Config{}, node)
	c, r := server.dial(t), online(t, server, server.dial(t), 1)
	c.send("SET last v\r\n")
	<-writing
	stopped := make(chan error, 1)
	go func() { stopped <- server.Shutdown(t.Context()) }()
	<-server.stopping.Done()
	close(finish)
	c.expect("+OK")
	c.Close()

	r.expectNext("SET last v")
	r.expectNext("REPLCONF GETACK *")
	if len(server.Replicas().Replicas) != 1 {
		t.Fatal("the link ended before the replica had answered")
	}
	r.ack()
	if err := <-stopped; err != nil || server.Replicas().Drops > 0 {
		t.Fatalf("shutting down: %v, with %+v", err, server.Replicas())
	}
}

func TestShutdownGivesUpOnAReplica(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	c, r := server.dial(t), online(t, server, server.dial(t), 1)
	c.converse("SET k v", "+OK", "QUIT", "+OK")
	r.expectNext("SET k v")
	ctx, giveUp := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- server.Shutdown(ctx) }()
	r.expectNext("REPLCONF GETACK *")
	giveUp()
	if err := <-stopped; err == nil {
		t.Error("the shutdown did not wait")
	}
	expectDrop(t, server, "shut down")
}
