package bench

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// A workload is one command, which some clients send over and over with random keys.
type workload struct {
	operation
	name              string
	clients, pipeline int
	requests          int
	keys              int // how many the commands draw from
	charted           bool
}

// An operation is a command, with what is needed to compare it and to check it.
type operation struct {
	command   string // each randomPart in it is replaced
	writes    bool
	needsKeys bool
	etcdJob   string // empty if etcd has nothing like it
	// isReached tells by a key's TTL whether the command has found or changed the key.
	isReached func(ttl int64) bool
}

// randomPart is what redis-benchmark replaces with a number of as many digits.
const randomPart = "__rand_int__"

var (
	setEx = operation{
		command: "SET key:__rand_int__ " + value + " EX 300", writes: true, etcdJob: "put",
		isReached: func(ttl int64) bool { return ttl > 0 },
	}
	hsetEx = operation{
		command: "HSETEX key:__rand_int__ EX 300 FIELDS 1 field:__rand_int__ " + value, writes: true, etcdJob: "put-field",
		isReached: func(ttl int64) bool { return ttl == -1 },
	}
	expireGT = operation{
		command: "EXPIRE key:__rand_int__ 7200 GT", writes: true, needsKeys: true,
		isReached: func(ttl int64) bool { return ttl > 3600 },
	}
	get = operation{
		command: "GET key:__rand_int__", needsKeys: true, etcdJob: "get",
		isReached: func(ttl int64) bool { return ttl > 0 },
	}

	workloads = []workload{
		{setEx, "SET EX, lone client", 1, 1, 2000, million, false},
		{setEx, "SET EX, 50 clients", 50, 1, 40_000, million, true},
		{setEx, "SET EX, pipeline 32", 50, 32, 800_000, million, true},
		{hsetEx, "HSETEX, pipeline 32", 50, 32, 400_000, 100_000, false},
		{expireGT, "EXPIRE GT, pipeline 32", 50, 32, 480_000, 100_000, false},
		{get, "GET, 50 clients", 50, 1, 100_000, 100_000, true},
		{get, "GET, pipeline 32", 50, 32, 1_600_000, 100_000, true},
	}
)

func chosenWorkloads(b *testing.B) []workload {
	b.Helper()
	chosen := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !chosenLoads.MatchString(w.name) })
	if len(chosen) == 0 {
		b.Fatalf("no load's name matches %q", chosenLoads)
	}
	return chosen
}

// A speed is the outcome of a workload. The latency is that of a whole pipeline.
type speed struct {
	Rate     float64 // commands a second
	P50, P99 float64 // milliseconds
}

func (s speed) thousands() float64 { return s.Rate / 1000 }

// run has send run the workload, on the data that it needs, and checks its effect.
func (w workload) run(d deployment, send func() speed) speed {
	d.b.Helper()
	if w.needsKeys {
		d.load(w.keys, longLived)
	}
	result := send()
	w.checkEffect(d)
	return result
}

// checkEffect looks at some keys, because a command can do nothing without being an error.
func (w workload) checkEffect(d deployment) {
	d.b.Helper()
	const sample = 20_000
	var commands [][]string
	for i := range sample {
		commands = append(commands, []string{"TTL", key(i)})
	}
	replies, err := d.dial(d.leader).Pipeline(commands...)
	must(d.b, err)
	reached := 0.0
	for _, ttl := range replies {
		if !ttl.IsError() && w.isReached(ttl.Int) {
			reached++
		}
	}
	expected := sample * -math.Expm1(-float64(w.requests)/float64(w.keys))
	if reached < expected-6*math.Sqrt(expected) {
		d.b.Fatalf("%s reached %.0f of %d keys, want about %.0f", w.name, reached, sample, expected)
	}
}

// send runs redis-benchmark, which exits with an error at the first error reply.
func (w workload) send(b *testing.B, addr string) speed {
	b.Helper()
	host, port, _ := net.SplitHostPort(addr)
	args := fmt.Sprintf("-h %s -p %s --csv -c %d -P %d -n %d -r %d %s", host, port, w.clients, w.pipeline, w.requests, w.keys, w.command)
	out, err := exec.Command(harness.RedisTool(b, "redis-benchmark"), strings.Fields(args)...).CombinedOutput()
	rows, csvErr := csv.NewReader(bytes.NewReader(out)).ReadAll()
	if err != nil || csvErr != nil || len(rows) != 2 {
		b.Fatalf("redis-benchmark %s: %v\n%s", args, err, out)
	}
	columns := map[string]float64{}
	for i, name := range rows[0] {
		columns[name], _ = strconv.ParseFloat(rows[1][i], 64) // the first is the command
	}
	return speed{columns["rps"], columns["p50_latency_ms"], columns["p99_latency_ms"]}
}

// runOnEtcd runs for a fixed time, because the same number of requests could take minutes.
func (w workload) runOnEtcd(c etcdCluster) speed {
	c.b.Helper()
	if w.needsKeys {
		c.fill(w.keys)
	}
	return askEtcd[speed](c, c.leader, w.etcdJob, "-duration=3s",
		fmt.Sprint("-keys=", w.keys), fmt.Sprint("-clients=", w.clients), fmt.Sprint("-batch=", w.pipeline))
}
