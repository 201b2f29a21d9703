package persistence

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence/journal"
)

// A Store is an open data directory. It implements [Storage], mostly through the parts that it embeds.
type Store struct {
	*identityStore
	*voteStore
	*logStore
	*applyFile
	snapshots *snapshotStore

	dir         dataDir
	bolt        *boltFile
	journal     *journal.Log
	journalFile *diskJournal // nil until the journal has started
	writeTimes  writeTimes
}

// Open opens the data directory of the named node, creating it if need be, and counts a new boot.
// A directory that cannot be used gives ErrLocked, ErrForeign or ErrDamaged.
//
// If the disk fails later, the Store calls fatal. That function must not return, because Raft has
// no safe way to go on.
func Open(path, name string, fatal func(error)) (*Store, error) {
	dir := dataDir{root: path, fatal: fatal}
	if err := makeDirs(path); err != nil {
		return nil, fmt.Errorf("creating the data directory: %w", err)
	}
	found, err := verifyDirectory(dir, name)
	if err != nil {
		return nil, err
	}
	db, err := openBolt(dir.path(logFile))
	if err != nil {
		return nil, dir.unopenable(err, dir.unwritable)
	}

	s := &Store{dir: dir, bolt: &boltFile{path: dir.path(logFile), db: db}}
	err = s.openParts(name, found)
	if err == nil {
		err = s.finishInterruptedWork()
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) openParts(name string, found verifiedLog) error {
	records := recordWriter{s.bolt, &s.writeTimes}
	if found.isNew() {
		// The vote is written before the identity, so a directory that has an identity is complete.
		if err := records.write(vote{}); err != nil {
			return s.dir.unwritable(err)
		}
		found = verifiedLog{identity: Identity{Format: formatPlain, Name: name, Incarnation: NewID()}, stubs: stubTable{}}
	}
	found.identity.Boot++
	s.identityStore = &identityStore{dir: s.dir, records: records}
	s.identityStore.current.Store(&found.identity)
	stored := newCachedLog(s.dir, s.bolt, found.stubs, s.allowsEntryFiles)
	s.journal = journal.New(stored, s.dir.mustWrite)
	latestVote, err := loadJournal(s.dir, s.journal, found)
	if err != nil {
		return err
	}
	s.voteStore = &voteStore{dir: s.dir, records: records, journal: s.journal}
	s.voteStore.current.Store(&latestVote)
	err = records.write(found.identity)
	if err != nil {
		return s.dir.unwritable(err)
	}
	s.applyFile, err = openApplyFile(s.dir, s.Identity().Boot)
	if err != nil {
		return s.dir.unwritable(err)
	}
	s.snapshots, err = openSnapshotStore(s.dir, s.journal.Flush)
	if err != nil {
		return err
	}
	s.logStore, err = openLogStore(s.dir, s.journal, stored, s.snapshots.latestInfo, &s.writeTimes)
	return err
}

// finishInterruptedWork removes what a crash may have left half done, and syncs the directory.
func (s *Store) finishInterruptedWork() error {
	if s.Identity().Format >= formatJournal {
		if err := s.startJournal(); err != nil {
			return s.dir.unwritable(err)
		}
	}
	err := errors.Join(
		s.snapshots.prepareDirectory(),
		os.RemoveAll(s.dir.path(logFile+copySuffix)),
		s.stored.removeOrphanedFiles(),
		s.dropConflictingLog(),
	)
	if err == nil {
		// bbolt syncs its file, but not the directory entries that lead to the file.
		err = errors.Join(syncDir(s.dir.root), syncDir(s.dir.path("..")))
	}
	if err != nil {
		return s.dir.unwritable(err)
	}
	return nil
}

// Close releases the directory.
func (s *Store) Close() error {
	err := s.closeJournal()
	// A part is nil if Open failed before reaching it.
	if s.logStore != nil {
		err = errors.Join(err, s.highWater.close())
	}
	if s.applyFile != nil {
		err = errors.Join(err, s.applyFile.close())
	}
	return errors.Join(err, s.bolt.Close())
}

// Snapshot describes the latest snapshot.
func (s *Store) Snapshot() SnapshotInfo { return s.snapshots.latestInfo() }

// Snapshots returns the directory's raft.SnapshotStore.
func (s *Store) Snapshots() raft.SnapshotStore { return s.snapshots }

// LoadSnapshot passes the contents of the latest snapshot, if there is one, to restore.
func (s *Store) LoadSnapshot(restore func(io.Reader) error) error {
	return s.snapshots.loadLatest(restore)
}

// WriteTime returns how long it has lately taken to store a small entry, a term or a vote. Each of
// those takes one sync with a journal, and two without.
func (s *Store) WriteTime() time.Duration { return s.writeTimes.median() }

// Damaged wraps cause in ErrDamaged, with advice for the operator. It is for a caller that has found
// the directory's contents to be wrong.
func (s *Store) Damaged(cause error) error { return s.dir.damaged(cause) }
