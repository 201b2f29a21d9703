// Package lifetimes summarises the TTLs of a set of keys, for "tenure ttls" and the console.
//
// A [Timeline] counts keys by the time that they have left, and [Prefixes] by how their names begin. A
// [Histogram] draws both as text: the first for all keys, and the second for those that never expire.
package lifetimes

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// shownPrefixes is how many prefixes a Histogram lists.
const shownPrefixes = 10

// A Histogram counts keys by TTL. Its memory is bounded, however many keys it is given. The zero value
// is empty.
type Histogram struct {
	expiring   Timeline
	persistent Prefixes
}

// Add counts a key, given the reply to PTTL for it. It ignores a key that no longer exists.
func (h *Histogram) Add(key string, pttl int64) {
	if pttl == -1 {
		h.persistent.Add(key, Tally{Keys: 1})
	} else if pttl >= 0 {
		h.expiring.Add(pttl, 0)
	}
}

// Draw writes the histogram, and then the prefixes that have the most keys without a deadline.
func (h *Histogram) Draw(w io.Writer) error {
	var rows []row
	var keys int64
	persistent := h.persistent.Total().Keys
	total := persistent
	for i, r := range h.expiring.Ranges() {
		keys, total = keys+r.Keys, total+r.Keys
		switch {
		case r.UpTo == 0:
			rows = append(rows, row{r.Label, keys})
		case buckets[i].drawn:
			rows, keys = append(rows, row{"up to " + r.Label, keys}), 0
		}
	}
	text := "No keys.\n"
	if total > 0 {
		text = "Keys by the time that they have left, of " + humanize.Comma(total) + ":\n" +
			chart(append(rows, row{"no deadline", persistent}), total)
	}
	if persistent > 0 {
		text += "\nKeys with no deadline, by prefix:\n" + chart(prefixRows(&h.persistent), persistent)
	}
	_, err := io.WriteString(w, text)
	return err
}

type row struct {
	label string
	keys  int64
}

// prefixRows returns a row for each of the prefixes with the most keys, and one for all the other keys.
func prefixRows(p *Prefixes) (rows []row) {
	largest, others := p.Largest(shownPrefixes, func(t Tally) int64 { return t.Keys })
	for _, prefix := range largest {
		rows = append(rows, row{strconv.Quote(prefix.Prefix), prefix.Keys})
	}
	if others.Keys > 0 {
		rows = append(rows, row{"all others", others.Keys})
	}
	return rows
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
