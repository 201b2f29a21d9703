package bench

import (
	"flag"
	"slices"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var viaFollower = flag.Bool("follower", false, "make BenchmarkCompare send its loads to a follower")

// A cost is a build's speed in one turn, and the processor time that it took for a command.
type cost struct {
	speed
	leader, follower float64 // microseconds; the follower's is the mean of the two
}

// BenchmarkCompare runs two builds of Tenure in short turns, without the other systems.
func BenchmarkCompare(b *testing.B) {
	baseline := baselineSubject(b)
	if baseline == nil {
		b.Fatal("there is nothing to compare with: name a baseline")
	}
	var rows []string
	for _, w := range chosenWorkloads(b) {
		w.requests /= 4
		costs := map[system][]cost{}
		for round := range *rounds {
			for _, build := range slices.Insert([]subject{tenure}, round%2, *baseline) {
				build.with(b, w.name, func(d deployment) { costs[build.system] = append(costs[build.system], w.cost(d)) })
			}
		}
		before, after := costs[baselineSystem], costs[tenureSystem]
		both := func(of func(cost) float64) string { return medianCell(before, of) + " → " + medianCell(after, of) }
		rows = append(rows, cells(w.name, both(cost.thousands), ratioCell(each(after, cost.thousands), each(before, cost.thousands)),
			both(func(c cost) float64 { return c.P99 }),
			both(func(c cost) float64 { return c.leader }),
			both(func(c cost) float64 { return c.follower })))
	}
	printTable("Baseline → Tenure | 1000/s | Tenure ÷ baseline | p99, ms | Leader's CPU, µs a command | A follower's", rows)
}

func (w workload) cost(d deployment) cost {
	addr := d.leader
	if *viaFollower {
		addr = d.follower
	}
	nodes := slices.Insert(d.cluster.Followers(), 0, d.cluster.Leader())
	seconds := func(n *harness.Node) float64 { return processorSeconds(d.b, n.PID()) }
	var before, after []float64
	result := w.run(d, func() speed {
		before = each(nodes, seconds)
		result := w.send(d.b, addr)
		after = each(nodes, seconds)
		return result
	})
	perCommand := func(node int) float64 { return (after[node] - before[node]) * 1e6 / float64(w.requests) }
	return cost{result, perCommand(0), (perCommand(1) + perCommand(2)) / 2}
}

func processorSeconds(b *testing.B, pid int) float64 {
	b.Helper()
	process, err := procfs.NewProc(pid)
	must(b, err)
	stat, err := process.Stat()
	must(b, err)
	return stat.CPUTime()
}
