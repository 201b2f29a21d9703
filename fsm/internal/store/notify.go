package store

import (
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// SetEventClasses changes notify-keyspace-events.
func (tx *Tx) SetEventClasses(on events.Classes) {
	tx.Journal.SetClasses(on)
	tx.Shared.Events = on
}

// Notify announces an event on a key of the selected database, if its class is on.
// The elements, if it names any, go to the subkey channels.
func (tx *Tx) Notify(class events.Classes, event, key string, elements ...string) {
	tx.Journal.Event(class, event, tx.Selected(), key, elements)
}

// NotifyRemoval is Notify for a command that took elements away. If they were the last, the
// event "del" follows.
func (tx *Tx) NotifyRemoval(class events.Classes, event, key string, elements ...string) {
	if tx.Has(key) {
		tx.Notify(class, event, key, elements...)
	} else {
		tx.Journal.Emptied(class, event, tx.Selected(), key, elements)
	}
}

// NotifyDeadline announces that a key, which existed, was given deadline d.
func (tx *Tx) NotifyDeadline(key string, d keyspace.Deadline) {
	switch {
	case d == keyspace.Never:
		tx.Notify(events.Generic, "persist", key)
	case tx.Elapsed(d):
		tx.Notify(events.Generic, "del", key)
	default:
		tx.Notify(events.Generic, "expire", key)
	}
}

// Overwrite lets put store a whole new value of type t at key, and announces what became of the
// old value. The key is not "new" if it existed, even if put deletes it first. The caller
// announces the command's own event afterwards.
func (tx *Tx) Overwrite(key string, t keyspace.Type, put func()) {
	old, existed := tx.Lookup(key)
	tx.Journal.Replacing = existed
	put()
	tx.Journal.Replacing = false
	tx.Journal.Overwritten(tx.Selected(), key, old.Type, t)
}

// AddEntry appends an entry to a stream, and announces it.
func (tx *Tx) AddEntry(s keyspace.Stream, id keyspace.StreamID, fields []string) {
	s.Append(id, fields)
	tx.Notify(events.Stream, "xadd", s.Key())
	tx.WakeReaders(s)
}

// TrimStream removes that many of a stream's oldest entries, and announces it if there are any.
func (tx *Tx) TrimStream(s keyspace.Stream, count int) {
	if count > 0 {
		s.Trim(count)
		tx.Notify(events.Stream, "xtrim", s.Key())
	}
}

// WakeReaders tells the clients that are blocked on a stream that it may have more for them.
func (tx *Tx) WakeReaders(s keyspace.Stream) { tx.Journal.StreamGrew(tx.Selected(), s.Key()) }
