package simdisk

import (
	"fmt"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
)

// timedWrites is how many of the latest writes decide [Store.WriteTime].
const timedWrites = 5

// A Store is a disk as one process sees it. [persistence.Store] describes its methods.
type Store struct {
	disk     *Disk
	fatal    func(error)
	detached chan struct{} // closed when the process has ended

	logTurn, recordTurn turn

	// The disk's mutex guards the rest.
	visible        *contents
	unsynced       []*write
	reached        uint64 // the log's last index, or else the snapshot's
	nextVoteTerm   uint64
	applying       applyState
	appendingSince time.Time
	writeTimes     []time.Duration
}

var _ persistence.Storage = (*Store)(nil)

// A write is one atomic change to the disk.
type write struct {
	change  func(*contents)
	entries []*raft.Log // those that it appends
}

// Open counts a boot, and returns the store for it. It panics if the previous one is still in use.
//
// If an append finds no space, the store calls fatal, and the process has ended as by [Disk.Kill].
// Unlike a real store's, this fatal may return.
func (d *Disk) Open(fatal func(error)) *Store {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.store != nil {
		panic("simdisk: the disk of " + d.synced.identity.Name + " is open already")
	}
	d.synced.identity.Boot++
	if !d.synced.logFitsSnapshot() {
		d.synced.deleteRange(0, math.MaxUint64)
	}
	d.applying.countCrash()
	_, last := d.synced.extent()
	d.store = &Store{
		disk: d, fatal: fatal, detached: make(chan struct{}), logTurn: make(turn, 1), recordTurn: make(turn, 1),
		visible: d.synced.clone(), reached: max(last, d.synced.snapshot.meta.Index),
		applying: d.applying, writeTimes: []time.Duration{d.syncTime},
	}
	return d.store
}

// Close releases the disk.
func (s *Store) Close() error {
	s.locked(func() {
		if s.attached() {
			s.disk.kill()
		}
	})
	return nil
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
	return read(s, func() persistence.Space {
		return persistence.Space{Free: max(0, s.disk.capacity-s.visible.size()), Used: s.visible.logBytes}
	}), nil
}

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
