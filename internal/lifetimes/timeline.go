package lifetimes

import "slices"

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
	drawn bool // otherwise a Histogram adds it to the next
}

var buckets = [...]bucket{
	{second, "1 s", true},
	{10 * second, "10 s", true},
	{30 * second, "30 s", false},
	{minute, "1 min", true},
	{5 * minute, "5 min", false},
	{10 * minute, "10 min", true},
	{30 * minute, "30 min", false},
	{hour, "1 h", true},
	{3 * hour, "3 h", false},
	{6 * hour, "6 h", true},
	{12 * hour, "12 h", false},
	{day, "1 day", true},
	{3 * day, "3 days", false},
	{7 * day, "7 days", true},
	{30 * day, "30 days", true},
	{0, "longer", true},
}

// A Timeline counts keys, and their memory, by the time that they have left. The zero value is empty.
type Timeline struct {
	counts [len(buckets)]struct{ keys, bytes int64 }
}

// A Range is the keys that have at most UpTo milliseconds left, and more than those of the previous
// Range. UpTo is 0 in the last, which has no end.
type Range struct {
	UpTo        int64
	Label       string
	Keys, Bytes int64
}

// Add counts a key that has ttl milliseconds left.
func (t *Timeline) Add(ttl, bytes int64) {
	i := slices.IndexFunc(buckets[:], func(b bucket) bool { return ttl <= b.upTo || b.upTo == 0 })
	t.counts[i].keys++
	t.counts[i].bytes += bytes
}

// Ranges returns all the ranges, soonest first.
func (t *Timeline) Ranges() (ranges []Range) {
	for i, b := range buckets {
		ranges = append(ranges, Range{b.upTo, b.label, t.counts[i].keys, t.counts[i].bytes})
	}
	return ranges
}
