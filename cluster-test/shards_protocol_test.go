package clustertest

import (
	"slices"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// Of two shards with equal shares, the first has the keys b and f, in the slots 3300 and 3168.

func TestConnectionsFollowTheirSlots(t *testing.T) {
	t.Parallel()
	shards := harness.StartShards(t, 2, harness.Options{Nodes: 1})
	from, to := shards[0].Nodes[0], shards[1].Nodes[0]
	subscriber, queuing := from.Dial(), from.Dial()
	converse(t, subscriber, "SSUBSCRIBE b", "[ssubscribe b 1]")
	converse(t, from.Dial(), "SPUBLISH b last", "1", "MSET b 1 {b}2 2", "OK", "CLUSTER COUNTKEYSINSLOT 3300", "2")
	converse(t, queuing, "WATCH b", "OK", "MULTI", "OK", "INCR b", "QUEUED")

	shards.Tool("move", "3300", "--to", "s2")
	moved := "MOVED 3300 " + to.Addr
	expectReply(t, subscriber, "[smessage b last]")
	expectReply(t, subscriber, "[sunsubscribe b 0]")
	converse(t, subscriber, "SSUBSCRIBE b", moved)
	converse(t, queuing, "EXEC", moved, "MULTI", "OK", "INCR f", "QUEUED", "EXEC", "[1]", "CLUSTER COUNTKEYSINSLOT 3300", "0")
	converse(t, to.Dial(), "CLUSTER COUNTKEYSINSLOT 3300", "2", "SSUBSCRIBE b", "[ssubscribe b 1]")
}

func TestScriptsKnowClusterOnlyOnAShard(t *testing.T) {
	t.Parallel()
	shards := harness.StartUnjoined(t, 1, harness.Options{Nodes: 1})
	conn := shards[0].Nodes[0].Dial()
	const slot, count = "EVAL return(redis.pcall('cluster','keyslot','b')) 0", "EVAL return(redis.pcall('cluster','countkeysinslot',3300)) 0"
	const disabled = "ERR This instance has cluster support disabled"
	converse(t, conn, "SET b 1", "OK", slot, disabled, count, disabled)
	shards.Join()
	converse(t, conn, slot, "3300", count, "1")
}

func TestRealReplicaFollowsOneShard(t *testing.T) {
	skipWithout(t, harness.Redis)
	t.Parallel()
	shards := harness.StartShards(t, 2, harness.Options{Nodes: 1})
	master := shards[0].Nodes[0]
	converse(t, master.Dial(), "SET b leaves", "OK", "SET f stays", "OK")
	replica := startRedisReplica(t, shards[0], harness.Redis)
	replica.follow(master)
	replica.await("MGET b f", "[leaves stays]")
	master.Expect("SET f changes", "OK")
	replica.await("GET f", "changes")

	shards.Tool("move", "3300", "--to", "s2")
	replica.await("KEYS *", "[f]")
	shards.Tool("move", "3300", "--to", "s1")
	replica.await("MGET b f", "[leaves changes]")
}

func TestARestartedNodeDoesNotAnswerByTheSlotsThatItOnceHad(t *testing.T) {
	t.Parallel()
	shards := harness.StartUnjoined(t, 2, harness.Options{Nodes: 1})
	n := shards[1].Nodes[0]
	shards.Tool("init")
	shards.Tool("add", n.Addr)
	// These entries draw out the part of the replay in which the shard has no slots.
	for range 20 {
		n.Pipeline(slices.Repeat([]string{"FLUSHALL"}, 1000)...)
	}
	shards.Tool("move", "3300", "--to", "s2")
	for _, calls := range [][]string{{"GET b"}, {"MULTI", "INCR b", "EXEC"}, {"CLUSTER KEYSLOT b"}} {
		n.Kill()
		n.Launch()
		shards[1].WaitFor("the node to serve", func() error {
			conn, err := resptest.Dial(n.Addr)
			if err != nil {
				return err
			}
			defer conn.Close()
			replies, err := conn.Pipeline(resptest.Split(calls...)...)
			if i := slices.IndexFunc(replies, reply.Value.IsError); i >= 0 {
				t.Fatalf("%s: %s", calls[i], replies[i].Text)
			}
			return err
		})
	}
}
