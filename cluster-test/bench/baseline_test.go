package bench

import (
	"flag"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var baselineFlag = flag.String("baseline", "", "a git revision, or the absolute path of an executable, that BenchmarkRates compares the working tree with")

// baselineSubject returns the build that -baseline names, or nil without that flag.
func baselineSubject(b *testing.B) *subject {
	b.Helper()
	binary := *baselineFlag
	if binary == "" {
		return nil
	}
	if !filepath.IsAbs(binary) {
		binary = harness.BinaryAt(b, *baselineFlag)
	}
	start := func(b *testing.B) deployment {
		b.Helper()
		return startBinary(b, binary)
	}
	return &subject{"Baseline", start}
}

// reportBaseline compares the two builds. It takes the rounds of each workload.
func reportBaseline(results [][]round) {
	var rows []string
	for i, rs := range results {
		rows = append(rows, fmt.Sprintf("%s | %.2f | %.2f | %s | %s", workloads[i].name,
			median(rs, func(r round) float64 { return r.baseline.leader.rate / r.redis.rate }),
			median(rs, func(r round) float64 { return r.tenure.leader.rate / r.redis.rate }),
			medianAndRange(rs, func(r round) float64 { return r.tenure.leader.rate / r.baseline.leader.rate }),
			medianAndRange(rs, func(r round) float64 { return r.tenure.follower.rate / r.baseline.follower.rate })))
	}
	printTable("Load | Baseline ÷ Redis | Tenure ÷ Redis | Tenure ÷ baseline | The same on a follower", rows)
}
