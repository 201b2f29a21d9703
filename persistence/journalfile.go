package persistence

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tenuredb/tenure/persistence/journal"
)

const (
	// journalBytes is the size of a new journal. It also bounds the memory of the entries that are not yet in raft.db.
	journalBytes = 3 << 20
	// minFreeForJournal is the free space without which no journal is made, because the log and the
	// snapshots need it more.
	minFreeForJournal = 64 << 20
	// blankingStep is how much of a new journal is written at a time. Linux caches a large write in
	// large units, and each append would then take longer to sync.
	blankingStep = 64 << 10
)

// A diskJournal is the journal's file, open for writing. It is a [journal.File].
//
// The header and an append can be synced at the same time, and Linux reports a failed write only once for
// each open file. So each has its own, and neither can take the other's error.
type diskJournal struct{ header, ring *os.File }

func openDiskJournal(path string) (*diskJournal, error) {
	header, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	ring, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, errors.Join(err, header.Close())
	}
	return &diskJournal{header, ring}, nil
}

func (f *diskJournal) WriteAndSync(data []byte, offset int64) error {
	file := f.ring
	if offset == 0 {
		file = f.header
	}
	if _, err := file.WriteAt(data, offset); err != nil {
		return err
	}
	return syncData(file)
}

func (f *diskJournal) Close() error { return errors.Join(f.header.Close(), f.ring.Close()) }

// loadJournal gives log the contents of the journal, if the directory's format has one, and returns the
// node's vote. That is the one in raft.db, until one has been saved in the journal.
func loadJournal(dir dataDir, log *journal.Log, found verifiedLog) (vote, error) {
	if found.identity.Format < formatJournal {
		return found.vote, nil
	}
	contents, err := os.ReadFile(dir.path(journalFile))
	if err != nil {
		return vote{}, dir.unreadable(err)
	}
	saved, err := log.Load(contents, found.identity.Incarnation)
	if err != nil {
		return vote{}, dir.damaged(fmt.Errorf("%s: %w", journalFile, err))
	}
	if saved == (journal.Vote{}) {
		return found.vote, nil
	}
	return vote(saved), nil
}

// AllowJournal upgrades the directory to the format that has a journal, and files for the largest
// entries. Older releases refuse that format, so call it only once a downgrade is ruled out. On a disk that is
// nearly full it does nothing, and must be called again. Only one goroutine may call it.
func (s *Store) AllowJournal() {
	if s.journal.Started() {
		return
	}
	space, err := s.Space()
	if err == nil && space.Free >= minFreeForJournal {
		s.dir.mustWrite(s.createJournal())
	}
}

// createJournal syncs an empty journal, then the format, and only then uses the journal. So a directory
// of that format always has the file, and an older release never opens one whose journal holds anything.
func (s *Store) createJournal() error {
	owner := s.Identity().Incarnation
	blank := journal.Blank(owner, journalBytes/journal.BlockSize)
	if err := writeSynced(s.dir.path(journalFile), slices.Collect(slices.Chunk(blank, blankingStep))...); err != nil {
		return err
	}
	s.changeIdentity(func(id *Identity) { id.Format = formatJournal })
	if _, err := s.journal.Load(blank, owner); err != nil {
		return err
	}
	return s.startJournal()
}

func (s *Store) startJournal() error {
	file, err := openDiskJournal(s.dir.path(journalFile))
	if err != nil {
		return err
	}
	s.journalFile = file
	return s.journal.Start(file)
}

// closeJournal leaves the whole log in raft.db.
func (s *Store) closeJournal() error {
	if s.journalFile == nil {
		return nil
	}
	return errors.Join(s.journal.Flush(), s.journalFile.Close())
}
