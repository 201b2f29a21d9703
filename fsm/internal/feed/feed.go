// Package feed builds the entries of expiry feeds, and holds back those that a full feed cannot take.
//
// A feed is a stream that an expiry policy names. It gets an entry for each key or element that
// expires under the policy. Package store does the appending.
package feed

import (
	"strconv"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/policy"
)

// maxKey is the most bytes of a key that the entry for one of its elements repeats.
// Without it, one long key with many fields could outgrow any memory.
const maxKey = 4096

// An Expiry is an expiry of the keyspace, with what its policy asks of its entry in the feed.
type Expiry struct {
	keyspace.Expiry
	MaxLen int64 // of the feed; 0 for none

	keyLength  int  // of the whole key, if Key is only its beginning
	partial    bool // Elements leaves out some that no entry would have room for
	withValues bool
}

// NewExpiry applies a policy to an expiry.
func NewExpiry(e keyspace.Expiry, p *policy.Policy) Expiry {
	fed := Expiry{Expiry: e, withValues: p.WithValues, MaxLen: p.MaxLen}
	if e.Element != nil && len(e.Key) > maxKey {
		fed.Key, fed.keyLength = e.Key[:maxKey], len(e.Key)
	}
	return fed
}

// Fields returns the fields of the feed's entry, each followed by its value, and their total length.
func (e Expiry) Fields() (fields []string, bytes int) {
	fields = append(make([]string, 0, 10), "key", e.Key, "type", e.Type.String(), "deadline", strconv.FormatInt(e.Deadline.Millis(), 10))
	if e.Element != nil {
		fields = append(fields, "field", e.Element.Name)
	}
	if e.withValues {
		fields = appendLastValue(fields, e)
	}
	if e.keyLength > 0 {
		fields = append(fields, "key-length", strconv.Itoa(e.keyLength))
	}
	return fields, totalLength(fields)
}

func totalLength(texts []string) (bytes int) {
	for _, text := range texts {
		bytes += len(text)
	}
	return bytes
}

// MaxWork returns the most work that it can take to feed all that is overdue in a key of that size.
func MaxWork(key string, size keyspace.Size) keyspace.Work {
	const (
		labels  = 128 // at least the bytes of an entry, without its key, field and value
		escaped = 6   // the most bytes of JSON for one of text
	)
	if size.Overdue == 0 && !size.Expired {
		return 0
	}
	entries := size.Overdue + 1
	bytes := entries*(min(len(key), maxKey)+labels) + len(key) + size.Bytes
	if size.Expired {
		bytes += min(escaped*(size.Bytes+8*size.Elements), maxCollection)
	}
	return (keyspace.FeedWork + keyspace.ExpireWork + 2*keyspace.EditWork).Times(entries) + keyspace.FeedByteWork.Times(bytes)
}
