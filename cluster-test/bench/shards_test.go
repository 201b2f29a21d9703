package bench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var syncDelay = flag.Duration("sync-delay", 200*time.Millisecond, "what BenchmarkShards adds to each sync")

// BenchmarkShards compares the writes of one shard with those of three, from the same clients. Large values
// and slow syncs make the log the limit, as all the nodes share one machine's processors. It then measures idle shards.
func BenchmarkShards(b *testing.B) {
	var rates, holdings []string
	var rateOfOne float64
	for _, count := range []int{1, 3} {
		tenureSystem.turn(b, fmt.Sprint(count), func(b *testing.B) { //nolint:thelper // it is a sub-benchmark
			shards := harness.StartShards(b, count, harness.Options{Binary: *binaryFlag, InterceptSyncs: true})
			t := measureThroughput(b, shards)
			if count == 1 {
				rateOfOne = t.rate()
			}
			rates = append(rates, cells(whole(count), figure(t.rate()), "**"+figure(t.rate()/rateOfOne)+"**", t.cells()))
			holdings = append(holdings, holdingRows(b, shards)...)
		})
	}
	printTable(fmt.Sprintf("Shards, with syncs %v slower | Writes a second | ÷ one shard | Entries a second | KiB of values in an entry | "+
		"Cores in use, of %d: nodes | Clients", *syncDelay, runtime.NumCPU()), rates)
	printTable("Node | Keys | Share, % | Data, MiB | Resident, MiB", holdings)
	tenureSystem.turn(b, "idle", measureIdleShards)
}

// A throughput is what all shards have done, up to a moment or between two.
type throughput struct {
	seconds         float64
	writes, entries int64
	// These are seconds of processor time.
	nodes, clients float64
}

func (t throughput) since(earlier throughput) throughput {
	return throughput{
		t.seconds - earlier.seconds, t.writes - earlier.writes, t.entries - earlier.entries, t.nodes - earlier.nodes, t.clients - earlier.clients,
	}
}

func (t throughput) rate() float64 { return float64(t.writes) / t.seconds }

func (t throughput) cells() string {
	return cells(figure(float64(t.entries)/t.seconds), figure(float64(t.writes*largeValueSize)/1024/float64(t.entries)),
		figure(t.nodes/t.seconds), figure(t.clients/t.seconds))
}

// measureThroughput makes all keys at full speed, and then has them overwritten with slow syncs.
func measureThroughput(b *testing.B, shards harness.Shards) throughput {
	b.Helper()
	const warmUp, length = 3 * time.Second, 20 * time.Second
	writers := connectLargeWriters(b, shards)
	must(b, writers.all((*largeWriter).fill))
	for _, n := range shards.Nodes() {
		n.Syncs.Delay(*syncDelay)
	}

	leaders, began := each(shards, leaderOf), time.Now()
	soFar := func() throughput {
		t := throughput{
			seconds: time.Since(began).Seconds(), writes: writers.acknowledged(),
			nodes: processorSecondsOf(b, shards.Nodes()), clients: processorSeconds(b, os.Getpid()),
		}
		for _, leader := range leaders {
			t.entries += leader.Info().Int("raft_applied_index")
		}
		return t
	}
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var writing errgroup.Group
	writing.Go(func() error { return writers.all(func(w *largeWriter) error { return w.overwrite(ctx) }) })
	time.Sleep(warmUp)
	before := soFar()
	time.Sleep(length)
	after := soFar()
	stop()
	must(b, writing.Wait())
	must(b, writers.all((*largeWriter).check))
	return after.since(before)
}

func leaderOf(shard *harness.Cluster) *harness.Node { return shard.Leader() }

func processorSecondsOf(b *testing.B, nodes []*harness.Node) (sum float64) {
	b.Helper()
	for _, n := range nodes {
		sum += processorSeconds(b, n.PID())
	}
	return sum
}

// holdingRows says how much of the data each node has.
func holdingRows(b *testing.B, shards harness.Shards) (rows []string) {
	b.Helper()
	for _, shard := range shards {
		d := deploymentOf(b, shard)
		for _, n := range shard.Nodes {
			keys, data := n.Int("DBSIZE"), int64(d.number(n.Addr, "used_memory_dataset"))
			rows = append(rows, cells(fmt.Sprintf("%s, of %d nodes", n, len(shards.Nodes())), whole(keys), figure(100*float64(keys)/largeKeys),
				figure(mebibytes(data)), figure(mebibytes(n.Memory()))))
		}
	}
	return rows
}

// measureIdleShards measures the same idle clusters before and after they become shards. The last row charges the
// whole difference to the other shards, although a shard would spend some of it alone.
func measureIdleShards(b *testing.B) { //nolint:thelper // it is a sub-benchmark
	const count = 8
	shards := harness.StartUnjoined(b, count, harness.Options{Binary: *binaryFlag})
	apart := measureIdleCost(b, shards)
	shards.Join()
	shards.Tool("rebalance")
	shards.WaitSettled()
	joined := measureIdleCost(b, shards)
	perOther := idleCost{(joined.leader - apart.leader) / (count - 1), (joined.follower - apart.follower) / (count - 1)}
	printTable("Processor time when idle, ms a second | A leader | A follower", []string{
		cells(fmt.Sprint(count, " separate clusters"), apart.cells()),
		cells(fmt.Sprint("The same, as ", count, " shards"), joined.cells()),
		cells("The difference, for each other shard", perOther.cells()),
	})
}

// An idleCost is the mean processor time of a node, in milliseconds a second.
type idleCost struct{ leader, follower float64 }

func (c idleCost) cells() string { return cells(figure(c.leader), figure(c.follower)) }

func measureIdleCost(b *testing.B, shards harness.Shards) idleCost {
	b.Helper()
	const calmDown, length = 2 * time.Second, 15 * time.Second
	var followers []*harness.Node
	for _, shard := range shards {
		followers = append(followers, shard.Followers()...)
	}
	leaders := each(shards, leaderOf)
	mean := func(nodes []*harness.Node) float64 { return 1000 * processorSecondsOf(b, nodes) / float64(len(nodes)) }
	time.Sleep(calmDown)
	leader, follower := mean(leaders), mean(followers)
	time.Sleep(length)
	return idleCost{(mean(leaders) - leader) / length.Seconds(), (mean(followers) - follower) / length.Seconds()}
}
