// Package store joins the keyspace to the rest of the replicated state.
//
// Its [Tx] is a keyspace transaction that also publishes keyspace events, enforces expiry
// policies and appends to feeds. It knows nothing of commands, and a handler needs to know
// nothing of policies or feeds unless it moves keys or sets their deadlines.
package store

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A Tx is the whole state, during one log entry or one read.
type Tx struct {
	*keyspace.Tx
	Shared  *Shared
	Journal events.Journal

	ClusterVersion versions.Version
	MaxMemory      int64 // 0 for no limit
	// Headroom is how far the data may go past MaxMemory during the entry, because eviction will make up for it.
	Headroom  int64
	TouchMode Touch // of the running command's client

	hook policyHook
}

// Begin readies a zero Tx, which must not be copied afterwards.
func (tx *Tx) Begin(keys *keyspace.Tx, shared *Shared) {
	tx.Tx, tx.Shared = keys, shared
	tx.Journal.SetClasses(shared.Events)
	keys.Observe(&tx.Journal)
	keys.RecordUsesBy(&shared.Memory.Settings)
	tx.installHook()
}

// MemoryLeeway is how far past maxmemory the data may go for work that cannot be refused halfway:
// a transaction or script that has written, a feed, or a restore.
const MemoryLeeway = 64 << 20

// Excess returns the bytes by which the data is past maxmemory and the headroom. It is 0 if there is no such limit.
func (tx *Tx) Excess() int64 {
	if tx.MaxMemory == 0 {
		return 0
	}
	return tx.dataSize() - tx.MaxMemory - tx.Headroom
}

// dataSize returns what maxmemory limits.
func (tx *Tx) dataSize() int64 { return int64(tx.Bytes() + tx.Shared.Held.Bytes()) }

// FollowingChanged must follow every change of whether the cluster follows a source.
func (tx *Tx) FollowingChanged() {
	tx.installHook()
	if tx.Shared.Following.IsOn() {
		tx.Headroom = 0
	}
}

// Has reports whether a key exists.
func (tx *Tx) Has(key string) bool {
	_, ok := tx.Lookup(key)
	return ok
}

// DeleteOverdue deletes what is overdue, earliest first, up to that many items or bytes. It first passes
// up to as many held expiries to the feeds that have room. It does nothing while the cluster follows a source.
func (tx *Tx) DeleteOverdue(items, bytes int) {
	if tx.Shared.Following.IsOn() {
		return
	}
	tx.releaseHeld(items, bytes)
	tx.Tx.DeleteOverdue(items, bytes)
	tx.EnforcePolicies()
}

// FlushSelected empties the selected database. It spares the feeds, whose workers have yet to
// hear of what expired.
func (tx *Tx) FlushSelected() {
	feeds := tx.Policies().Feeds
	if len(feeds) > 0 {
		tx.DeleteOverdueInDB()
	}
	tx.Flush(feeds...)
	for _, id := range tx.Shared.Held.Feeds() {
		if id.DB == tx.Selected() && !tx.IsFeed(id.DB, id.Key) { // its policy has ended
			tx.dropHeld(id)
		}
	}
}

// SwapDatabases exchanges the keys of two databases. Policies stay with their database's number,
// and feeds stay with their policies.
func (tx *Tx) SwapDatabases(a, b int) {
	feeds := slices.Concat(tx.Shared.Policies[a].Feeds, tx.Shared.Policies[b].Feeds)
	if len(feeds) > 0 { // what is overdue must move neither away from a feed nor to one
		defer tx.Select(tx.Selected())
		for _, db := range []int{a, b} {
			tx.Select(db)
			tx.DeleteOverdueInDB()
		}
	}
	tx.Swap(a, b, feeds...)
}
