package command

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A feed is a stream that a policy names. An append to it cannot fail, as there is nobody
// to tell: so its key holds a stream or nothing, and its IDs never run out.

const (
	errFeedType     replyError = "WRONGTYPE the key is an expiry feed, and can hold only its stream"
	errFeedReplaced replyError = "WRONGTYPE the destination is an expiry feed, and can hold only its stream"
	errFeedDeadline replyError = "ERR the key is an expiry feed, and cannot have a deadline"
	errFeedID       replyError = "ERR the IDs of an expiry feed must stay below 9223372036854775808-0"
)

// maxFedKey is the most bytes of a key that the entry for one of its elements repeats.
// Without it, one long key with many fields could outgrow any memory.
const maxFedKey = 4096

// defaultFeedLimit and leastFeedLimit are sizes, as maxmemory counts them; see feedLimit.
const defaultFeedLimit, leastFeedLimit = 256 << 20, 32 << 20

// A fedExpiry is an expiry, with what its policy asks of its entry in the feed.
type fedExpiry struct {
	keyspace.Expiry
	keyLength  int  // of the whole key, if Key is only its beginning
	partial    bool // Elements leaves out some that no entry would have room for
	withValues bool
	maxLen     int64
}

func newFedExpiry(e keyspace.Expiry, p *policy) fedExpiry {
	fed := fedExpiry{Expiry: e, withValues: p.withValues, maxLen: p.maxLen}
	if e.Element != nil && len(e.Key) > maxFedKey {
		fed.Key, fed.keyLength = e.Key[:maxFedKey], len(e.Key)
	}
	return fed
}

// fields returns those of its entry, each followed by its value.
func (e fedExpiry) fields() Args {
	fields := append(make([]string, 0, 10), "key", e.Key, "type", e.Type.String(), "deadline", strconv.FormatInt(e.Deadline.Millis(), 10))
	if e.Element != nil {
		fields = append(fields, "field", e.Element.Name)
	}
	if e.withValues {
		fields = appendLastValue(fields, e)
	}
	if e.keyLength > 0 {
		fields = append(fields, "key-length", strconv.Itoa(e.keyLength))
	}
	return fields
}

// A feedEntry is an expiry on its way to a feed.
type feedEntry struct {
	expiry fedExpiry
	feed   string
	fields Args
}

// feed appends entries to their streams. One whose feed is full is held, and so are all that follow it.
func (tx *Tx) feed(entries []feedEntry) {
	defer tx.Attribute(tx.journal.author)
	tx.Attribute(0)
	for _, e := range entries {
		tx.Select(e.expiry.DB)
		id := feedID{e.expiry.DB, e.feed}
		if tx.ClusterVersion.Has(versions.HeldExpiries) && (tx.shared.held.has(id) || tx.feedIsFull(e.feed)) {
			tx.hold(id, e.expiry)
		} else {
			tx.appendToStream(e.feed, e.fields, e.expiry.maxLen)
		}
	}
}

// feedLimit is the size at which a feed is full. It leaves half of maxmemory to the other keys.
func (tx *Tx) feedLimit() int64 {
	if tx.MaxMemory == 0 {
		return defaultFeedLimit
	}
	return max(tx.MaxMemory/2, leastFeedLimit)
}

// feedIsFull reports whether a feed of the selected database has to wait for its workers. One
// that has no entries never does, as they could not make room in it.
func (tx *Tx) feedIsFull(key string) bool {
	s, _ := tx.Stream(key) // another type reads as empty
	usage, _ := tx.Usage(key)
	return s.Len() > 0 && (int64(usage.Bytes) >= tx.feedLimit() || tx.excess() > memoryLeeway)
}

// hold keeps an expiry until its feed, in the selected database, has room. MAXLEN counts the
// held expiries too, so a feed that nobody reads still drops its oldest entries for new ones.
func (tx *Tx) hold(id feedID, e fedExpiry) {
	held := tx.shared.held.push(id, e)
	if e.maxLen > 0 {
		s, _ := tx.Stream(id.key)
		tx.trimStream(s, &trimming{strategy: "MAXLEN", maxLen: max(e.maxLen-int64(held), 0)})
	}
}

// release appends held expiries to the feeds that have room, up to that many items or bytes.
func (tx *Tx) release(items, bytes int) {
	defer tx.Select(tx.Selected())
	held := &tx.shared.held
	for _, id := range held.feeds() {
		tx.Select(id.db)
		for ; items > 0 && bytes > 0 && held.has(id) && !tx.feedIsFull(id.key); items-- {
			e := held.pop(id)
			fields := e.fields()
			tx.appendToStream(id.key, fields, e.maxLen)
			bytes -= fields.size()
		}
	}
}

// CanRelease reports whether a feed has room for expiries that are held for it.
func (tx *Tx) CanRelease() bool {
	defer tx.Select(tx.Selected())
	return slices.ContainsFunc(tx.shared.held.feeds(), func(id feedID) bool {
		tx.Select(id.db)
		return !tx.feedIsFull(id.key)
	})
}

// HasFeeds reports whether any policy has a feed, or any expiry is held.
func (s *Shared) HasFeeds() bool {
	return s.held.count > 0 || s.policies != noPolicies && slices.ContainsFunc(s.policies[:], func(b rulebook) bool { return len(b.feeds) > 0 })
}

// feedAnywhere reports whether a key of that name has a feed in any database.
func (ps *policies) feedAnywhere(key string) bool {
	for db := range ps {
		if ps[db].of(key).fed {
			return true
		}
	}
	return false
}

func (tx *Tx) isFeed(db int, key string) bool { return tx.shared.policies[db].isFeed(key) }

// guardFeeds refuses a write of another type's family that names a feed, even one that has
// no stream yet. The commands for keys of any type have checks of their own.
func (tx *Tx) guardFeeds(call Call) error {
	spec, book := call.Spec, tx.policies()
	if len(book.feeds) == 0 || !spec.Is(Write) || spec.Group == GroupStream || spec.Group == GroupGeneric {
		return nil
	}
	if keys, _ := spec.Keys.In(call.Args); slices.ContainsFunc(keys, book.isFeed) {
		return errFeedType
	}
	return nil
}

// guardFeedID refuses a last ID that would leave a feed too few.
func (tx *Tx) guardFeedID(s keyspace.Stream, last streamID) error {
	if last.Ms > math.MaxInt64 && tx.isFeed(tx.Selected(), s.Key()) {
		return errFeedID
	}
	return nil
}

// checkFeed returns why a key cannot become a feed. One that is a feed already may have
// counted on past the last ID that a client can give it.
func (tx *Tx) checkFeed(key string) error {
	s, err := tx.Stream(key)
	if err == nil && s.LastID().Ms > math.MaxInt64 && !tx.isFeed(tx.Selected(), key) {
		return errFeedID
	}
	return err
}

// checkFeeds is for policies that come with their keys, from a backup. It asks only that
// each feed has a whole millisecond's IDs left, which no appends can use up.
func (ps *policies) checkFeeds(keys *keyspace.Keyspace) error {
	tx := keys.Read(0, 0) // at which nothing is overdue
	for db := range ps {
		tx.Select(db)
		for _, feed := range ps[db].feeds {
			s, err := tx.Stream(feed)
			if item, _ := tx.Lookup(feed); err != nil || s.LastID().Ms == math.MaxUint64 || item.Deadline != keyspace.Never {
				return fmt.Errorf("the key %.64q cannot be a feed", feed)
			}
		}
	}
	return nil
}
