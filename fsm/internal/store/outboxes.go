package store

import (
	"github.com/tenuredb/tenure/fsm/internal/feed"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
)

// A shard holds every expiry whose feed it does not serve. The ledger numbers all that a shard holds, because the
// feed's slot may leave or come back at any time.

// CountHeld counts the expiries that wait for room in a full feed, and those that wait to be taken to another shard.
func (s *Shared) CountHeld() (forRoom, inOutboxes int) {
	for _, outbox := range s.Ledger.Outboxes {
		if !s.Shard.Serves(outbox.Feed) {
			inOutboxes += s.Held.Count(feed.ID{Key: outbox.Feed})
		}
	}
	return s.Held.Len() - inOutboxes, inOutboxes
}

// NumberHeld opens an outbox for each feed with held expiries, in the place of any earlier outboxes.
func (tx *Tx) NumberHeld() {
	if tx.Shared.Shard == nil {
		return
	}
	tx.Shared.Ledger.Outboxes = nil
	for _, id := range tx.Shared.Held.Feeds() {
		tx.Shared.Ledger.Open(id.Key)
	}
}

// countRemoved follows the removal of held expiries, and returns the number of the last. It does nothing without shards.
func (tx *Tx) countRemoved(id feed.ID, count int) (last uint64) {
	if tx.Shared.Shard == nil || count == 0 {
		return 0
	}
	last = tx.Shared.Ledger.Removed(id.Key) + uint64(count)
	tx.Shared.Ledger.Remove(id.Key, count, !tx.Shared.Held.Has(id))
	return last
}

// dropHeld forgets the expiries of a feed that has some.
func (tx *Tx) dropHeld(id feed.ID) {
	count := tx.Shared.Held.Count(id)
	tx.Shared.Held.Drop(id)
	tx.countRemoved(id, count)
}

// beginRelease precedes the passing of held expiries to a feed of this shard. Some may have reached the feed while it was elsewhere.
func (tx *Tx) beginRelease(id feed.ID) {
	if s := tx.Shared.Shard; s != nil {
		tx.Acknowledge(id.Key, tx.Shared.Ledger.Taken(id.Key, s.Self))
	}
}

// endRelease follows that. The receipt keeps out a delivery of the same expiries that is still on its way.
func (tx *Tx) endRelease(id feed.ID, count int) {
	if last := tx.countRemoved(id, count); last > 0 {
		tx.Shared.Ledger.Record(shard.Receipt{Feed: id.Key, From: tx.Shared.Shard.Self, Last: last})
	}
}

// Acknowledge removes the expiries up to a number from the outbox of a feed.
func (tx *Tx) Acknowledge(key string, last uint64) {
	id, held := feed.ID{Key: key}, &tx.Shared.Held
	if !held.Has(id) {
		return
	}
	count := 0
	for number := tx.Shared.Ledger.Removed(key); number < last && held.Has(id); number++ {
		held.Pop(id)
		count++
	}
	tx.countRemoved(id, count)
}

// Deliver appends those of another shard's expiries that are new to a feed of this shard, until the feed is full. It
// returns the last number that the feed has taken from that shard.
func (tx *Tx) Deliver(d *shard.Deliver) (taken uint64, err error) {
	expiries := make([]feed.Expiry, len(d.Expiries))
	for i, encoded := range d.Expiries {
		expiries[i], err = feed.DecodeExpiry(encoded)
		if err != nil {
			return 0, reply.Generic.Errorf("an expiry is malformed: %v", err)
		}
	}
	author := tx.Journal.Author
	defer func() { tx.Journal.Author = author }()
	tx.Journal.Author = 0

	taken = tx.Shared.Ledger.Taken(d.Feed, d.From)
	for i, e := range expiries {
		number := d.First + uint64(i)
		if number <= taken {
			continue
		}
		if tx.feedIsFull(d.Feed) {
			tx.trimForHeld(d.Feed, e.MaxLen, int64(d.Backlog)-int64(i))
			break
		}
		fields, _ := e.Fields()
		tx.appendToFeed(d.Feed, fields, e.MaxLen)
		taken = number
	}
	tx.Shared.Ledger.Record(shard.Receipt{Feed: d.Feed, From: d.From, Last: taken})
	return taken, nil
}
