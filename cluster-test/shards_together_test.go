package clustertest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/reshard"
	"github.com/tenuredb/tenure/internal/resptest"
	"github.com/tenuredb/tenure/protocol/sharding"
)

func TestShardsShareUsersPoliciesAndMessages(t *testing.T) {
	t.Parallel()
	shards := harness.StartUnjoined(t, 3, smallShards)
	nodes := shards.Nodes()
	nodes[0].Expect("ACL SETUSER early on >pw +@all ~*", "OK")
	shards.Join()
	shards.Tool("rebalance")

	nodes[1].Expect("ACL SETUSER late on >pw +@all ~*", "OK")
	nodes[2].Expect("EXPIRY POLICY SET cache: DEFAULT 3600000", "OK")
	expectOn(nodes, "AUTH early pw", "OK")
	expectOn(nodes, "AUTH late pw", "OK")
	for i, s := range shards.WaitSettled().Shards {
		key := "cache:" + tagIn(s.Slots, "k")
		nodes[i].Expect("SET "+key+" v", "OK")
		if nodes[i].Int("TTL "+key) <= 0 {
			t.Fatalf("the policy does not hold on %s", s.Name)
		}
	}

	var subscribers []*resptest.Conn
	for _, n := range nodes {
		conn := n.Dial()
		send(t, conn, "SUBSCRIBE news")
		expectReply(t, conn, "[subscribe news 1]")
		subscribers = append(subscribers, conn)
	}
	for _, n := range nodes {
		n.Int("PUBLISH news " + n.Name)
		for _, conn := range subscribers {
			expectReply(t, conn, "[message news "+n.Name+"]")
		}
	}

	expectPhrases(t, succeed(t, "member", "list", "--addr", nodes[1].Addr), "members of shard s2")
	expectPhrases(t, succeed(t, "credentials", "--addr", nodes[1].Addr), "only shard s2")
	fail(t, "In shard s2: ", "member", "remove", nodes[0].Name, "--addr", nodes[1].Addr)
}

func TestAShardThatIsDownCostsOnlyItsOwnSlots(t *testing.T) {
	t.Parallel()
	shards := startTwoShards(t)
	keys := []string{tagIn(keptByFirst, "k"), tagIn(keptBySecond, "k")}
	for down := range shards {
		up := 1 - down
		dead, live := shards[down].Nodes[0], shards[up].Nodes[0]
		silence := fmt.Sprintf("shard s%d does not answer", down+1)
		dead.Kill()
		live.Restart()
		shards[up].WaitHealthy()
		live.Expect("SET "+keys[up]+" v", "OK")
		live.Expect("GET "+keys[up], "v")
		expectCode(t, live.Do("GET "+keys[down]), "MOVED")

		out, err := tenure(t, "status", "--json", "--addr", live.Addr).Output()
		var status struct {
			Leader, Shard string
			Shards        []sharding.ShardReport
		}
		if err == nil || json.Unmarshal(out, &status) != nil || status.Leader != live.Name || status.Shards[down].Unreachable == "" {
			t.Fatalf("status --json gave %v, and\n%s", err, out)
		}
		if down == 0 { // the shard records its addresses in its own log, and then cannot tell the first
			expectCode(t, live.Do("SHARD ADD s2 "+live.PeerAddr), "UNCERTAIN")
			expectCode(t, live.Do("SHARD CANCEL s1"), "CLUSTERDOWN")
		}
		if down == 1 {
			fail(t, silence, shardArgs(live, "move 0 --to s2 --patience 1ms")...)
			fail(t, "--force does not give up its 8192 slots", shardArgs(live, "remove s2 --force")...)
			expectPhrases(t, fail(t, "add --yes", "recover", "--dir", dead.Dir), "only that shard is recovered")
			dead.Recover()
		}
		shards[down].StartAll()
		shards.WaitSettled()
	}
	shards.Tool("move", keptBySecond.String(), "--to", "s1")
	shards[1].KillAll()
	first := shards[0].Nodes[0]
	expectPhrases(t, succeed(t, "status", "--addr", first.Addr), "tenure shard remove s2 --force")
	shards.Tool("remove", "s2", "--force")
	first.Expect("GET "+keys[1], "v")
	first.Expect("ACL SETUSER ada", "OK")
}

func TestShardsProveThemselvesByTheClusterSecret(t *testing.T) {
	t.Parallel()
	options := func(secret, password string) harness.Options {
		return harness.Options{Nodes: 1, Password: password, Flags: []string{quickElection, "--cluster-secret", secret}}
	}
	shards := harness.StartShards(t, 2, options(clusterSecret, "pw"))
	first := shards[0].Nodes[0]
	add := func(address string) []string { return shardArgs(first, "add "+address+" --password pw") }

	stranger := harness.Start(t, options("another secret, just as long", "pw")).Nodes[0]
	fail(t, "secret", append(add(stranger.Addr), "--patience", "1ms")...)
	stranger.Expect("MSET a 1 b 2", "OK")

	newcomer := harness.Start(t, options(clusterSecret, "")).Nodes[0]
	fail(t, newcomer.Addr+" needs none", add("redis://default@"+newcomer.Addr)...)
	// The tool refuses it, but the command does not. Like the tool, this repeats the command until it succeeds.
	err := reshard.Persist(t.Context(), harness.Timeout, func() error {
		v := first.Do("SHARD ADD s3 " + newcomer.PeerAddr)
		if v.IsError() {
			return reshard.Classify(rediserr.Reply(v.Text))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	odd := harness.Start(t, options(clusterSecret, "other")).Nodes[0]
	expectPhrases(t, succeed(t, add("redis://:other@"+odd.Addr)...), "now shard s4", "warning: s4 refuses the credentials of --addr")

	// All shards have the same users, so this would leave the newcomer without any password.
	file := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(file, []byte("second"), 0o600); err != nil {
		t.Fatal(err)
	}
	succeed(t, "password", "add", file, "--addr", first.Addr, "--password", "pw")
	fail(t, "in shard s3: nothing was changed, as n1 has no --requirepass", "password", "clear", "--addr", first.Addr, "--password", "second")
}

func TestNoClientIsSentToAClusterThatHasTakenAShardsPlace(t *testing.T) {
	t.Parallel()
	shards := startTwoShards(t)
	first, second, key := shards[0].Nodes[0], shards[1].Nodes[0], tagIn(keptBySecond, "k")
	awaitCode := func(want reply.Code) {
		t.Helper()
		shards[0].WaitFor(string(want), func() error {
			if got := first.Do("GET " + key); got.Code() != want {
				return fmt.Errorf("the reply is %s", got.Text)
			}
			return nil
		})
	}
	second.Expect("SET "+key+" v", "OK")
	second.Kill()
	own := second.Dir
	second.Dir = t.TempDir()
	shards[1].StartAll()
	awaitCode(reply.ClusterDown)
	fail(t, "that cluster has an address of s2", shardArgs(first, "add "+second.Addr)...)

	second.Kill()
	second.Dir = own
	shards[1].StartAll()
	awaitCode(reply.Moved)
	second.Expect("GET "+key, "v")
}
