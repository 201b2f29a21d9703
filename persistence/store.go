package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The contents of a data directory.
const (
	logFile      = "raft.db"
	witnessFile  = "last-index"
	applyingFile = "applying"
	snapshotsDir = "snapshots"
	entriesDir   = "entries"
)

// Owns reports whether a file is one of those of a data directory.
func Owns(path string) bool {
	_, err := os.Stat(filepath.Join(filepath.Dir(path), logFile))
	return err == nil && slices.Contains([]string{logFile, witnessFile, applyingFile}, filepath.Base(path))
}

// lockTimeout is how long to wait for a process that is just exiting. Without a
// timeout bbolt waits for ever, in silence.
const lockTimeout = 200 * time.Millisecond

// A Store is an open data directory. It is a raft.LogStore and a raft.StableStore.
type Store struct {
	dir   string
	fatal func(error)

	bolt     *boltFile
	files    *filed
	entries  *entryLog
	witness  *witness
	applying *applyFile

	writingSince atomic.Pointer[time.Time]
	writeTimes   writeTimes
	latest       atomic.Pointer[raft.SnapshotMeta] // of the latest snapshot
	identity     atomic.Pointer[Identity]
	vote         atomic.Pointer[vote]
	records      sync.Mutex // orders changes to identity and vote
	nextVoteTerm uint64     // of the vote that Raft is about to cast; guarded by records
}

// Open opens the data directory of the named node, creating it if need be, and
// counts a new boot. It fails with ErrLocked, ErrForeign or ErrDamaged.
//
// If the disk fails later, the Store calls fatal, which must not return: Raft has
// no safe way to go on.
func Open(dir, name string, fatal func(error)) (_ *Store, err error) {
	s := newStore(dir, fatal)
	if err := makeDirs(dir); err != nil {
		return nil, fmt.Errorf("creating the data directory: %w", err)
	}
	if err := s.inspect(name); err != nil {
		return nil, err
	}
	if err := s.openLog(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	if err := s.boot(name); err != nil {
		return nil, s.unwritable(err)
	}
	if s.witness, err = openWitness(s.path(witnessFile)); err != nil {
		return nil, s.unwritable(err)
	}
	if s.applying, err = openApplyFile(s.path(applyingFile), s.Identity().Boot); err != nil {
		return nil, s.unwritable(err)
	}
	if err := s.findSnapshot(); err != nil {
		return nil, err
	}
	if err := s.raiseWitness(); err != nil {
		return nil, s.Damaged(err)
	}
	if err := errors.Join(s.prepareSnapshots(), os.RemoveAll(s.path(logFile+copySuffix)), s.sweepEntryFiles(), s.reconcile()); err != nil {
		return nil, s.unwritable(err)
	}
	// bbolt syncs its file, but not the directory entries that lead to it.
	if err := errors.Join(syncDir(dir), syncDir(filepath.Join(dir, ".."))); err != nil {
		return nil, s.unwritable(err)
	}
	return s, nil
}

func newStore(dir string, fatal func(error)) *Store {
	s := &Store{dir: dir, fatal: fatal, entries: &entryLog{outlines: outlines{}}}
	s.latest.Store(new(raft.SnapshotMeta))
	return s
}

// attach makes the store read and write its entries in db.
func (s *Store) attach(db raft.LogStore) {
	s.files = &filed{LogStore: spaced{db}, dir: s.path(entriesDir), allowed: s.hasEntryFiles}
	s.entries.checksummed = checksummed{s.files}
}

// inspect decides, without changing anything, whether the directory may be used.
func (s *Store) inspect(name string) error {
	files, err := os.ReadDir(s.dir)
	if err != nil {
		return fmt.Errorf("reading the data directory: %w", err)
	}
	var used, hasLog bool
	var stranger string
	for _, file := range files {
		switch n := file.Name(); {
		case n == logFile:
			info, err := file.Info()
			hasLog = err != nil || info.Size() > 0
		case n == witnessFile:
			used = true
		case n != "lost+found" && !strings.HasPrefix(n, "."):
			stranger = n
		}
	}
	switch {
	case hasLog:
		return s.verify(name, used)
	case used:
		return s.Damaged(fmt.Errorf("%s is missing or empty", logFile))
	case stranger != "":
		return s.foreign(fmt.Sprintf("it holds %q but no %s, and a new node needs an empty directory", stranger, logFile))
	}
	return nil
}

func (s *Store) openLog() error {
	db, err := openBolt(s.path(logFile))
	if err != nil {
		return s.explainOpen(err, s.unwritable)
	}
	s.bolt = &boltFile{path: s.path(logFile), db: db}
	s.attach(s.bolt)
	return nil
}

func (s *Store) explainOpen(err error, otherwise func(error) error) error {
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("data directory %s is locked, %w. Stop that one first, or check --dir", s.dir, ErrLocked)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("opening the data directory: %w", err)
	}
	return otherwise(err)
}

// Close releases the directory.
func (s *Store) Close() (err error) {
	if s.witness != nil {
		err = s.witness.file.Close()
	}
	if s.applying != nil {
		err = errors.Join(err, s.applying.Close())
	}
	return errors.Join(err, s.bolt.Close())
}

func (s *Store) path(elem ...string) string {
	return filepath.Join(append([]string{s.dir}, elem...)...)
}

// mustWrite stops the node if a write has failed.
func (s *Store) mustWrite(err error) {
	if err != nil {
		s.fatal(s.unwritable(err))
	}
}
