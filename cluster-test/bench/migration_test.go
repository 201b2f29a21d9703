package bench

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// A migration has the figures of one round. Rates are in thousands a second.
type migration struct {
	set, setWithReplica float64 // pipelined SET on the cluster
	copying, catchingUp float64
	paced               float64 // at which the source was written while its lag was sampled
	lag                 []time.Duration
	toolMemory          int64
}

// BenchmarkMigration measures tenure import --follow beside the cluster's own rate of pipelined SET, and what a Redis
// replica takes from that rate.
func BenchmarkMigration(b *testing.B) {
	set := workloads[slices.IndexFunc(workloads, func(w workload) bool { return w.name == "SET EX, pipeline 32" })]
	all := make([]migration, *rounds)
	for i := range all {
		m := &all[i]
		tenure.with(b, "SET", func(d deployment) { m.set = set.send(d.b, d.leader).thousands() })
		tenure.with(b, "follow", m.follow)
		tenure.with(b, "replica", func(d deployment) {
			host, port, _ := net.SplitHostPort(d.follower)
			replica := harness.StartRedis(d.b, "--replicaof", host, port)
			await(d.b, "the replica to attach", func() bool { return d.info(replica, "master_link_status") == "up" })
			m.setWithReplica = set.send(d.b, d.leader).thousands()
			await(d.b, "the replica's keys", func() bool { return d.do(replica, "DBSIZE").Int == d.do(d.leader, "DBSIZE").Int })
		})
	}
	rate := func(name string, of func(migration) float64) string {
		return cells(name, medianCell(all, of), ratioCell(each(all, of), each(all, func(m migration) float64 { return m.set })))
	}
	printTable("Rate | 1000/s | ÷ SET (range)", []string{
		cells("SET EX, pipeline 32", medianCell(all, func(m migration) float64 { return m.set }), dash),
		rate("The first copy", func(m migration) float64 { return m.copying }),
		rate("Catching up with a burst", func(m migration) float64 { return m.catchingUp }),
		rate("Following a steady load", func(m migration) float64 { return m.paced }),
		rate("SET with a Redis replica attached", func(m migration) float64 { return m.setWithReplica }),
	})
	lag := func(p int) string {
		return medianCell(all, func(m migration) float64 { return milliseconds(percentile(m.lag, p)) })
	}
	printTable("Lag under the steady load in ms: p50 | p99 | The tool's memory after the copy, MiB", []string{
		cells(lag(50), lag(99), medianCell(all, func(m migration) float64 { return mebibytes(m.toolMemory) })),
	})
}

func (m *migration) follow(d deployment) {
	source := startLoneRedis(d.b, d.b.TempDir(), "--repl-diskless-sync-delay", "0")
	source.loadInBulk(*keyCount)
	binary, began := cmp.Or(*binaryFlag, harness.Binary(d.b)), time.Now()
	tool := harness.StartProgram(d.b, binary, "import", "--follow", "--from", source.leader, "--addr", d.leader)
	await(d.b, "the copy", func() bool {
		if tool.Exited() {
			d.b.Fatal("the tool has exited")
		}
		return d.info(d.leader, "import_stage") == "following"
	})
	m.copying = float64(*keyCount) / milliseconds(time.Since(began))
	m.toolMemory = harness.AnonymousMemory(d.b, tool.PID())
	d.expectKeys(d.leader, *keyCount)

	began = time.Now()
	source.load(*keyCount, longLived)
	d.awaitWritesOf(source)
	m.catchingUp = float64(*keyCount) / milliseconds(time.Since(began))

	m.followSteadyLoad(d, source)
	if copies := source.number(source.leader, "sync_full"); copies != 1 {
		d.b.Fatalf("the source sent %d snapshots", copies)
	}
}

// followSteadyLoad writes to the source at half of the rate of SET, and samples the lag meanwhile.
func (m *migration) followSteadyLoad(d, source deployment) {
	const length, pipeline = 10 * time.Second, 100
	interval := time.Duration(pipeline * float64(time.Millisecond) / (m.set / 2))
	conn, done := source.dial(source.leader), make(chan error, 1)
	go func() {
		var err error
		sent, began := 0, time.Now()
		for due := began; err == nil && time.Since(began) < length; due = due.Add(interval) {
			time.Sleep(time.Until(due))
			commands := make([][]string, pipeline)
			for i := range commands {
				commands[i] = longLived((sent + i) % *keyCount)
			}
			_, err = conn.Pipeline(commands...)
			sent += pipeline
		}
		m.paced = float64(sent) / milliseconds(time.Since(began))
		done <- err
	}()
	for ; len(done) == 0; time.Sleep(20 * time.Millisecond) {
		m.lag = append(m.lag, d.awaitWritesOf(source))
	}
	must(d.b, <-done)
}

// awaitWritesOf writes a key to the source, and returns how long it takes to arrive.
func (d deployment) awaitWritesOf(source deployment) time.Duration {
	d.b.Helper()
	conn, began := d.dial(d.leader), time.Now()
	defer conn.Close()
	stamp := strconv.FormatInt(began.UnixNano(), 10)
	source.do(source.leader, "SET", "marker", stamp)
	for ; time.Since(began) < patience; time.Sleep(time.Millisecond) {
		got, err := conn.Do("GET", "marker")
		must(d.b, err)
		if got.Text == stamp {
			return time.Since(began)
		}
	}
	d.b.Fatal("gave up waiting for the source's writes")
	return 0
}
