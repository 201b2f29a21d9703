package compare

import (
	"context"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tenuredb/tenure/internal/importer"
)

// An aspect is something about a key that is compared by itself: an importer.Part, or one of these.
type aspect int

const (
	contents = aspect(importer.Contents)

	keyType     = aspect(importer.Parts) // which includes whether the key exists
	keyDeadline = keyType + 1
	oneElement  = keyType + 2
)

// absent is the kind of a key or an element that does not exist.
const absent = "none"

// A summary is what one side had under a name at one look.
type summary struct {
	importer.Key
	parts            [importer.Parts]digest
	droppedDeadlines bool // its members have deadlines, which the rules leave out
}

// A digest stands for the elements of one part.
type digest struct {
	sum   uint64
	count int // of the elements, or of a string's bytes
}

func (s *summary) kind() string {
	if s.State() == importer.Absent {
		return absent
	}
	return s.Type()
}

// sight returns what the summary shows of an aspect.
func (s *summary) sight(a aspect) sight {
	v := sight{kind: s.kind()}
	switch {
	case s.State() != importer.Present:
		v.blurred = a != keyType && s.State() != importer.Absent
	case a == keyDeadline:
		v.deadline, v.end = s.Deadline(), s.Deadline()
	case a == keyType:
		v.end = s.Deadline()
	default:
		v.digest, v.end = s.parts[a], s.Deadline()
	}
	return v
}

// summarize reads the named keys. Of a key for whose place whole returns false, it finds only the type and the
// deadline. whole may be nil.
func (r *rules) summarize(ctx context.Context, d *importer.Database, names []string, whole func(place int) bool) ([]summary, error) {
	keys, err := d.Probe(ctx, names)
	if err != nil {
		return nil, err
	}
	summaries := make([]summary, len(keys))
	for i, k := range keys {
		summaries[i].Key = k
	}
	return summaries, d.Read(ctx, keys, func(places []int) error {
		for _, i := range places {
			if whole != nil && !whole(i) {
				keys[i].Stop()
				continue
			}
			for _, e := range keys[i].Page() {
				r.add(&summaries[i], e)
			}
		}
		return nil
	})
}

// add adds an element to a summary. The pieces of a string and the items of a list are chained, as their order
// matters. The hashes of other elements are summed, as each server lists those in an order of its own.
func (r *rules) add(s *summary, e importer.Element) {
	d := &s.parts[e.Part]
	switch s.Type() {
	case "string":
		if d.count == 0 {
			e.Value = withoutCachedCount(e.Value)
		}
		d.sum = xxh3.HashStringSeed(e.Value, d.sum)
		d.count += len(e.Value)
		return
	case "list":
		d.sum = xxh3.HashStringSeed(e.Value, d.sum)
	default:
		normal := r.normalize(s.Type(), e)
		s.droppedDeadlines = s.droppedDeadlines || normal.Deadline != e.Deadline
		sum := xxh3.HashStringSeed(normal.Value, xxh3.HashStringSeed(e.Name, uint64(normal.Deadline)))
		for _, word := range e.Words {
			sum = xxh3.HashStringSeed(word, sum)
		}
		d.sum += sum
	}
	d.count++
}

// withoutCachedCount blanks the count in the header of a HyperLogLog, which PFCOUNT stores in Redis but not in Tenure.
func withoutCachedCount(s string) string {
	const from, to = 8, 16
	if len(s) < to || !strings.HasPrefix(s, "HYLL\x00") && !strings.HasPrefix(s, "HYLL\x01") {
		return s
	}
	return s[:from] + strings.Repeat("\x00", to-from) + s[to:]
}

// shortestScore returns the one spelling of a score that has the fewest digits. Servers spell the same
// number in different ways, such as 0.1 and 0.10000000000000001.
func shortestScore(text string) string {
	score, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		return text
	case score == 0: // Redis keeps the sign of a zero only in a large sorted set
		return "0"
	}
	return strconv.FormatFloat(score, 'g', -1, 64)
}
