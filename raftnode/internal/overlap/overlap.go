// Package overlap lets a leader sync an entry while its followers do. Raft by itself
// sends an entry only when it has stored it, so a write waits for two disks in a row.
//
// The price is that Raft counts the leader's copy before it exists, and its commit index
// may be ahead of the truth. Two rules make that safe:
//
//   - The node believes no commit index beyond [Log.Synced]. It neither applies such an
//     entry, nor tells a follower or a reader of it.
//   - Every other change to the disk waits for the sync, and that includes a change of
//     term. So the copy is made within the term in which it was counted, and the node
//     never votes, or answers another leader, on the strength of an entry that it may lose.
//
// A leader that crashes may thus lack an entry that its followers hold. It cannot lead
// that term again, so it never makes another entry of the same index and term.
package overlap

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// A Disk has synced a change by the time that it returns.
type Disk interface {
	raft.LogStore
	raft.StableStore
}

// A Log is a Disk for Raft, except that a leader's appends return before they are synced.
type Log struct {
	Disk
	leading func() bool
	pending atomic.Pointer[write] // the append under way, or for ever one that has failed
	syncing atomic.Uint64         // the first index of an append that the disk has yet to finish, or 0
}

// A write is an append that is under way.
type write struct {
	entries []*raft.Log
	done    chan struct{}
	err     error // set before done is closed
}

// New returns a Log on disk. It calls leading from Raft's main loop, where the answer
// cannot change meanwhile.
func New(disk Disk, leading func() bool) *Log { return &Log{Disk: disk, leading: leading} }

// Synced lowers a commit index of Raft's to one that can be believed.
func (l *Log) Synced(index uint64) uint64 {
	if w := l.pending.Load(); w != nil {
		return min(index, w.entries[0].Index-1)
	}
	return index
}

// Await returns once the entry at index, if there is one, is synced.
func (l *Log) Await(index uint64) error {
	w := l.pending.Load()
	if w == nil || index < w.entries[0].Index {
		return nil
	}
	<-w.done
	return w.err
}

// Flush returns once all entries are synced.
func (l *Log) Flush() error { return l.Await(math.MaxUint64) }

// StoreLog implements raft.LogStore.
func (l *Log) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore. Raft's own entries are synced at once: it acts on
// their commit without asking the node.
func (l *Log) StoreLogs(entries []*raft.Log) error {
	if err := l.Flush(); err != nil {
		return err
	}
	if !l.leading() || slices.ContainsFunc(entries, func(e *raft.Log) bool { return e.Type != raft.LogCommand }) {
		return l.sync(entries)
	}
	w := &write{entries: entries, done: make(chan struct{})}
	l.pending.Store(w)
	go func() {
		w.err = l.sync(entries)
		if w.err == nil {
			l.pending.Store(nil)
		}
		close(w.done)
	}()
	return nil
}

// sync appends to the disk. There is one append at a time.
func (l *Log) sync(entries []*raft.Log) error {
	l.syncing.Store(entries[0].Index)
	err := l.Disk.StoreLogs(entries)
	if err == nil {
		l.syncing.Store(0)
	}
	return err
}

// Holds reports whether the entry at index is of that term, and synced. GetLog does not
// show that, even on a follower: a disk lets an entry be read before its sync returns.
func (l *Log) Holds(index, term uint64) bool {
	var entry raft.Log
	if l.Disk.GetLog(index, &entry) != nil || entry.Term != term {
		return false
	}
	// This is read second. An append whose entry was readable has begun, so it shows here until it ends.
	syncing := l.syncing.Load()
	return syncing == 0 || index < syncing
}

// GetLog implements raft.LogStore.
func (l *Log) GetLog(index uint64, entry *raft.Log) error {
	if w := l.pending.Load(); w != nil {
		if i := index - w.entries[0].Index; i < uint64(len(w.entries)) {
			*entry = *w.entries[i]
			return nil
		}
	}
	return l.Disk.GetLog(index, entry)
}

// LastIndex implements raft.LogStore.
func (l *Log) LastIndex() (uint64, error) {
	if err := l.Flush(); err != nil {
		return 0, err
	}
	return l.Disk.LastIndex()
}

// DeleteRange implements raft.LogStore.
func (l *Log) DeleteRange(from, to uint64) error {
	if err := l.Flush(); err != nil {
		return err
	}
	return l.Disk.DeleteRange(from, to)
}

// SetUint64 implements raft.StableStore. Raft stores a term before it acts in it, and
// the term of a vote before the candidate.
func (l *Log) SetUint64(key []byte, n uint64) error {
	if err := l.Flush(); err != nil {
		return err
	}
	return l.Disk.SetUint64(key, n)
}
