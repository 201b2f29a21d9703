package command

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// Notices are what an entry has to tell the clients of every node, besides its replies.
type Notices struct {
	// Messages are for subscribers, in order.
	Messages []Message
	// Filled are the collections that came to exist and the streams that grew, for which
	// blocked clients may wait.
	Filled []WaitKey
	// Dropped are the streams that are gone or have lost a group. Emptied is set if a whole
	// database is gone. Either may end the wait of a group's reader.
	Dropped []WaitKey
	Emptied bool
	// Swapped is set if databases were exchanged, which may have filled any place.
	Swapped bool
	// Restore is set if a backup took the place of all keys.
	Restore *Restore
	// Changes are for clients that cache. They are listed only on request.
	Changes Changes
}

// A Restore describes a backup that has taken the place of all keys.
type Restore struct {
	BackupInfo
	Forced bool
}

// Changes say which of the values that clients may have read are out of date. As in
// Redis, a key is known by its name alone, whatever its database.
type Changes struct {
	// Keys were written to, expired or lost an element by expiry. One may be repeated.
	Keys []Change
	// All is set if a database was emptied or exchanged.
	All bool
}

// A Change is to one key.
type Change struct {
	Key string
	// By is the connection that wrote, if it is one of this node's. Otherwise it is 0.
	By uint64
}

// A Message is published to a channel.
type Message struct {
	Channel, Payload string
	Shard            bool // sent by SPUBLISH
}

// A WaitKey is a key, as holding one type.
type WaitKey struct {
	DB   int
	Key  string
	Type keyspace.Type
}

// Most events are in proportion to the commands of their entry, or to its delete budget.
// Two are not: a key that is repeated for each of many elements, and the names of those that
// a write finds overdue. An entry has an allowance for repeated keys and expired names, in
// bytes, and leaves out the excess.
const (
	eventAllowance = 64 << 20
	eventOverhead  = 32 // for each repetition or name
)

// A journal collects the notices of one entry. It is the keyspace's observer.
type journal struct {
	Notices
	shared    *Shared
	lapse     lapse
	replacing bool // the key that is being created takes the place of another
	spent     int  // of the allowance

	listsChanges bool
	author       uint64 // the By of the writes that follow
}

// A lapse is a run of expired elements of one key, held back to be announced as one event.
type lapse struct {
	pending bool
	db      int
	key     string
	kind    *elementKind
	names   []string
	last    bool // the key went with them
}

func (l *lapse) isOf(db int, key string) bool { return l.pending && l.db == db && l.key == key }

// flush announces the pending lapse. It comes before every other message.
func (j *journal) flush() {
	if !j.lapse.pending {
		return
	}
	l := j.lapse
	j.lapse = lapse{}
	if j.event(l.kind.class, l.kind.expired, l.db, l.key, l.names); l.last {
		j.event(eventsGeneric, "del", l.db, l.key, nil)
	}
}

func (j *journal) publish(m Message) {
	j.flush()
	j.Messages = append(j.Messages, m)
}

// afford takes count items of a size from the allowance, if it has room for them all.
func (j *journal) afford(count, size int) bool {
	if size += eventOverhead; count > (eventAllowance-j.spent)/size {
		return false
	}
	j.spent += count * size
	return true
}

func (j *journal) changed(c Change) {
	if keys := j.Changes.Keys; j.listsChanges && (len(keys) == 0 || keys[len(keys)-1] != c) {
		j.Changes.Keys = append(j.Changes.Keys, c)
	} else if j.listsChanges {
		keys[len(keys)-1] = c // strings that share their bytes compare at once
	}
}

func (j *journal) Written(key string) { j.changed(Change{key, j.author}) }

func (j *journal) Flushed() { j.Emptied, j.Changes.All = true, j.listsChanges }

func (j *journal) StreamDropped(db int, key string) {
	j.Dropped = append(j.Dropped, WaitKey{db, key, keyspace.TypeStream})
}

func (j *journal) Created(db int, key string, t keyspace.Type) {
	if t == keyspace.TypeList || t == keyspace.TypeSortedSet || t == keyspace.TypeStream {
		j.Filled = append(j.Filled, WaitKey{db, key, t})
	}
	if !j.replacing {
		j.event(eventsNew, "new", db, key, nil)
	}
}

func (j *journal) Swapped() {
	j.flush()
	j.Notices.Swapped, j.Changes.All = true, j.listsChanges
}

func (j *journal) Expired(db int, key string) {
	j.changed(Change{Key: key})
	j.event(eventsExpired, "expired", db, key, nil)
}

func (j *journal) ElementExpired(db int, key string, t keyspace.Type, name string, last bool) {
	if j.lapseOf(db, key, t, last); j.namesElements(j.lapse.kind.class) && j.afford(1, len(name)) {
		j.lapse.names = append(j.lapse.names, name)
	}
}

func (j *journal) CollectionExpired(db int, key string, t keyspace.Type, elements iter.Seq[keyspace.Element]) {
	if j.lapseOf(db, key, t, true); !j.namesElements(j.lapse.kind.class) {
		return
	}
	for e := range elements {
		if !j.afford(1, len(e.Name)) {
			return
		}
		j.lapse.names = append(j.lapse.names, e.Name)
	}
}

// lapseOf makes the pending lapse that of a key.
func (j *journal) lapseOf(db int, key string, t keyspace.Type, last bool) {
	j.changed(Change{Key: key})
	if kind := elementsOf(t); !j.lapse.isOf(db, key) || j.lapse.kind != kind {
		j.flush()
		j.lapse = lapse{pending: true, db: db, key: key, kind: kind}
	}
	j.lapse.last = last
}
