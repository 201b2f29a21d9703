package bench

import (
	"bytes"
	"encoding/csv"
	"flag"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// A workload is a run of redis-benchmark.
type workload struct {
	name     string
	keys     int // loaded first
	requests int
	args     string
}

var loadsFlag = flag.String("loads", "", "run only the loads whose names match this regular expression")

func chosenWorkloads(b *testing.B) []workload {
	b.Helper()
	pattern, err := regexp.Compile(*loadsFlag)
	must(b, err)
	chosen := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !pattern.MatchString(w.name) })
	if len(chosen) == 0 {
		b.Fatalf("no load's name matches %q", pattern)
	}
	return chosen
}

func (w workload) arguments() string { return fmt.Sprintf("-n %d %s", w.requests, w.args) }

var (
	setEx  = " SET key:__rand_int__ " + value + " EX 300"
	hsetEx = " HSETEX key:__rand_int__ EX 300 FIELDS 1 field:__rand_int__ " + value

	workloads = []workload{
		{"SET EX, lone client", 0, 2_000, "-c 1 -r 1000000" + setEx},
		{"SET EX, 50 clients", 0, 40_000, "-c 50 -r 1000000" + setEx},
		{"SET EX, pipeline 32", 0, 800_000, "-c 50 -P 32 -r 1000000" + setEx},
		{"GET, 50 clients", 100_000, 100_000, "-c 50 -r 100000 GET key:__rand_int__"},
		{"GET, pipeline 32", 100_000, 1_600_000, "-c 50 -P 32 -r 100000 GET key:__rand_int__"},
		{"HSETEX, pipeline 32", 0, 400_000, "-c 50 -P 32 -r 100000" + hsetEx},
		{"EXPIRE GT, pipeline 32", 100_000, 480_000, "-c 50 -P 32 -r 100000 EXPIRE key:__rand_int__ 7200 GT"},
	}
)

// A speed is what redis-benchmark reports.
type speed struct {
	rate     float64 // a second
	p50, p99 float64 // milliseconds
}

func (d deployment) benchmark(addr, args string) speed {
	d.b.Helper()
	host, port, _ := net.SplitHostPort(addr)
	tool := harness.RedisTool(d.b, "redis-benchmark")
	out, err := exec.Command(tool, append([]string{"-h", host, "-p", port, "--csv"}, strings.Fields(args)...)...).CombinedOutput()
	rows, csvErr := csv.NewReader(bytes.NewReader(out)).ReadAll()
	if err != nil || csvErr != nil || len(rows) != 2 {
		d.b.Fatalf("redis-benchmark %s: %v\n%s", args, err, out)
	}
	columns := map[string]float64{}
	for i, name := range rows[0] {
		columns[name], _ = strconv.ParseFloat(rows[1][i], 64) // the first is the command
	}
	return speed{columns["rps"], columns["p50_latency_ms"], columns["p99_latency_ms"]}
}

// A pair is the speeds of one build, with the load on its leader and then on a follower.
type pair struct{ leader, follower speed }

// A round is one turn of each server, in a row.
type round struct {
	redis            speed
	tenure, baseline pair
}

// turn runs the workload on a fresh deployment, against the server that addr chooses.
func (w workload) turn(b *testing.B, s subject, addr func(deployment) string) (result speed) {
	b.Helper()
	s.with(b, w.name, func(d deployment) {
		d.load(w.keys, longLived)
		result = d.benchmark(addr(d), w.arguments())
	})
	return result
}

func leaderAddr(d deployment) string   { return d.leader }
func followerAddr(d deployment) string { return d.follower }

// round takes a baseline that may be nil. The two builds go first in alternate rounds, so that
// neither gains from its place in the order.
func (w workload) round(b *testing.B, number int, baseline *subject) (r round) {
	b.Helper()
	type build struct {
		subject
		result *pair
	}
	builds := []build{{tenure, &r.tenure}}
	if baseline != nil {
		builds = slices.Insert(builds, number%2, build{*baseline, &r.baseline})
	}
	r.redis = w.turn(b, redis, leaderAddr)
	for _, build := range builds {
		build.result.leader = w.turn(b, build.subject, leaderAddr)
	}
	for _, build := range builds {
		build.result.follower = w.turn(b, build.subject, followerAddr)
	}
	return r
}

// BenchmarkRates reports medians over the rounds. A ratio is taken within each round.
func BenchmarkRates(b *testing.B) {
	baseline := baselineSubject(b)
	results := make([][]round, len(workloads))
	for number := range *rounds {
		for i, w := range workloads {
			results[i] = append(results[i], w.round(b, number, baseline))
		}
	}
	reportRates(b, results)
	if baseline != nil {
		reportBaseline(results)
	}
}

// reportRates takes the rounds of each workload.
func reportRates(b *testing.B, results [][]round) {
	b.Helper()
	var rows []string
	var bars []bar
	for i, rs := range results {
		cell := func(of func(round) speed) string {
			return fmt.Sprintf("%.1f | %.2f, %.2f", median(rs, func(r round) float64 { return of(r).rate / 1000 }),
				median(rs, func(r round) float64 { return of(r).p50 }), median(rs, func(r round) float64 { return of(r).p99 }))
		}
		againstRedis := func(r round) float64 { return r.tenure.leader.rate / r.redis.rate }
		rows = append(rows, fmt.Sprintf("%s | %s | %s | %s | %.2f", workloads[i].name,
			cell(func(r round) speed { return r.redis }), cell(func(r round) speed { return r.tenure.leader }),
			medianAndRange(rs, againstRedis),
			median(rs, func(r round) float64 { return r.tenure.follower.rate / r.tenure.leader.rate })))
		bars = append(bars, bar{workloads[i].name, median(rs, againstRedis)})
	}
	printTable("Load | Redis, 1000/s | p50, p99 ms | Tenure, 1000/s | p50, p99 ms | Tenure ÷ Redis | Follower ÷ leader", rows)
	drawChart(b, bars)
}

// medianAndRange formats a ratio that is taken within each round.
func medianAndRange[R any](rs []R, ratio func(R) float64) string {
	var ratios []float64
	for _, r := range rs {
		ratios = append(ratios, ratio(r))
	}
	return fmt.Sprintf("**%.2f** (%.2f to %.2f)", percentile(ratios, 50), percentile(ratios, 0), percentile(ratios, 100))
}
