package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// dash stands for a figure that was not measured.
const dash = "–"

func percentile[T cmp.Ordered](samples []T, p int) T {
	return slices.Sorted(slices.Values(samples))[(len(samples)-1)*p/100]
}

func each[S, T any](samples []S, of func(S) T) []T {
	values := make([]T, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	return values
}

func median[S any, T cmp.Ordered](samples []S, of func(S) T) T {
	return percentile(each(samples, of), 50)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

// figure formats a number with about three significant digits.
func figure(x float64) string {
	switch size := math.Abs(x); {
	case size >= 99.95:
		return humanize.Comma(int64(math.Round(x)))
	case size >= 9.995:
		return fmt.Sprintf("%.1f", x)
	default:
		return fmt.Sprintf("%.2f", x)
	}
}

// whole formats a count.
func whole[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// medianCell formats the median of some figure of the samples.
func medianCell[S any](samples []S, of func(S) float64) string {
	if len(samples) == 0 {
		return dash
	}
	return figure(median(samples, of))
}

// ratios divides each of our samples by theirs of the same round. They may have fewer in a round,
// or only one in all.
func ratios(ours, theirs []float64) (quotients []float64) {
	if len(theirs) == 0 {
		return nil
	}
	for i, sample := range ours {
		quotients = append(quotients, sample/theirs[i*len(theirs)/len(ours)])
	}
	return quotients
}

// ratioCell formats the median and the range of the [ratios].
func ratioCell(ours, theirs []float64) string {
	all := ratios(ours, theirs)
	switch {
	case len(all) == 0:
		return dash
	case slices.Max(all) < 0.01:
		return "**under 0.01**"
	default:
		return fmt.Sprintf("**%.2f** (%.2f to %.2f)", percentile(all, 50), slices.Min(all), slices.Max(all))
	}
}

func cells(texts ...string) string { return strings.Join(texts, " | ") }

func formatTable(head string, rows []string) string {
	var table strings.Builder
	fmt.Fprintf(&table, "\n| %s |\n|---%s|\n", head, strings.Repeat("|--:", strings.Count(head, "|")))
	for _, row := range rows {
		fmt.Fprintf(&table, "| %s |\n", row)
	}
	return table.String() + "\n"
}

func printTable(head string, rows []string) { fmt.Print(formatTable(head, rows)) }
