package bench

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// compareShare is the part of each load that a turn of BenchmarkCompare runs.
const compareShare = 0.25

var viaFollower = flag.Bool("follower", false, "make BenchmarkCompare send its loads to a follower")

// A cost is a build's speed in one turn, and the processor time that it took for a command.
type cost struct {
	speed
	leader, follower float64 // microseconds; the follower's is the mean of the two
}

// BenchmarkCompare runs two builds of Tenure in short turns, without Redis.
func BenchmarkCompare(b *testing.B) {
	baseline := baselineSubject(b)
	if baseline == nil {
		b.Fatal("there is nothing to compare with: name a baseline")
	}
	var rows []string
	for _, w := range chosenWorkloads(b) {
		w.requests = int(float64(w.requests) * compareShare)
		builds := [2]subject{*baseline, tenure}
		results := make([][2]cost, *rounds)
		for number := range results {
			for _, i := range []int{number % 2, 1 - number%2} {
				builds[i].with(b, w.name, func(d deployment) { results[number][i] = d.cost(w) })
			}
		}
		both := func(format string, of func(cost) float64) string {
			return fmt.Sprintf(format+" → "+format,
				median(results, func(r [2]cost) float64 { return of(r[0]) }), median(results, func(r [2]cost) float64 { return of(r[1]) }))
		}
		rows = append(rows, fmt.Sprintf("%s | %s | %s | %s | %s | %s", w.name,
			both("%.1f", func(c cost) float64 { return c.rate / 1000 }),
			medianAndRange(results, func(r [2]cost) float64 { return r[1].rate / r[0].rate }),
			both("%.2f", func(c cost) float64 { return c.p99 }),
			both("%.2f", func(c cost) float64 { return c.leader }),
			both("%.2f", func(c cost) float64 { return c.follower })))
	}
	printTable("Baseline → Tenure | 1000/s | Tenure ÷ baseline | p99, ms | Leader's CPU, µs a command | A follower's", rows)
}

func (d deployment) cost(w workload) cost {
	d.load(w.keys, longLived)
	addr := d.leader
	if *viaFollower {
		addr = d.follower
	}
	nodes := slices.Insert(d.cluster.Followers(), 0, d.cluster.Leader())
	before := d.processorTimes(nodes)
	result := d.benchmark(addr, w.arguments())
	after := d.processorTimes(nodes)
	each := func(node int) float64 {
		return float64((after[node] - before[node]).Microseconds()) / float64(w.requests)
	}
	return cost{result, each(0), (each(1) + each(2)) / 2}
}

func (d deployment) processorTimes(nodes []*harness.Node) (times []time.Duration) {
	for _, n := range nodes {
		process, err := procfs.NewProc(d.number(n.Addr, "process_id"))
		must(d.b, err)
		stat, err := process.Stat()
		must(d.b, err)
		times = append(times, time.Duration(stat.CPUTime()*float64(time.Second)))
	}
	return times
}
