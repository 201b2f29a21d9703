package events

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// Most events are in proportion to the commands of their entry, or to its delete budget. Two
// things are not: a key that is repeated for each of many elements, and the names of the elements
// that a write finds overdue. An entry has an allowance of bytes for these, and leaves out the excess.
const (
	allowance = 64 << 20
	overhead  = 32 // for each repeated key or expired name
)

// A Journal collects the notices of one entry. Handlers tell it of their events, and it hears of
// the rest as the keyspace's [keyspace.Observer].
type Journal struct {
	// ListsChanges makes the notices include [Changes].
	ListsChanges bool
	// Author is the [Change.By] of the writes that follow.
	Author uint64
	// Replacing is set while a key is created in the place of another, which is no "new" event.
	Replacing bool

	notices Notices
	classes Classes // that are turned on
	run     expiredRun
	spent   int // of the allowance
}

// An expiredRun is consecutive expiries among the elements of one key. It is held back until
// something else happens, so that it can be announced as one event.
type expiredRun struct {
	pending bool
	db      int
	key     string
	kind    keyspace.Type
	event   string
	class   Classes
	names   []string
	last    bool // the key went with them
}

func (r *expiredRun) isOf(db int, key string) bool { return r.pending && r.db == db && r.key == key }

// Notices returns all that has been collected.
func (j *Journal) Notices() Notices {
	j.flush()
	return j.notices
}

// SetClasses says which keyspace events to publish from here on.
func (j *Journal) SetClasses(on Classes) {
	j.flush()
	j.classes = on
}

// Publish adds a message.
func (j *Journal) Publish(m Message) {
	j.flush()
	j.notices.Messages = append(j.notices.Messages, m)
}

// Relay notes a message for the other shards.
func (j *Journal) Relay(m Message) { j.notices.Relayed = append(j.notices.Relayed, m) }

// StreamGrew tells the clients that are blocked on a stream that it may have more for them.
func (j *Journal) StreamGrew(db int, key string) {
	stream, filled := WaitKey{db, key, keyspace.TypeStream}, j.notices.Filled
	if len(filled) == 0 || filled[len(filled)-1] != stream {
		j.notices.Filled = append(j.notices.Filled, stream)
	}
}

// Restored notes that a backup has replaced all keys.
func (j *Journal) Restored(r Restore) { j.notices.Restore = &r }

// flush announces the pending run of expiries, which comes before every other message.
func (j *Journal) flush() {
	if !j.run.pending {
		return
	}
	run := j.run
	j.run = expiredRun{}
	j.Event(run.class, run.event, run.db, run.key, run.names)
	if run.last {
		j.Event(Generic, "del", run.db, run.key, nil)
	}
}

// afford takes count items of a size from the allowance, if it has room for them all.
func (j *Journal) afford(count, size int) bool {
	size += overhead
	if count > (allowance-j.spent)/size {
		return false
	}
	j.spent += count * size
	return true
}

func (j *Journal) changed(c Change) {
	if !j.ListsChanges {
		return
	}
	keys := j.notices.Changes.Keys
	if len(keys) > 0 && keys[len(keys)-1] == c {
		keys[len(keys)-1] = c // strings that share their bytes compare at once, the next time
		return
	}
	j.notices.Changes.Keys = append(j.notices.Changes.Keys, c)
}

// Written implements [keyspace.Observer].
func (j *Journal) Written(key string) { j.changed(Change{key, j.Author}) }

// Flushed implements [keyspace.Observer].
func (j *Journal) Flushed() { j.notices.Emptied, j.notices.Changes.All = true, j.ListsChanges }

// Dropped implements [keyspace.Observer].
func (j *Journal) Dropped(db int, key string, t keyspace.Type) {
	j.notices.Dropped = append(j.notices.Dropped, WaitKey{db, key, t})
}

// Created implements [keyspace.Observer].
func (j *Journal) Created(db int, key string, t keyspace.Type) {
	if t.IsAwaited() {
		j.notices.Filled = append(j.notices.Filled, WaitKey{db, key, t})
	}
	if !j.Replacing {
		j.Event(New, "new", db, key, nil)
	}
}

// Swapped implements [keyspace.Observer].
func (j *Journal) Swapped() {
	j.flush()
	j.notices.Swapped, j.notices.Changes.All = true, j.ListsChanges
}

// Expired implements [keyspace.Observer].
func (j *Journal) Expired(db int, key string) {
	j.changed(Change{Key: key})
	j.Event(expired, "expired", db, key, nil)
}

// Evicted announces a key that was deleted for maxmemory.
func (j *Journal) Evicted(db int, key string) { j.Event(evicted, "evicted", db, key, nil) }

// ElementExpired implements [keyspace.Observer].
func (j *Journal) ElementExpired(db int, key string, t keyspace.Type, name string, last bool) {
	j.joinRun(db, key, t, last)
	if j.NamesElements(j.run.class) && j.afford(1, len(name)) {
		j.run.names = append(j.run.names, name)
	}
}

// CollectionExpired implements [keyspace.Observer].
func (j *Journal) CollectionExpired(db int, key string, t keyspace.Type, elements iter.Seq[keyspace.Element]) {
	j.joinRun(db, key, t, true)
	if !j.NamesElements(j.run.class) {
		return
	}
	for e := range elements {
		if !j.afford(1, len(e.Name)) {
			return
		}
		j.run.names = append(j.run.names, e.Name)
	}
}

// joinRun continues the pending run of expiries if it is of this key, and otherwise begins one.
func (j *Journal) joinRun(db int, key string, t keyspace.Type, last bool) {
	j.changed(Change{Key: key})
	if !j.run.isOf(db, key) || j.run.kind != t {
		j.flush()
		event, letter := t.ExpiredEvent()
		j.run = expiredRun{pending: true, db: db, key: key, kind: t, event: event, class: classesOf(letter)}
	}
	j.run.last = last
}
