package bench

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/slots"
)

// BenchmarkResharding measures what a client notices while slots move between two shards of three nodes:
// first with many small keys, and then with one big key of each kind.
func BenchmarkResharding(b *testing.B) {
	withTwoShards(b, "small keys", func(r resharding) {
		printTable(whole(*keyCount)+" keys | Keys moved | Keys a second | "+periodHead, r.moveSmallKeys())
	})
	var waits, memory []string
	for _, kind := range collectionKinds {
		withTwoShards(b, kind.name, func(r resharding) {
			m := r.moveCollection(kind)
			waits = append(waits, cells(kind.name+", no move", m.still.cells()), cells(kind.name+", moving", m.moving.cells()))
			memory = append(memory, cells(kind.name, figure(mebibytes(m.size)), m.source.cells(m.size), m.target.cells(m.size)))
		})
	}
	printTable("One key of "+whole(*keyCount)+" elements | "+periodHead, waits)
	printTable("MiB | The key | Source's largest node: before → peak | Growth ÷ key | Target's: before → peak | Growth ÷ key", memory)
}

// A resharding is two shards. The first begins with all slots.
type resharding struct {
	b      *testing.B
	shards harness.Shards
}

func withTwoShards(b *testing.B, what string, f func(resharding)) {
	b.Helper()
	tenureSystem.turn(b, what, func(b *testing.B) { //nolint:thelper // it is a sub-benchmark
		shards := harness.StartUnjoined(b, 2, harness.Options{Binary: *binaryFlag})
		shards.Join()
		shards.WaitSettled()
		f(resharding{b, shards})
	})
}

func (r resharding) first() deployment  { return deploymentOf(r.b, r.shards[0]) }
func (r resharding) second() deployment { return deploymentOf(r.b, r.shards[1]) }

// move returns when both shards have tidied up.
func (r resharding) move(moving slots.Range, to string) {
	r.shards.Tool("move", slots.SetOf(moving).String(), "--to", to)
	r.shards.WaitSettled()
}

// moveSmallKeys moves half of the slots there and back. Only on the way back must the target merge them with keys of its own.
func (r resharding) moveSmallKeys() (rows []string) {
	half := slots.Range{First: slots.Count / 2, Last: slots.Count - 1}
	keys := loadSmallKeys(r.first())
	client := newTraffic(r.b, r.shards.Addrs(), keys)
	still := client.lasting(2 * settling)

	there := client.during(func() { r.move(half, "s2") })
	moved := r.shards[1].Leader().Int("DBSIZE")
	back := client.during(func() { r.move(half, "s1") })

	r.second().expectKeys(r.second().leader, 0)
	client.expectExplained(keys.check(r.first()))
	row := func(name string, p period) string {
		return cells(name, whole(moved), figure(float64(moved)/p.length.Seconds()), p.cells())
	}
	return []string{cells("No move", dash, dash, still.cells()), row("To an empty shard", there), row("Back, among the others", back)}
}

// A collectionMove has the figures of one big key.
type collectionMove struct {
	size           int64 // as the shard counts it
	still, moving  period
	source, target growth
}

func (r resharding) moveCollection(kind collectionKind) (m collectionMove) {
	big := loadCollection(r.first(), kind)
	client := newTraffic(r.b, r.shards.Addrs(), big)
	m.still = client.lasting(settling)
	m.size = r.shards.WaitSettled().Shards[0].Bytes

	slot := slots.Of(collectionKey)
	source, target := watchGrowth(r.shards[0]), watchGrowth(r.shards[1])
	m.moving = client.during(func() { r.move(slots.Range{First: slot, Last: slot}, "s2") })
	m.source, m.target = source(), target()

	r.first().expectKeys(r.first().leader, 0)
	client.expectExplained(big.check(r.second()))
	return m
}

// A growth is the resident memory of a shard's largest node, in bytes.
type growth struct{ before, peak int64 }

// watchGrowth samples a shard's memory until the returned function is called.
func watchGrowth(shard *harness.Cluster) func() growth {
	before, peak := slices.Max(each(shard.Nodes, (*harness.Node).Memory)), shard.WatchMemory()
	return func() growth { return growth{before, peak()} }
}

func (g growth) cells(keySize int64) string {
	return cells(fmt.Sprint(figure(mebibytes(g.before)), " → ", figure(mebibytes(g.peak))), figure(float64(g.peak-g.before)/float64(keySize)))
}
