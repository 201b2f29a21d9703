package simdisk

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/persistence/journal"
)

// timedWrites is how many of the latest writes decide [Store.WriteTime].
const timedWrites = 5

// A Store is a disk as one process sees it. [persistence.Store] describes its methods.
type Store struct {
	disk     *Disk
	fatal    func(error)
	detached chan struct{} // closed when the process has ended

	journal                *journal.Log
	appendTurn, recordTurn turn

	// The disk's mutex guards the rest.
	opened         bool
	visible        *contents
	unsynced       []*write
	reached        uint64 // the log's last index, or else the snapshot's
	nextVoteTerm   uint64
	applying       applyState
	appending      []*raft.Log // what StoreLogs was given
	appendingSince time.Time
	writeTimes     []time.Duration
}

var _ persistence.Storage = (*Store)(nil)

// A write is one change to the disk.
type write struct {
	change  func(*contents)
	entries []*raft.Log          // those that it appends
	tear    func(*contents) Tear // does a part of the change; nil if the change is atomic
}

// Open counts a boot, and returns the store for it. It takes no time, and panics if the previous store
// is still in use.
//
// If the log finds no space, or the journal is damaged, the store calls fatal, and the process has ended
// as by [Disk.Kill]. Unlike a real store's, this fatal may return.
func (d *Disk) Open(fatal func(error)) *Store {
	s := d.attach(fatal)
	if s.Identity().Format >= journalFormat {
		s.startJournal(s.visible.journal)
	}
	s.Reconcile()
	_, last := s.extent()
	s.locked(func() { s.reached, s.opened = max(last, s.visible.snapshot.meta.Index), true })
	return s
}

func (d *Disk) attach(fatal func(error)) *Store {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.store != nil {
		panic("simdisk: the disk of " + d.synced.identity.Name + " is open already")
	}
	d.synced.identity.Boot++
	d.applying.countCrash()
	s := &Store{
		disk: d, fatal: fatal, detached: make(chan struct{}), appendTurn: make(turn, 1), recordTurn: make(turn, 1),
		visible: d.synced.clone(), applying: d.applying, writeTimes: []time.Duration{d.syncTime},
	}
	s.journal = journal.New(boltLog{s}, s.must)
	d.store = s
	return s
}

// Close moves the journal's entries to the model of raft.db, and releases the disk.
func (s *Store) Close() error {
	defer s.release()
	return s.journal.Flush()
}

func (s *Store) release() {
	s.locked(func() {
		if s.attached() {
			s.disk.kill()
		}
	})
}

// must ends the process if err is not nil.
func (s *Store) must(err error) {
	if err != nil {
		defer s.release()
		s.fatal(err)
	}
}

func (s *Store) locked(f func()) {
	s.disk.mu.Lock()
	defer s.disk.mu.Unlock()
	f()
}

// read returns what f finds while it holds the disk's mutex.
func read[T any](s *Store, f func() T) T {
	s.disk.mu.Lock()
	defer s.disk.mu.Unlock()
	return f()
}

func (s *Store) attached() bool { return s.disk.store == s }

// A turn is a lock that is held during a sync. Waiting for a sync.Mutex would stop virtual time.
type turn chan struct{}

func (t turn) take() (done func()) {
	t <- struct{}{}
	return func() { <-t }
}

// commit syncs a change, and then makes it visible.
func (s *Store) commit(change func(*contents)) {
	s.sync(&write{change: change})
	s.locked(func() { change(s.visible) })
}

// sync returns when a write is safe from a power cut, or the process has ended.
func (s *Store) sync(w *write) {
	d := s.disk
	d.mu.Lock()
	if !s.opened && s.attached() {
		defer d.mu.Unlock()
		w.change(&d.synced)
		return
	}
	s.unsynced = append(s.unsynced, w)
	var hold *Hold
	if len(w.entries) > 0 && s.attached() {
		hold, d.hold = d.hold, nil
	}
	syncTime := d.syncTime
	d.mu.Unlock()

	if hold != nil {
		hold.index = w.entries[0].Index
		close(hold.reached)
		await(s, hold.released)
	}
	await(s, time.After(syncTime))
	if resumed := read(s, func() chan struct{} { return d.resumed }); resumed != nil {
		await(s, resumed)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	s.unsynced = slices.DeleteFunc(s.unsynced, func(other *write) bool { return other == w })
	if s.attached() {
		w.change(&d.synced)
	}
}

// await waits for an event, or for the end of the process.
func await[T any](s *Store, event <-chan T) {
	select {
	case <-event:
	case <-s.detached:
	}
}

// noteWriteTime counts a write that has just ended.
func (s *Store) noteWriteTime(began time.Time) {
	s.locked(func() {
		s.writeTimes = append(s.writeTimes[max(0, len(s.writeTimes)+1-timedWrites):], time.Since(began))
	})
}

// WriteTime returns the median time of the latest writes.
func (s *Store) WriteTime() time.Duration {
	times := read(s, func() []time.Duration { return slices.Clone(s.writeTimes) })
	slices.Sort(times)
	return times[len(times)/2]
}

// Stalled returns how long the append that is under way has taken so far.
func (s *Store) Stalled() time.Duration {
	since := read(s, func() time.Time { return s.appendingSince })
	if since.IsZero() {
		return 0
	}
	return time.Since(since)
}

// Space measures the disk. The model frees space at once, so none is merely reusable.
func (s *Store) Space() (persistence.Space, error) {
	journaled := s.Journaled()
	return read(s, func() persistence.Space {
		return persistence.Space{Free: max(0, s.disk.capacity-s.visible.size()), Used: s.visible.logBytes, Journaled: journaled}
	}), nil
}

// Journaled returns how much of the journal holds entries that are not yet in the model of raft.db.
func (s *Store) Journaled() int64 { return s.journal.UnstoredBytes() }

// Shrink has nothing to give back; see [Store.Space].
func (s *Store) Shrink() error { return nil }

// checkSpace fails if the disk cannot take that many further bytes.
func (s *Store) checkSpace(bytes int64) error {
	if read(s, func() bool { return s.attached() && s.visible.size()+bytes > s.disk.capacity }) {
		return fmt.Errorf("cannot write to the disk of %s: %w", s.Identity().Name, syscall.ENOSPC)
	}
	return nil
}

// Damaged returns the error for a disk whose contents cannot be trusted.
func (s *Store) Damaged(cause error) error {
	return fmt.Errorf("the disk of %s is %w: %w", s.Identity().Name, persistence.ErrDamaged, cause)
}
