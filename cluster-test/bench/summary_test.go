package bench

import (
	"cmp"
	"slices"
	"testing"
)

// A measure is a row of the summary.
type measure struct {
	group   group
	name    string
	unit    string
	charted bool
}

// A group is the benchmark that a measure comes from. The groups are in the summary's order.
type group int

const (
	ratesGroup group = iota
	memoryGroup
	failoverGroup
	expiryGroup
	restartGroup
)

// A summaryRow has each system's samples of a measure, in the order of the rounds.
type summaryRow struct {
	measure
	samples map[system][]float64
	// isLowerBound marks the systems that were not waited for to the end.
	isLowerBound map[system]bool
}

// A summary is the main figures of a run, side by side.
type summary []summaryRow

// results is the summary of this run, which the benchmarks add to.
var results summary

func (s *summary) row(m measure) summaryRow {
	if i := slices.IndexFunc(*s, func(r summaryRow) bool { return r.measure == m }); i >= 0 {
		return (*s)[i]
	}
	row := summaryRow{m, map[system][]float64{}, map[system]bool{}}
	*s = append(*s, row)
	slices.SortStableFunc(*s, func(a, b summaryRow) int { return cmp.Compare(a.group, b.group) })
	return row
}

func (s *summary) add(m measure, of system, sample float64) {
	row := s.row(m)
	row.samples[of] = append(row.samples[of], sample)
}

func (r summaryRow) cell(of system) string {
	samples := r.samples[of]
	switch {
	case len(samples) == 0:
		return dash
	case r.isLowerBound[of]:
		return "over " + figure(percentile(samples, 50))
	default:
		return figure(percentile(samples, 50))
	}
}

func systemColumns() string {
	return cells(each(systems, func(s system) string { return string(s) })...)
}

func (s summary) table() string {
	rows := each(s, func(r summaryRow) string {
		return cells(r.name+", "+r.unit, cells(each(systems, r.cell)...), ratioCell(r.samples[tenureSystem], r.samples[redisSystem]))
	})
	return formatTable(cells("Measure", systemColumns(), "Tenure ÷ Redis (range)"), rows)
}

func TestSummaryTakesRatiosWithinRounds(t *testing.T) {
	var s summary
	pause, rate := measure{failoverGroup, "Pause", "ms", true}, measure{ratesGroup, "SET", "1000/s", true}
	for _, sample := range []float64{1000, 2000} {
		s.add(pause, redisSystem, sample)
	}
	for _, sample := range []float64{100, 200, 600, 800} {
		s.add(pause, tenureSystem, sample)
	}
	s.add(rate, etcdSystem, 5.126)
	s.row(rate).isLowerBound[etcdSystem] = true
	const want = `
| Measure | Redis | Redis, WAITAOF | etcd | Tenure | Tenure ÷ Redis (range) |
|---|--:|--:|--:|--:|--:|
| SET, 1000/s | – | – | over 5.13 | – | – |
| Pause, ms | 1,000 | – | – | 200 | **0.20** (0.10 to 0.40) |

`
	if got := s.table(); got != want {
		t.Errorf("got%swant%s", got, want)
	}
}
