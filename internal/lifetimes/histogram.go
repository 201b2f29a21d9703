// Package lifetimes summarises the TTLs of a set of keys, for "tenure ttls".
//
// A [Histogram] is given each key with its TTL. It draws how many keys fall in each range of TTLs, and
// lists the most common prefixes among the keys that never expire.
package lifetimes

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

// A bucket counts the TTLs, in milliseconds, that are at most upTo and too long for the previous bucket.
type bucket struct {
	upTo  int64
	label string
}

var buckets = [...]bucket{
	{second, "up to 1 s"},
	{10 * second, "up to 10 s"},
	{minute, "up to 1 min"},
	{10 * minute, "up to 10 min"},
	{hour, "up to 1 h"},
	{6 * hour, "up to 6 h"},
	{day, "up to 1 day"},
	{7 * day, "up to 7 days"},
	{30 * day, "up to 30 days"},
	{math.MaxInt64, "longer"},
}

// A Histogram counts keys by TTL. Its memory is bounded, however many keys it is given. The zero value
// is empty.
type Histogram struct {
	expiring   [len(buckets)]int64
	persistent prefixTree
}

// Add counts a key, given the reply to PTTL for it. It ignores a key that no longer exists.
func (h *Histogram) Add(key string, pttl int64) {
	if pttl == -1 {
		h.persistent.add(key, 0)
	} else if pttl >= 0 {
		i := slices.IndexFunc(buckets[:], func(b bucket) bool { return pttl <= b.upTo })
		h.expiring[i]++
	}
}

// Draw writes the histogram, and then the prefixes that have the most keys without a deadline.
func (h *Histogram) Draw(w io.Writer) error {
	var rows []row
	total := h.persistent.keys
	for i, keys := range h.expiring {
		rows = append(rows, row{buckets[i].label, keys})
		total += keys
	}
	text := "No keys.\n"
	if total > 0 {
		text = "Keys by the time that they have left, of " + humanize.Comma(total) + ":\n" +
			chart(append(rows, row{"no deadline", h.persistent.keys}), total)
	}
	if h.persistent.keys > 0 {
		text += "\nKeys with no deadline, by prefix:\n" + chart(h.persistent.largest(), h.persistent.keys)
	}
	_, err := io.WriteString(w, text)
	return err
}

type row struct {
	label string
	keys  int64
}

// chart draws a bar for each row. It rounds up, so that every row with any keys has a visible bar.
func chart(rows []row, total int64) string {
	const longestBar = 30
	var labelWidth int
	var most int64
	for _, r := range rows {
		labelWidth = max(labelWidth, len([]rune(r.label)))
		most = max(most, r.keys)
	}
	var b strings.Builder
	for _, r := range rows {
		bar := strings.Repeat("█", int((r.keys*longestBar+most-1)/most))
		line := fmt.Sprintf("  %-*s  %*s  %5.1f%%  %s",
			labelWidth, r.label, len(humanize.Comma(most)), humanize.Comma(r.keys), 100*float64(r.keys)/float64(total), bar)
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}
