package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// BenchmarkScale compares a cluster of a million keys with one of ten million. The two take
// turns at each measure. It needs about 14 GB of memory.
func BenchmarkScale(b *testing.B) {
	sizes := [2]int{million, 10 * million}
	var both [2]deployment
	var terms [2]int
	for i, keys := range sizes {
		both[i] = startTenure(b)
		terms[i] = both[i].number(both[i].leader, "raft_term")
		both[i].loadInBulk(keys)
	}
	var rows []string
	compare := func(name string, turns int, measure func(d deployment, keys int) float64) {
		var samples [][2]float64
		for range turns {
			samples = append(samples, [2]float64{measure(both[0], sizes[0]), measure(both[1], sizes[1])})
		}
		rows = append(rows, fmt.Sprintf("%s | %.2f | %.2f | **%.2f**", name,
			median(samples, func(s [2]float64) float64 { return s[0] }), median(samples, func(s [2]float64) float64 { return s[1] }),
			median(samples, func(s [2]float64) float64 { return s[1] / s[0] })))
	}
	compare("Snapshot on all nodes at once, s", *rounds, func(d deployment, _ int) float64 { return saveAll(d).Seconds() })
	time.Sleep(2 * settling)
	compare("The leader's memory, GB", 1, func(d deployment, _ int) float64 { return float64(d.cluster.Leader().Memory()) / 1e9 })
	perCommand := func(command string, requests int) func(deployment, int) float64 {
		return func(d deployment, keys int) float64 {
			w := workload{operation: operation{command: command}, clients: 50, pipeline: 32, requests: requests, keys: keys}
			return 1e6 / w.send(b, d.leader).Rate
		}
	}
	compare("GET, pipeline 32, µs", 3**rounds, perCommand(get.command, 640_000))
	compare("SET EX, pipeline 32, µs", 3**rounds, perCommand("SET key:__rand_int__ "+value+" EX 3600", 160_000))
	for _, d := range both {
		saveAll(d)
	}
	compare("A follower's restart, s", 1, func(d deployment, _ int) float64 { return comeBack(d, func(*harness.Node) {}).Seconds() })
	compare("An erased follower's catch-up, s", 1, func(d deployment, _ int) float64 { return comeBack(d, (*harness.Node).Erase).Seconds() })
	rows = append(rows, fmt.Sprintf("Elections | %d | %d | ",
		both[0].number(both[0].leader, "raft_term")-terms[0], both[1].number(both[1].leader, "raft_term")-terms[1]))
	printTable(" | 1 million keys | 10 million | Ratio", rows)
}

func saveAll(d deployment) time.Duration {
	await(d.b, "earlier snapshots", func() bool {
		busy := 0
		for _, n := range d.cluster.Nodes {
			busy += d.number(n.Addr, "rdb_bgsave_in_progress")
		}
		return busy == 0
	})
	d.load(1, longLived) // or there might be nothing new to save
	index, began := d.number(d.leader, "raft_applied_index"), time.Now()
	for _, n := range d.cluster.Nodes {
		await(d.b, "a follower", func() bool { return d.number(n.Addr, "raft_applied_index") >= index })
		d.do(n.Addr, "BGSAVE")
	}
	for _, n := range d.cluster.Nodes {
		await(d.b, "a snapshot", func() bool { return d.number(n.Addr, "raft_snapshot_index") >= index })
	}
	return time.Since(began)
}

// comeBack kills a follower, and returns how long it then takes to vote and serve again.
func comeBack(d deployment, meanwhile func(*harness.Node)) time.Duration {
	n := d.cluster.Followers()[0]
	n.Kill()
	meanwhile(n)
	began := time.Now()
	n.Launch()
	n.WaitInfo("to be back", func(i harness.Info) bool { return i.Ready() && i["raft_voter"] == "1" })
	return time.Since(began)
}
