package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// BenchmarkRestart times a server from the start of its process until it holds all its keys and
// serves them. Its snapshot is in the page cache, and every other server is idle.
func BenchmarkRestart(b *testing.B) {
	keys := 10 * *keyCount
	restart := measure{restartGroup, fmt.Sprintf("Restart with %s keys", humanize.Comma(int64(keys))), "s", true}
	redisDir := b.TempDir()
	redisSystem.turn(b, "load", func(b *testing.B) { //nolint:thelper // it is a sub-benchmark
		d := startLoneRedis(b, redisDir)
		d.loadInBulk(keys)
		d.do(d.leader, "SAVE")
	})
	var nodes deployment
	if tenureSystem.isChosen() {
		nodes = startTenure(b)
		nodes.loadInBulk(keys)
		saveAll(nodes)
		time.Sleep(settling)
	}
	for range *rounds {
		redisSystem.turn(b, "restart", func(b *testing.B) { //nolint:thelper // it is a sub-benchmark
			results.add(restart, redisSystem, restartRedis(b, redisDir, keys).Seconds())
		})
		if tenureSystem.isChosen() {
			results.add(restart, tenureSystem, nodes.restartFollower(keys).Seconds())
			time.Sleep(settling) // its collector may still be at work
		}
	}
}

func restartRedis(b *testing.B, dir string, keys int) time.Duration {
	b.Helper()
	began := time.Now()
	d := startLoneRedis(b, dir)
	await(b, "Redis to load", func() bool { return d.number(d.leader, "loading") == 0 })
	d.expectServing(d.leader, keys)
	return time.Since(began)
}

func (d deployment) restartFollower(keys int) time.Duration {
	applied := d.number(d.leader, "raft_applied_index")
	n := d.cluster.Followers()[0]
	n.Kill()
	began := time.Now()
	n.Launch()
	// A follower that is behind would let the leader answer.
	n.WaitInfo("to be back", func(i harness.Info) bool { return i.Ready() && i.Int("raft_applied_index") >= int64(applied) })
	d.expectServing(n.Addr, keys)
	return time.Since(began)
}

func (d deployment) expectServing(addr string, keys int) {
	d.b.Helper()
	d.expectKeys(addr, keys)
	if got := d.do(addr, "GET", key(keys-1)).Text; got != value {
		d.b.Fatalf("the last key holds %q", got)
	}
}
