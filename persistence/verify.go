package persistence

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

// verify reads the whole log file without changing it, and loads identity and vote.
// If the directory was never used, they may be missing: its creation was cut short.
func (s *Store) verify(name string, used bool) error {
	db, err := s.openVerified(name, used)
	if db != nil {
		return db.Close()
	}
	return err
}

// openVerified is verify, but leaves the file open to read. An empty
// name stands for any.
func (s *Store) openVerified(name string, used bool) (db *raftboltdb.BoltStore, err error) {
	err = guarded(func() (err error) {
		options := &bbolt.Options{ReadOnly: true, Timeout: lockTimeout}
		db, err = raftboltdb.New(raftboltdb.Options{Path: s.path(logFile), BoltOptions: options})
		return err
	})
	if err != nil {
		return nil, s.explainOpen(fmt.Errorf("%s: %w", logFile, err), func(err error) error {
			const newFilePages = 4
			if info, statErr := os.Stat(s.path(logFile)); !used && statErr == nil && info.Size() <= newFilePages*int64(os.Getpagesize()) {
				return os.Remove(s.path(logFile)) // bbolt's very first write was torn
			}
			return s.Damaged(err)
		})
	}
	if err := s.verifyOpen(db, name, used); err != nil {
		_ = db.Close()
		return nil, err
	}
	return db, nil
}

func (s *Store) verifyOpen(db *raftboltdb.BoltStore, name string, used bool) error {
	var largestPage int
	err := guarded(func() (err error) {
		largestPage, err = checkPages(s.path(logFile))
		return err
	})
	if err != nil {
		return s.Damaged(fmt.Errorf("%s: %w", logFile, err))
	}

	var id Identity
	var last uint64
	err = guarded(func() (err error) {
		if last, err = db.LastIndex(); err == nil {
			id, err = readRecord[Identity](db.Get)
		}
		return err
	})
	switch {
	case err != nil && !used && last == 0:
		return nil
	case !used && errors.Is(err, raftboltdb.ErrKeyNotFound):
		return s.foreign(logFile + " belongs to another program")
	case err != nil:
		return s.Damaged(err)
	case id.Format != plainFormat && id.Format != format:
		return fmt.Errorf("data directory %s has format %d, and this release reads up to format %d: run a newer release", s.dir, id.Format, format)
	case id.Name != name && name != "":
		return s.foreign(fmt.Sprintf("it belongs to node %q, not %q", id.Name, name))
	}
	s.identity.Store(&id)
	if err := guarded(func() error { return s.verifyContents(db, make([]byte, largestPage)) }); err != nil {
		return s.Damaged(err)
	}
	return nil
}

// verifyContents reads each entry into buffer, and outlines the large ones.
func (s *Store) verifyContents(db *raftboltdb.BoltStore, buffer []byte) error {
	v, err := readRecord[vote](db.Get)
	if err != nil {
		return err
	}
	s.vote.Store(&v)
	s.attach(db)
	first, last, err := extent(s.entries)
	if err != nil || last == 0 && first == 0 {
		return err
	}
	if first > last {
		return fmt.Errorf("the log runs from entry %d to entry %d", first, last)
	}
	for index := first; index <= last; index++ {
		var entry raft.Log
		err := s.entries.read(index, &entry, buffer)
		if errors.Is(err, raft.ErrLogNotFound) {
			return fmt.Errorf("log entry %d is missing", index)
		}
		if err != nil {
			return err
		}
		s.entries.outlines.note(&entry)
		if len(entry.Data) > len(buffer) {
			buffer = entry.Data // that of a file
		}
	}
	return nil
}

// raiseWitness makes sure that nothing is missing, and then attests what there is.
func (s *Store) raiseWitness() error {
	first, last, err := extent(s.entries)
	if err == nil {
		err = checkExtent(first, last, s.Snapshot().Index, s.witness.index.Load())
	}
	s.witness.index.Store(max(last, s.Snapshot().Index))
	return err
}

// checkExtent makes sure that a log and the snapshot at base together hold all that they once did.
func checkExtent(first, last, base, attested uint64) error {
	switch {
	case first > base+1:
		return fmt.Errorf("the log begins at entry %d, but the snapshot of what came before is missing", first)
	case max(last, base) < attested:
		return fmt.Errorf("the log ends at entry %d, but had reached entry %d", last, attested)
	}
	return nil
}

// guarded turns the panics and memory faults with which bbolt meets a damaged page
// into errors.
func guarded(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a page is broken (%v)", cause)
		}
	}()
	return read()
}
