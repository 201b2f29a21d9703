package directory

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
)

var (
	errTooManyPatterns = fmt.Errorf("ERR the clients of one node may subscribe to at most %d different patterns", MaxPatterns)
	errTooLarge        = fmt.Errorf("ERR the different channels and patterns that one node's clients subscribe to may take at most %d bytes", MaxBytes)
	errLongPattern     = fmt.Errorf("ERR a pattern may have at most %d bytes", MaxPatternLength)
)

// A source is this node's own table, and what its readers need to copy it.
type source struct {
	lease  time.Duration
	boot   uint64
	latest atomic.Pointer[Table] // a snapshot of table

	mu      sync.Mutex
	table   *Table
	log     changeLog
	readers map[string]reader // by member ID; each lasts for a lease after its last request
	// These count changes, so that awaitChange can wait for the next. They are written under mu.
	logChanges, readerChanges notify.Value[uint64]
}

// A reader is a member that copies the table.
type reader struct {
	cursor  Cursor
	expires time.Time
}

func newSource(lease time.Duration) *source {
	s := &source{
		lease: lease, boot: rand.Uint64() | 1, table: newTable(),
		log: changeLog{versions: map[Topic]uint64{}}, readers: map[string]reader{},
	}
	s.latest.Store(s.table.snapshot())
	return s
}

// add implements [Directory.Add].
func (s *source) add(topics []Topic) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trim()
	bytes, patterns := s.log.bytes, s.table.patterns.tree.Len()
	for _, t := range topics {
		if !t.isValid() {
			return errLongPattern
		}
		last, logged := s.log.last(t)
		if !logged {
			bytes += t.size()
		}
		if t.Kind == Pattern && last.Subscribers == 0 {
			patterns++
		}
	}
	if patterns > MaxPatterns {
		return errTooManyPatterns
	}
	if bytes > MaxBytes {
		return errTooLarge
	}
	s.adjust(topics, +1)
	return nil
}

func (s *source) remove(topics []Topic) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.adjust(topics, -1)
	s.trim()
}

func (s *source) adjust(topics []Topic, by int) {
	for _, t := range topics {
		last, _ := s.log.last(t)
		s.log.append(Change{t, last.Subscribers + by})
		s.table.set(t, last.Subscribers+by)
	}
	s.latest.Store(s.table.snapshot())
	increment(&s.logChanges)
}

// trim forgets the readers whose lease is over, and discards the ended topics whose end all the
// other readers know of.
func (s *source) trim() {
	now := time.Now()
	maps.DeleteFunc(s.readers, func(_ string, r reader) bool { return !now.Before(r.expires) })
	known := s.log.version
	for _, r := range s.readers {
		known = min(known, max(r.cursor.Version, r.cursor.Began))
	}
	s.log.trim(known)
}

// serve answers a reader, once there is a change for it or ctx ends.
func (s *source) serve(ctx context.Context, req Request) Update {
	s.mu.Lock()
	defer s.mu.Unlock()
	cursor, reset := s.resume(req.After)
	s.readers[req.From] = reader{cursor, time.Now().Add(s.lease)}
	increment(&s.readerChanges)
	s.trim()
	if !reset && cursor.Version == s.log.version {
		s.awaitChange(ctx, &s.logChanges)
		cursor, reset = s.resume(cursor)
	}
	update := Update{Reset: reset, Cursor: cursor}
	update.Changes, update.Cursor.Version = s.log.after(cursor.Version)
	update.Complete = update.Cursor.Version == s.log.version
	return update
}

// resume returns the cursor from which a reader continues. The reader must begin anew if its
// copy is from before a restart, or may hold a topic whose end has been trimmed.
func (s *source) resume(c Cursor) (_ Cursor, reset bool) {
	if c.Boot != s.boot || max(c.Version, c.Began) < s.log.trimmed {
		return Cursor{Boot: s.boot, Began: s.log.version}, true
	}
	return c, false
}

func increment(changes *notify.Value[uint64]) { changes.Store(changes.Load() + 1) }

// awaitChange releases s.mu until the count of changes grows or ctx ends.
func (s *source) awaitChange(ctx context.Context, changes *notify.Value[uint64]) {
	seen := changes.Load()
	s.mu.Unlock()
	defer s.mu.Lock()
	_, _ = changes.Await(ctx, func(count uint64) bool { return count != seen })
}

// awaitReaders returns once each reader has the table as it is now, or has lost its lease.
func (s *source) awaitReaders(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	version, giveUp := s.log.version, time.Now().Add(s.lease)
	for ctx.Err() == nil {
		var until time.Time
		for _, r := range s.readers {
			if r.cursor.Version < version && r.expires.After(until) {
				until = r.expires
			}
		}
		wait := min(time.Until(until), time.Until(giveUp))
		if wait <= 0 {
			return
		}
		limited, cancel := context.WithTimeout(ctx, wait)
		s.awaitChange(limited, &s.readerChanges)
		cancel()
	}
}

// expect makes a member a reader ahead of its first request, so that awaitReaders waits for it.
func (s *source) expect(member string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trim()
	_, reads := s.readers[member]
	if !reads {
		s.readers[member] = reader{Cursor{Began: s.log.version}, time.Now().Add(s.lease)}
	}
}

// forget ends a reader's lease, so that nobody waits for a member that is known to be gone.
func (s *source) forget(member string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.readers, member)
	increment(&s.readerChanges)
	s.trim()
}
