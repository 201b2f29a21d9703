package shard

import (
	"slices"
	"strings"
)

// A Ledger numbers the expiries that pass between shards. A copy of it is independent of the original.
type Ledger struct {
	// Highest is at least every number that has left an outbox.
	Highest  uint64
	Outboxes []Outbox
	Receipts []Receipt
}

// An Outbox numbers the expiries that this shard holds for a feed. They have the numbers after Removed.
type Outbox struct {
	Feed    string
	Removed uint64
}

// A Receipt says that a feed has taken the expiries of a shard, up to the number Last.
type Receipt struct {
	Feed string
	From ID
	Last uint64
}

func (l *Ledger) outbox(feed string) int {
	return slices.IndexFunc(l.Outboxes, func(o Outbox) bool { return o.Feed == feed })
}

// Open precedes the first expiry that is held for a feed. The numbers go on from any earlier outbox of that feed.
func (l *Ledger) Open(feed string) {
	l.Outboxes = append(slices.Clip(l.Outboxes), Outbox{strings.Clone(feed), l.Highest})
}

// Removed returns the number before that of the oldest expiry in an open outbox.
func (l *Ledger) Removed(feed string) uint64 { return l.Outboxes[l.outbox(feed)].Removed }

// Remove notes that so many expiries have left an open outbox. It closes the outbox if they were the last.
func (l *Ledger) Remove(feed string, count int, emptied bool) {
	i := l.outbox(feed)
	l.Outboxes = slices.Clone(l.Outboxes)
	l.Outboxes[i].Removed += uint64(count)
	l.Highest = max(l.Highest, l.Outboxes[i].Removed)
	if emptied {
		l.Outboxes = slices.Delete(l.Outboxes, i, i+1)
	}
}

// Taken returns the last number that a feed has taken from a shard, or 0.
func (l *Ledger) Taken(feed string, from ID) uint64 {
	for _, r := range l.Receipts {
		if r.Feed == feed && r.From == from {
			return r.Last
		}
	}
	return 0
}

// Record stores a receipt, unless the ledger has a later one.
func (l *Ledger) Record(r Receipt) {
	if r.Last > l.Taken(r.Feed, r.From) {
		l.Forget(func(old Receipt) bool { return old.Feed == r.Feed && old.From == r.From })
		l.Receipts = append(l.Receipts, Receipt{strings.Clone(r.Feed), r.From, r.Last})
	}
}

// Forget drops some receipts.
func (l *Ledger) Forget(which func(Receipt) bool) {
	l.Receipts = slices.DeleteFunc(slices.Clone(l.Receipts), which)
}
