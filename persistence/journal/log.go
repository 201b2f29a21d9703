package journal

import (
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// A File is where a Log keeps its journal.
type File interface {
	// WriteAndSync overwrites a part of the file, and returns when that would survive a power cut.
	WriteAndSync(data []byte, offset int64) error
}

// A Log is a raft.LogStore that syncs appends to a journal, and writes them to its store later. Until
// [Log.Start] it has no journal, and passes everything on. It is safe for concurrent use. After an
// error from a write it must not be used, because it is then unknown what the disk holds.
type Log struct {
	store   raft.LogStore
	backlog backlog
	started atomic.Bool
	file    File // set before started is

	// Whoever needs more than one of the three locks takes them in this order.
	appending  lock // held while the end of the log changes; guards last, generation and buffer
	last       uint64
	generation generation
	buffer     []byte

	storing lock  // held while the store changes; guards failure
	failure error // of a bulk write

	savingHeader lock // guards header
	header       header
}

// A lock is a mutex that may be held during a sync. Waiting for a sync.Mutex would stop the virtual
// time of a simulation.
type lock chan struct{}

func (l lock) lock()   { l <- struct{}{} }
func (l lock) unlock() { <-l }

// New returns a Log on store. It calls fail if a bulk write fails while no caller is waiting for it.
func New(store raft.LogStore, fail func(error)) *Log {
	l := &Log{store: store, appending: make(lock, 1), storing: make(lock, 1), savingHeader: make(lock, 1)}
	l.backlog.bulkWrite = func() {
		if err := l.Flush(); err != nil {
			fail(err)
		}
	}
	return l
}

// Load reads the contents of a journal's file, and writes nothing. The entries that the store lacks can
// then be read from the Log. It returns the latest vote that was saved, which is zero if none was.
//
// It drops a last record that is not whole, as a power cut may leave. Any other damage to what is still
// needed is an error.
func (l *Log) Load(contents []byte, owner string) (Vote, error) {
	found, err := decodeHeader(contents, owner)
	if err != nil {
		return Vote{}, err
	}
	stored, err := l.store.LastIndex()
	if err != nil {
		return Vote{}, err
	}
	entries, err := entriesAfter(stored, contents[BlockSize:], found.generation)
	if err != nil {
		return Vote{}, err
	}
	l.header = found
	l.backlog.recover(entries)
	return found.vote, nil
}

// Start makes the Log use the file, whose contents [Log.Load] must have been given.
func (l *Log) Start(file File) error {
	l.appending.lock()
	defer l.appending.unlock()
	l.storing.lock()
	defer l.storing.unlock()
	l.file = file
	if err := l.beginGeneration(); err != nil {
		return err
	}
	l.backlog.setCapacity(l.header.size - BlockSize)
	l.started.Store(true)
	return l.findLast()
}

// Started reports whether the Log has a journal.
func (l *Log) Started() bool { return l.started.Load() }

// beginGeneration leaves the whole log in the store, and no record that counts. The caller holds
// appending and storing.
func (l *Log) beginGeneration() error {
	if err := l.writeBacklog(); err != nil {
		return err
	}
	l.generation = newGeneration()
	return l.changeHeader(func(h *header) { h.generation = l.generation })
}

// findLast follows a change that was made in the store alone.
func (l *Log) findLast() (err error) {
	l.last, err = l.store.LastIndex()
	return err
}

// SaveVote syncs the vote. It waits for neither an append nor the store. The Log must have started.
func (l *Log) SaveVote(vote Vote) error {
	return l.changeHeader(func(h *header) { h.vote = vote })
}

func (l *Log) changeHeader(change func(*header)) error {
	l.savingHeader.lock()
	defer l.savingHeader.unlock()
	change(&l.header)
	data, err := l.header.encode()
	if err != nil {
		return err
	}
	return l.file.WriteAndSync(data, 0)
}

// StoreLog implements raft.LogStore.
func (l *Log) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore, for entries with consecutive indexes. It returns once they are synced.
func (l *Log) StoreLogs(entries []*raft.Log) error {
	l.appending.lock()
	defer l.appending.unlock()
	size, ring := int64(recordSize(entries)), l.backlog.currentRing()
	continues := l.last != 0 && entries[0].Index == l.last+1
	if !continues || !ring.takes(size) { // before Start, the ring takes nothing
		return l.appendToStore(entries)
	}
	position, free := ring.next(size)
	if !free {
		if err := l.Flush(); err != nil {
			return err
		}
	}
	l.buffer = encodeRecord(l.buffer, l.generation, entries)
	if err := l.file.WriteAndSync(l.buffer, ring.offset(position)); err != nil {
		return err
	}
	l.backlog.add(entries, position+size)
	l.last = entries[len(entries)-1].Index
	return nil
}

func (l *Log) appendToStore(entries []*raft.Log) error {
	l.storing.lock()
	defer l.storing.unlock()
	if err := l.writeBacklog(); err != nil {
		return err
	}
	l.last = max(l.last, entries[len(entries)-1].Index)
	return l.store.StoreLogs(entries)
}

// Flush returns when the store has synced all that had been appended.
func (l *Log) Flush() error {
	l.storing.lock()
	defer l.storing.unlock()
	return l.writeBacklog()
}

// writeBacklog is the bulk write. The caller holds storing.
func (l *Log) writeBacklog() error {
	entries := l.backlog.claim()
	if len(entries) == 0 || l.failure != nil {
		return l.failure
	}
	l.failure = l.store.StoreLogs(entries)
	if l.failure == nil {
		l.backlog.release(entries)
	}
	return l.failure
}

// DeleteRange implements raft.LogStore. Appends go on meanwhile, unless it deletes the last entry.
func (l *Log) DeleteRange(from, to uint64) error {
	done, err := l.deleteBeforeEnd(from, to)
	if done || err != nil {
		return err
	}
	l.appending.lock()
	defer l.appending.unlock()
	l.storing.lock()
	defer l.storing.unlock()
	if l.Started() {
		if err := l.beginGeneration(); err != nil {
			return err
		}
	}
	if err := l.store.DeleteRange(from, to); err != nil {
		return err
	}
	return l.findLast()
}

// deleteBeforeEnd deletes the entries, provided that the store holds them all and a later one too.
func (l *Log) deleteBeforeEnd(from, to uint64) (done bool, err error) {
	l.storing.lock()
	defer l.storing.unlock()
	if l.backlog.get(to) != nil || l.backlog.get(to+1) != nil {
		if err := l.writeBacklog(); err != nil {
			return false, err
		}
	}
	stored, err := l.store.LastIndex()
	if err != nil || to >= stored {
		return false, err
	}
	return true, l.store.DeleteRange(from, to)
}

// FirstIndex implements raft.LogStore.
func (l *Log) FirstIndex() (uint64, error) { return l.store.FirstIndex() }

// LastIndex implements raft.LogStore.
func (l *Log) LastIndex() (uint64, error) {
	if last := l.backlog.lastIndex(); last != 0 {
		return last, nil
	}
	return l.store.LastIndex()
}

// GetLog implements raft.LogStore. An entry leaves the backlog only after the store has it, so a reader
// that looks in this order never misses one.
func (l *Log) GetLog(index uint64, entry *raft.Log) error {
	if found := l.backlog.get(index); found != nil {
		*entry = *found
		return nil
	}
	return l.store.GetLog(index, entry)
}

// Unstored returns the entry at index if the store has yet to sync it, or else nil. It must not be changed.
func (l *Log) Unstored(index uint64) *raft.Log { return l.backlog.get(index) }

// UnstoredBytes returns how much of the journal holds entries that the store has yet to sync.
func (l *Log) UnstoredBytes() int64 {
	ring := l.backlog.currentRing()
	return ring.head - ring.tail
}
