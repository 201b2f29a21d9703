package clients

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/slots"
)

// A clusterLibrary is a library with a cluster client.
type clusterLibrary struct {
	library
	// mayFailInMoves is set if the library gives its caller errors while slots move, as it does with Redis.
	mayFailInMoves bool
}

func clusterLibraries() []clusterLibrary {
	// with gives one of [libraries] another program, unless its own has the modes for a cluster.
	with := func(name string, command ...string) library {
		all := libraries()
		l := all[slices.IndexFunc(all, func(l library) bool { return l.name == name })]
		if len(command) > 0 {
			l.command = command
		}
		return l
	}
	socketIO := func(name, adapter string) library {
		return library{name, []string{"node", "node/socket-io-cluster.js", adapter}, "node/package.json", `"socket.io"`, nil}
	}
	return []clusterLibrary{
		{library: with("jedis")},
		{library: with("lettuce")},
		{library: with("go-redis")},
		{library: with("rueidis")},
		{library: with("ioredis", "node", "node/ioredis-cluster.js")},
		{library: with("node-redis", "node", "node/node-redis-cluster.js")},
		{library: with("redis-py", python(), "python/redis_py_cluster.py")},
		{library: with("bullmq", "node", "node/bullmq-cluster.js")},
		{library: socketIO("socket-io", "plain")},
		{library: socketIO("socket-io-sharded", "sharded"), mayFailInMoves: true},
	}
}

// TestShards has all the libraries share nine nodes. Each passes its checks. Then they write together,
// while a shard loses its leader, and while the slots move.
func TestShards(t *testing.T) {
	skipUnlessBuilt(t)
	shards := harness.StartShards(t, 3, harness.Options{})
	redisAddr := startRedisCluster(t, shards[0])
	seed := shards[0].Followers()[0].Addr
	testClusterTools(t, shards, seed)

	var passed []clusterLibrary
	for _, l := range clusterLibraries() {
		t.Run(l.name, func(t *testing.T) {
			for _, addr := range []string{redisAddr, seed} {
				flushCluster(t, addr)
				expectChecks(t, run(t, "", l.with("cluster", addr)...))
			}
			if l.has("leases") {
				expectChecks(t, run(t, "", l.with("cluster-leases", seed)...))
			}
			passed = append(passed, l)
		})
	}
	if len(passed) > 0 {
		writeThroughChanges(t, shards, seed, passed)
	}
}

// startRedisCluster returns the address of one of three masters.
func startRedisCluster(t *testing.T, waiter *harness.Cluster) string {
	t.Helper()
	addrs := make([]string, 3)
	for i := range addrs {
		_, busPort, _ := net.SplitHostPort(harness.FreeAddr(t))
		addrs[i] = harness.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", busPort)
	}
	run(t, "", slices.Concat([]string{harness.RedisTool(t, "redis-cli"), "--cluster-yes", "--cluster", "create"}, addrs)...)
	for _, addr := range addrs {
		waiter.WaitFor("Redis Cluster to form", func() error {
			info := server{t, addr}.cli("", "CLUSTER", "INFO")
			if !strings.Contains(info, "cluster_state:ok") {
				return fmt.Errorf("%s says %s", addr, info)
			}
			return nil
		})
	}
	return addrs[0]
}

func flushCluster(t *testing.T, addr string) {
	t.Helper()
	run(t, "", harness.RedisTool(t, "redis-cli"), "--cluster-only-masters", "--cluster", "call", addr, "FLUSHALL")
}

// rotateSlots gives each shard's slots to the next, but for one. A shard without slots would drop out of
// CLUSTER SLOTS, and socket.io would no longer count the subscribers on its nodes.
func rotateSlots(shards harness.Shards) {
	listed := shards.WaitSettled().Shards
	for i, from := range listed {
		first := from.Slots.Ranges()[0].First
		shards.Tool("move", from.Slots.Without(slots.SetOf(slots.Range{First: first, Last: first})).String(), "--to", listed[(i+1)%len(listed)].Name)
	}
	shards.WaitSettled()
}

func writeThroughChanges(t *testing.T, shards harness.Shards, seed string, libs []clusterLibrary) {
	t.Helper()
	writers := make([]*writer, len(libs))
	for i, l := range libs {
		writers[i] = startWriter(t, l.with("cluster-writes", seed, l.name))
	}
	// waitSteady returns how many writes each has made by then.
	waitSteady := func() (counts []int) {
		for _, w := range writers {
			counts = append(counts, len(w.history()))
		}
		for i, w := range writers {
			counts[i] = len(w.waitSteadyAfter(shards[0], counts[i]))
		}
		return counts
	}

	started := waitSteady()
	// The death comes first, and alone, because Lettuce reads the topology after a death or a move. If a node dies during
	// that, Lettuce waits out its command timeout of a minute.
	shards[0].Leader().Kill()
	recovered := waitSteady()
	rotateSlots(shards)
	waitSteady()

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "\nlibrary\tversion\tevent\tlongest pause\twrites\terrors\tfirst error")
	for i, l := range libs {
		writers[i].stop()
		writes := writers[i].history()
		death, moves := writes[started[i]-1:recovered[i]], writes[recovered[i]-1:]
		fmt.Fprintf(table, "%s\t%s\ta death\t%s\n\t\tmoves\t%s\n", l.name, l.version(t), summarize(death), summarize(moves))
		if failed := failures(slices.Concat(writes[:started[i]], moves)); len(failed) > 0 && !l.mayFailInMoves {
			t.Errorf("%s had %d errors apart from those at the death. The first: %s", l.name, len(failed), failed[0].err)
		}
		requirePresentInShards(t, seed, l.name, writes)
	}
}

func summarize(writes []write) string {
	return fmt.Sprintf("%d ms\t%s", longestPause(writes).Milliseconds(), countWrites(writes))
}

func requirePresentInShards(t *testing.T, seed, prefix string, writes []write) {
	t.Helper()
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{seed}, ReadTimeout: harness.Timeout})
	defer client.Close()
	pipeline, reads := client.Pipeline(), make([]*redis.StringCmd, len(writes))
	for i := range writes {
		reads[i] = pipeline.Get(t.Context(), fmt.Sprint(prefix, ":", i+1))
	}
	_, _ = pipeline.Exec(t.Context()) // each read has its own error
	for i, read := range reads {
		if writes[i].acked && read.Val() != strconv.Itoa(i+1) {
			t.Fatalf("write %d was acknowledged, but now there is %s", i+1, read)
		}
	}
}
