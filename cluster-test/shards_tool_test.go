package clustertest

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// smallShards are of one node each, for tests without a failover.
var smallShards = harness.Options{Nodes: 1, Flags: []string{quickElection}}

func startTwoShards(t *testing.T) harness.Shards {
	t.Helper()
	return harness.StartShards(t, 2, smallShards)
}

func shardArgs(n *harness.Node, line string) []string {
	return strings.Fields("shard " + line + " --addr " + n.Addr)
}

// expectSlots takes the shards' slots in their order, as in "s1 0-99; s2 100-16383".
func expectSlots(t *testing.T, n *harness.Node, want string) {
	t.Helper()
	var report sharding.Report
	if err := json.Unmarshal([]byte(succeed(t, shardArgs(n, "list --json")...)), &report); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range report.Shards {
		got = append(got, strings.TrimSpace(s.Name+" "+s.Slots.String()))
	}
	if strings.Join(got, "; ") != want {
		t.Fatalf("the slots are %q, want %s", got, want)
	}
}

const spreadKeys = 300

func writeSpreadKeys(n *harness.Node) {
	var lines []string
	for i := range spreadKeys {
		lines = append(lines, fmt.Sprintf("SET key%d %[1]d", i))
	}
	n.Pipeline(lines...)
}

// expectSpreadKeys reads with a cluster client that knows only one address.
func expectSpreadKeys(t *testing.T, addr string) {
	t.Helper()
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{addr}, ReadTimeout: harness.Timeout})
	defer client.Close()
	for i := range spreadKeys {
		got, err := client.Get(t.Context(), fmt.Sprint("key", i)).Int()
		if err != nil || got != i {
			t.Fatalf("key%d is %d (%v)", i, got, err)
		}
	}
}

func loadLibrary(t *testing.T, n *harness.Node, answer string) {
	t.Helper()
	code := "#!lua name=lib\nredis.register_function('answer', function() return '" + answer + "' end)"
	if v, err := n.Try("FUNCTION", "LOAD", "REPLACE", code); err != nil || v.IsError() {
		t.Fatal(v.Text, err)
	}
}

func TestTheShardToolGrowsAndShrinksACluster(t *testing.T) {
	t.Parallel()
	shards := harness.StartUnjoined(t, 3, smallShards)
	a, b, c := shards[0].Nodes[0], shards[1].Nodes[0], shards[2].Nodes[0]
	writeSpreadKeys(a)
	loadLibrary(t, a, "old")
	for _, line := range []string{"list", "rebalance", "add " + b.Addr} {
		fail(t, "the cluster of "+a.Addr+" has no shards. To make it the first, run: tenure shard init", shardArgs(a, line)...)
	}
	a.Pipeline("SELECT 1", "SET k v")
	fail(t, "database 1", shardArgs(a, "init")...)
	a.Pipeline("SELECT 1", "DEL k")
	expectPhrases(t, shards.Tool("init"), "CROSSSLOT", "SELECT", "MOVED", "now shard s1")
	expectPhrases(t, shards.Tool("init"), "is shard s1 already")

	fail(t, "the addresses look swapped", shardArgs(b, "add "+a.Addr)...)
	fail(t, "is that its peer port?", shardArgs(a, "add "+b.PeerAddr)...)
	b.Expect("SET k v", "OK")
	fail(t, "keys", shardArgs(a, "add "+b.Addr)...)
	b.Expect("DEL k", "1")
	expectPhrases(t, shards.Tool("add", b.Addr), "now shard s2", "from s1 to s2: lib")
	expectPhrases(t, shards.Tool("add", b.Addr), "is shard s2 already", "no slots yet")
	expectPhrases(t, succeed(t, shardArgs(b, "add redis://"+c.Addr+" --name east")...), "now shard east")
	fail(t, "is shard s2 already", shardArgs(a, "add "+b.Addr+" --name west")...)
	expectPhrases(t, shards.Tool("rebalance", "--dry-run"), "Would move 5461 slots (5462-10922) from s1 to s2")
	expectSlots(t, a, "s1 0-16383; s2; east")

	loadLibrary(t, a, "new")
	fail(t, "different code for the library lib", shardArgs(a, "rebalance")...)
	expectOn([]*harness.Node{b, c}, "FUNCTION FLUSH", "OK")
	shards.Tool("rebalance")
	expectSlots(t, c, "s1 0-5461; s2 5462-10922; east 10923-16383")
	expectOn(shards.Nodes(), "FCALL answer 0", "new")
	expectSpreadKeys(t, a.Addr)

	fail(t, "no shard is named s9. The shards are s1, s2, east", shardArgs(a, "move 0 --to s9")...)
	fail(t, "CLUSTER KEYSLOT", shardArgs(a, "move {ada} --to s2")...)
	fail(t, "16384", shardArgs(a, "move 0-16384 --to s2")...)
	succeed(t, shardArgs(b, "move 5000-6000 --to east")...)
	expectSlots(t, a, "s1 0-4999; s2 6001-10922; east 5000-6000,10923-16383")

	fail(t, "nothing was changed: s1 is the first shard", shardArgs(a, "remove s1")...)
	expectPhrases(t, succeed(t, shardArgs(c, "remove east")...), "east is no longer a shard")
	expectSlots(t, a, "s1 0-4999,13192-16383; s2 5000-13191")
	expectSpreadKeys(t, b.Addr)
	fail(t, "this node is of east, which is no longer a shard", "status", "--addr", c.Addr)
	fail(t, "is not ready: this node's shard has been removed", "health", "--addr", c.Addr)
	fail(t, "has been removed", shardArgs(a, "add "+c.Addr)...)
}

