package feed

import (
	"cmp"
	"math"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A Record is one of those that [Held.Encode] writes. It lets backups be merged and split without
// loading their held expiries.
type Record struct {
	tag byte
	// Feed is set if the record begins a feed, and Key if it names one of the feed's keys.
	Feed ID
	Key  string
	// Rank is the place of an expiry's key among those of its feed, in the order of their names.
	Rank   int
	packed string
}

// ReadRecord reads a record whose tag has been read, and has passed [IsRecordTag]. It reports errors through r.
func ReadRecord(tag byte, r *wire.Reader) Record {
	switch tag {
	case tagFeed:
		return RecordOfFeed(ID{r.Size(keyspace.Databases - 1), r.Text()})
	case tagKey:
		return RecordOfKey(r.Text())
	}
	return Record{tag: tagExpiry, Rank: r.Size(math.MaxInt), packed: r.Text()}
}

// RecordOfFeed returns the record that begins a feed.
func RecordOfFeed(id ID) Record { return Record{tag: tagFeed, Feed: id} }

// RecordOfKey returns the record that names a key.
func RecordOfKey(key string) Record { return Record{tag: tagKey, Key: key} }

// IsFeed reports whether the record begins a feed. The feed's keys follow, and then its expiries.
func (rec Record) IsFeed() bool { return rec.tag == tagFeed }

// IsKey reports whether the record names a key.
func (rec Record) IsKey() bool { return rec.tag == tagKey }

// IsExpiry reports whether the record holds an expiry.
func (rec Record) IsExpiry() bool { return rec.tag == tagExpiry }

// Append encodes the record, with its tag.
func (rec Record) Append(b []byte) []byte {
	b = append(b, rec.tag)
	switch rec.tag {
	case tagFeed:
		return wire.AppendString(wire.AppendSize(b, rec.Feed.DB), rec.Feed.Key)
	case tagKey:
		return wire.AppendString(b, rec.Key)
	}
	return wire.AppendString(wire.AppendSize(b, rec.Rank), rec.packed)
}

// Compare gives the order in which [Held.Encode] writes the feeds.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.DB, other.DB), strings.Compare(id.Key, other.Key))
}
