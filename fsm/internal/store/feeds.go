package store

import (
	"fmt"
	"math"
	"slices"

	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/internal/feed"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// An append to a feed must not fail, as there is no client to tell. So commands are refused if
// they would give a feed's key another type or a deadline, or use up its IDs.

// The replies to those commands.
var (
	ErrFeedType     = reply.WrongType.Errorf("the key is an expiry feed, and can hold only its stream")
	ErrFeedReplaced = reply.WrongType.Errorf("the destination is an expiry feed, and can hold only its stream")
	ErrFeedDeadline = reply.Generic.Errorf("the key is an expiry feed, and cannot have a deadline")
	errFeedID       = reply.Generic.Errorf("the IDs of an expiry feed must stay below 9223372036854775808-0")
)

// IsFeed reports whether a policy of that database names key as its feed.
func (tx *Tx) IsFeed(db int, key string) bool { return tx.Shared.Policies[db].IsFeed(key) }

// CheckFeedID refuses to give a feed a last ID that would leave it too few.
func (tx *Tx) CheckFeedID(s keyspace.Stream, last keyspace.StreamID) error {
	if last.Ms > math.MaxInt64 && tx.IsFeed(tx.Selected(), s.Key()) {
		return errFeedID
	}
	return nil
}

// CheckNewFeed returns why a key cannot become a feed, or nil. A key that is a feed already may
// have counted on past the last ID that a client can give it.
func (tx *Tx) CheckNewFeed(key string) error {
	s, err := tx.Stream(key)
	if err == nil && s.LastID().Ms > math.MaxInt64 && !tx.IsFeed(tx.Selected(), key) {
		return errFeedID
	}
	return err
}

// CheckFeeds checks the feeds of a backup. Of their IDs it asks only that each feed has a whole
// millisecond's worth left, which no appends can use up.
//
// In a backup of shards, a feed's key may be anything, because its shard may not have had the policy yet.
func CheckFeeds(c *backup.Contents) error {
	tx := c.Keys.Read(0, 0) // at which nothing is overdue
	for db := range c.Policies {
		tx.Select(db)
		for _, key := range c.Policies[db].Feeds {
			s, err := tx.Stream(key)
			item, _ := tx.Lookup(key)
			maySpanShards := db == 0 && c.Info.Version.Has(versions.Shards)
			if !maySpanShards && (isUnfit(s, err) || item.Deadline != keyspace.Never) {
				return fmt.Errorf("the key %.64q cannot be a feed", key)
			}
		}
	}
	return nil
}

// A feedEntry is an expiry on its way to a feed.
type feedEntry struct {
	expiry feed.Expiry
	feed   string
	fields []string
}

// appendToFeeds appends entries to their feeds. An entry whose feed is full or in another shard is held, and so are
// the later entries for that feed, to keep their order.
func (tx *Tx) appendToFeeds(entries []feedEntry) {
	author := tx.Journal.Author
	defer func() { tx.Journal.Author = author }()
	tx.Journal.Author = 0
	for _, e := range entries {
		tx.Select(e.expiry.DB)
		id := feed.ID{DB: e.expiry.DB, Key: e.feed}
		if tx.ClusterVersion.Has(versions.HeldExpiries) && (tx.Shared.Held.Has(id) || !tx.feedHasRoom(e.feed)) {
			tx.hold(id, e.expiry)
		} else {
			tx.appendToFeed(e.feed, e.fields, e.expiry.MaxLen)
		}
	}
}

// appendToFeed adds an entry to the stream at key, which is created if need be, and trims the
// stream to maxLen unless that is 0. It checks neither memory nor size.
//
// It does nothing if the key holds another type, or a stream that has used the last possible ID.
func (tx *Tx) appendToFeed(key string, fields []string, maxLen int64) {
	s, err := tx.Stream(key)
	if err != nil {
		return
	}
	id, ok := s.LastID().NextAt(tx.Now())
	if !ok {
		return
	}
	tx.AddEntry(s, id, fields)
	if maxLen > 0 {
		tx.trimFeed(s, maxLen)
	}
}

func (tx *Tx) trimFeed(s keyspace.Stream, maxLen int64) {
	tx.TrimStream(s, int(max(0, int64(s.Len())-maxLen)))
}

// feedLimit returns the size at which a feed is full, as maxmemory counts it. It leaves half of
// maxmemory to the other keys.
func (tx *Tx) feedLimit() int64 {
	const withoutMaxMemory, least = 256 << 20, 32 << 20
	if tx.MaxMemory == 0 {
		return withoutMaxMemory
	}
	return max(tx.MaxMemory/2, least)
}

// feedIsFull reports whether a feed of the selected database has to wait for its workers. A feed
// without entries is never full, as its workers could not make room in it.
func (tx *Tx) feedIsFull(key string) bool {
	s, err := tx.Stream(key) // another type reads as empty
	if isUnfit(s, err) && tx.ClusterVersion.Has(versions.Shards) {
		return true
	}
	usage, _ := tx.Usage(key)
	return s.Len() > 0 && (int64(usage.Bytes) >= tx.feedLimit() || tx.Excess() > MemoryLeeway)
}

// isUnfit reports whether a key cannot take a feed's entries, given what it is as a stream. The first shard, which takes a
// policy, cannot see a key in another. So from [versions.Shards] on, such a feed counts as full until its key is deleted.
func isUnfit(s keyspace.Stream, err error) bool { return err != nil || s.LastID().Ms == math.MaxUint64 }

// UnfitFeeds returns those of this cluster's feeds whose expiries are held because the key cannot take entries.
func (tx *Tx) UnfitFeeds() (unfit []feed.ID) {
	defer tx.Select(tx.Selected())
	for _, id := range tx.Shared.Held.Feeds() {
		tx.Select(id.DB)
		if tx.ClusterVersion.Has(versions.Shards) && tx.Shared.Shard.Serves(id.Key) && isUnfit(tx.Stream(id.Key)) {
			unfit = append(unfit, id)
		}
	}
	return unfit
}

// feedHasRoom reports whether an entry can be appended to a feed of the selected database here and now.
func (tx *Tx) feedHasRoom(key string) bool { return tx.Shared.Shard.Serves(key) && !tx.feedIsFull(key) }

// hold keeps an expiry until its feed, in the selected database, can take it.
func (tx *Tx) hold(id feed.ID, e feed.Expiry) {
	held := tx.Shared.Held.Push(id, e)
	if held == 1 && tx.Shared.Shard != nil {
		tx.Shared.Ledger.Open(id.Key)
	}
	if tx.Shared.Shard.Serves(id.Key) {
		tx.trimForHeld(id.Key, e.MaxLen, int64(held))
	}
}

// trimForHeld makes MAXLEN count the held expiries too, so a feed that nobody reads still drops its oldest entries for new ones.
func (tx *Tx) trimForHeld(key string, maxLen, held int64) {
	if maxLen > 0 {
		s, _ := tx.Stream(key)
		tx.trimFeed(s, max(maxLen-held, 0))
	}
}

// releaseHeld appends held expiries to the feeds that have room, up to that many items or bytes.
func (tx *Tx) releaseHeld(items, bytes int) {
	defer tx.Select(tx.Selected())
	held := &tx.Shared.Held
	for _, id := range held.Feeds() {
		if items <= 0 || !tx.Shared.Shard.Serves(id.Key) {
			continue
		}
		tx.Select(id.DB)
		tx.beginRelease(id)
		before := items
		for ; items > 0 && bytes > 0 && held.Has(id) && !tx.feedIsFull(id.Key); items-- {
			e := held.Pop(id)
			fields, size := e.Fields()
			tx.appendToFeed(id.Key, fields, e.MaxLen)
			bytes -= size
		}
		tx.endRelease(id, before-items)
	}
}

// CanRelease reports whether a feed has room for expiries that are held for it.
func (tx *Tx) CanRelease() bool {
	defer tx.Select(tx.Selected())
	return !tx.Shared.Following.IsOn() && slices.ContainsFunc(tx.Shared.Held.Feeds(), func(id feed.ID) bool {
		tx.Select(id.DB)
		return tx.feedHasRoom(id.Key)
	})
}
