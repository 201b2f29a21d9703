// Package simdisk models a node's data directory in memory, for tests that run under [testing/synctest].
//
// A [Disk] outlives the processes of its node. Each process opens a [Store] on it, which stands in
// for a [persistence.Store]. A write takes virtual time to sync, and only then survives a power cut.
// As in bbolt, an entry that bypasses the journal can be read before its sync returns. A term or a vote
// may overtake an append, as it does in the real store.
//
// The journal is the real one, on a file in memory, and a power cut tears the record that it is writing.
// Its bulk writes are the only goroutines that the package starts. No mutex is held during a wait.
package simdisk

import (
	"sync"
	"time"

	"github.com/tenuredb/tenure/persistence"
)

// The properties of a new disk.
const (
	DefaultSyncTime = time.Millisecond
	DefaultFree     = 1 << 40
)

// A Disk is the data directory of one node. To erase it, make a new one. It is safe for concurrent use.
type Disk struct {
	mu       sync.Mutex // guards the disk's stores too
	synced   contents
	applying applyState // as of the latest clean stop or killed process
	store    *Store     // the one that is open, or nil
	syncTime time.Duration
	capacity int64
	stalls   int
	resumed  chan struct{} // closed when the stalls end
	hold     *Hold         // waits for the next append
}

// New returns the empty disk of the named node.
func New(name string) *Disk {
	// A new directory is of format 1, without entry files.
	identity := persistence.Identity{Format: 1, Name: name, Incarnation: persistence.NewID()}
	return &Disk{synced: contents{identity: identity}, syncTime: DefaultSyncTime, capacity: DefaultFree}
}

// SetSyncTime sets how long each later write takes.
func (d *Disk) SetSyncTime(t time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.syncTime = t
}

// SetFree sets the free space, in bytes. Later writes use it up, and deletions add to it.
func (d *Disk) SetFree(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacity = d.synced.size() + bytes
}

// Stall lets no sync return until resume is called.
func (d *Disk) Stall() (resume func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stalls == 0 {
		d.resumed = make(chan struct{})
	}
	d.stalls++
	return sync.OnceFunc(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.stalls--
		if d.stalls == 0 {
			close(d.resumed)
			d.resumed = nil
		}
	})
}

// A Hold keeps the sync of one append from returning, until it is released or the process ends.
type Hold struct {
	index    uint64
	reached  chan struct{}
	released chan struct{}
	release  sync.Once
}

// HoldNextAppend holds the sync of the next append to the log. It replaces a hold that no append has reached.
func (d *Disk) HoldNextAppend() *Hold {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hold = &Hold{reached: make(chan struct{}), released: make(chan struct{})}
	return d.hold
}

// Reached is closed when an append is being held.
func (h *Hold) Reached() <-chan struct{} { return h.reached }

// Index returns the first index of the append that is or was held, or 0 if none has come.
func (h *Hold) Index() uint64 {
	select {
	case <-h.reached:
		return h.index
	default:
		return 0
	}
}

// Release lets the sync go on.
func (h *Hold) Release() { h.release.Do(func() { close(h.released) }) }

// A Loss is what a power cut took: the writes whose syncs had yet to return.
type Loss struct {
	// Writes counts them, whatever they were.
	Writes int
	// Entries are the indexes of the entries that were being appended.
	Entries []uint64
	// Tear is what is left of their record in the journal.
	Tear Tear
	// Journaled counts the synced entries that the next process will find only in the journal.
	Journaled int
}

// CutPower ends the process that has the disk open, and loses the writes that it has not synced.
//
// A test cannot end goroutines, so it must still close the node. Until then the node's Store goes
// on in memory, apart from the disk, and its syncs return at once. So take the node off the
// network first, and disregard whatever it answers after the cut.
func (d *Disk) CutPower() Loss {
	d.mu.Lock()
	defer d.mu.Unlock()
	var loss Loss
	if d.store == nil {
		return loss
	}
	for _, w := range d.store.unsynced {
		loss.Writes++
		for _, entry := range w.entries {
			loss.Entries = append(loss.Entries, entry.Index)
		}
		if w.tear != nil {
			loss.Tear = w.tear(&d.synced)
		}
	}
	log, _ := d.synced.afterRestart()
	_, stored := d.synced.extent()
	last, _ := log.LastIndex()
	loss.Journaled = int(last - stored)
	d.detach()
	return loss
}

// Kill is CutPower for the process alone: the operating system finishes the writes that are under way.
func (d *Disk) Kill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.kill()
}

func (d *Disk) kill() {
	if d.store == nil {
		return
	}
	for _, w := range d.store.unsynced {
		w.change(&d.synced)
	}
	d.applying = d.store.applying
	d.detach()
}

func (d *Disk) detach() {
	close(d.store.detached)
	d.store = nil
}

// SyncedTerm returns the term that a power cut would leave.
func (d *Disk) SyncedTerm() uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, vote := d.synced.afterRestart()
	return vote.Term
}

// HasSynced reports whether a power cut would leave the entry at index, in the log, the journal or the snapshot.
func (d *Disk) HasSynced(index uint64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, inLog := d.synced.log.Get(index)
	log, _ := d.synced.afterRestart()
	return inLog || log.Unstored(index) != nil || index <= d.synced.snapshot.meta.Index
}