func TestANewShardNeedsThePasswordOfTheOthers(t *testing.T) {
	t.Parallel()
	shards := harness.StartUnjoined(t, 2, smallShards)
	a, b := shards[0].Nodes[0], shards[1].Nodes[0]
	shards.Tool("init")
	add := shardArgs(a, "add "+b.Addr+" --password secret")
	a.Expect("ACL SETUSER default resetpass >secret", "OK")
	fail(t, b.Addr+" needs none", add...)
	b.Expect("ACL SETUSER default resetpass >another", "OK")
	fail(t, "All shards need the same password", add...)
}

func TestAMoveOutlivesItsToolAndTheToolItsNode(t *testing.T) {
	t.Parallel()
	shards := harness.StartUnjoined(t, 2, harness.Options{})
	source, target := shards[0], shards[1]
	writeSpreadKeys(source.Leader())
	shards.Join()
	holdMoves(source, "load")

	interrupted := startPiped(t, tenure(t, shardArgs(source.Leader(), "rebalance")...))
	interrupted.readUntil("Moving 8192 slots")
	if err := interrupted.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	interrupted.readUntil("run this command again")
	if interrupted.cmd.Wait() == nil {
		t.Fatal("the tool exited with 0, although the move is under way")
	}
	expectPhrases(t, succeed(t, "status", "--addr", target.Nodes[0].Addr), "Shard s2.", "Moving 8192 slots (8192-16383) from s1 to s2")

	cancelled := startPiped(t, tenure(t, shardArgs(target.Leader(), "rebalance")...))
	cancelled.readUntil("is under way already")
	expectPhrases(t, shards.Tool("cancel", "s1"), "s1 keeps 8192-16383")
	expectPhrases(t, cancelled.readUntil("That move will not resume"), "the move was cancelled")
	if cancelled.cmd.Wait() == nil {
		t.Fatal("the tool exited with 0, although the move was cancelled")
	}
	expectPhrases(t, shards.Tool("cancel", "s1"), "No slots are moving from s1")
	expectPhrases(t, shards.Tool("list"), "was cancelled: an operator cancelled it (at 20", " UTC)")

	holdMoves(source, "freeze")
	leader := source.Leader()
	survivor := startPiped(t, tenure(t, shardArgs(leader, "rebalance")...))
	survivor.readUntil("Moving 8192 slots")
	leader.Kill()
	holdMoves(source, "")
	survivor.readUntil("The slots are spread evenly.")
	if err := survivor.cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	expectSlots(t, target.Nodes[0], "s1 0-8191; s2 8192-16383")
	expectSpreadKeys(t, target.Nodes[0].Addr)
}

func TestDevRunsShardsAndKeepsTheirSlots(t *testing.T) {
	t.Parallel()
	port, dir := portsInARow(t, 9), t.TempDir()
	dev := []string{"dev", "--port", strconv.Itoa(port), "--dir", dir, "--console-listen", ""}
	last := &harness.Node{Addr: fmt.Sprint("127.0.0.1:", port+8)}
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{last.Addr}, ReadTimeout: harness.Timeout})
	defer client.Close()

	run := startPiped(t, tenure(t, append(dev, "--shards", "3")...))
	expectPhrases(t, run.readUntil("Ctrl-C"), "Shard s3, slots 10923-16383:", "n9  "+last.Addr, "redis-cli -c")
	key := tagIn(slots.SetOf(slots.Range{First: 0, Last: 99}), "k")
	if err := client.Set(t.Context(), key, "v", 0).Err(); err != nil {
		t.Fatal(err)
	}
	succeed(t, shardArgs(last, "move 0-99 --to s2")...)
	run.stop(syscall.SIGTERM)

	fail(t, "was made with --shards 3", dev...)
	fail(t, "was made with --shards 3", append(dev, "--shards", "2")...)

	run = startPiped(t, tenure(t, append(dev, "--shards", "3")...))
	expectPhrases(t, run.readUntil("Ctrl-C"), "Shard s2, slots 0-99,5462-10922:")
	succeed(t, shardArgs(last, "move 0-99 --to s3")...)
	if got, err := client.Get(t.Context(), key).Result(); got != "v" {
		t.Fatalf("%s is %q (%v)", key, got, err)
	}
	succeed(t, shardArgs(last, "remove s3")...)
	run.stop(syscall.SIGTERM)

	run = startPiped(t, tenure(t, append(dev, "--shards", "3")...))
	expectPhrases(t, run.readUntil("Ctrl-C"), "Shard s3 has been removed")
	run.stop(syscall.SIGTERM)
}
