package clustertest

import (
	"fmt"
	"net"
	"syscall"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func TestMigrationFollowsARedisClusterOntoShards(t *testing.T) {
	t.Parallel()
	// The keys b, c and a are in the slots 3300, 7365 and 15495. So the first master and the second shard each have two of them.
	low, high := startClusterNode(t), startClusterNode(t)
	low.lines("CLUSTER ADDSLOTSRANGE 0 9999", "CLUSTER SET-CONFIG-EPOCH 1")
	high.lines("CLUSTER ADDSLOTSRANGE 10000 16383", "CLUSTER SET-CONFIG-EPOCH 2")
	high.do("CLUSTER", "MEET", low.host, low.port, low.bus)
	shards := harness.StartUnjoined(t, 2, harness.Options{Flags: []string{quickElection}})
	shards.Tool("init")
	shards.Tool("add", shards[1].Nodes[0].Addr)
	shards.Tool("move", "5000-16383", "--to", "s2")
	s := followScene{Cluster: shards[1], t: t, from: net.JoinHostPort(low.host, low.port)}
	masters := map[string]clusterNode{"b": low, "c": low, "a": high}
	for _, master := range []clusterNode{low, high} {
		s.awaitAnswer(master.session, "CLUSTER INFO", "cluster_state:ok")
		master.do(libraryNamed("lib", "1")...)
	}
	rounds := 0
	write := func() {
		rounds++
		for key, master := range masters {
			master.lines("INCR "+key, fmt.Sprintf("SET {%s}%d v EX 600", key, rounds))
		}
	}
	write()
	startImport(t, s.from, s.Nodes[0].Addr, "--follow", "--dry-run").expect(0, "the target is empty")
	run := s.follow(s.Nodes[0]).await("caught up")
	startTool(t, "shard", "move", "0", "--to", "s2", "--addr", s.Nodes[0].Addr).expect(1, "follows a source")

	// The first shard gets ahead of the second, and the next run begins from there.
	s.KillAll()
	write()
	waitReply(shards[0], shards[0].Nodes[0], "GET b", "2")
	run.signal(syscall.SIGKILL)
	run.wait()
	s.StartAll()
	shards.WaitSettled()
	run = s.follow(s.Nodes[0]).await("caught up")
	shards[0].Leader().Kill()
	write()
	shards[0].StartAll()
	shards.WaitSettled()
	startCompare(t, s.from, s.Nodes[0].Addr).expect(0, "12 keys compared: 12 equal")

	write()
	low.lines("CONFIG SET min-replicas-to-write 999")
	high.lines("CONFIG SET min-replicas-to-write 999")
	s.end("--cut-over").expect(0, "Cut over")
	run.expect(0, "Resuming", "Cut over")
	for key := range masters {
		n := shards.Owner(key).Nodes[0]
		n.Expect("INCR "+key, "5")
		n.Expect("FCALL lib_f 0", "1")
	}
	shards.Tool("rebalance")
}
