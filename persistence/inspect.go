package persistence

import (
	"fmt"
	"io"
	"os"

	"github.com/hashicorp/raft"
)

// An Inspector is shown the contents of a directory, in the order of its fields. Its errors
// count as damage.
type Inspector struct {
	Record   func(ApplyRecord)
	Snapshot func(*raft.SnapshotMeta, io.Reader) error // if there is one
	Entry    func(*raft.Log) error                     // for every entry of the log
}

// Inspect checks the directory of a stopped node as Open does, but writes nothing.
func Inspect(dir string, inspector Inspector) (Identity, error) {
	s := newStore(dir, nil)
	witness, err := os.Open(s.path(witnessFile))
	if _, logErr := os.Stat(s.path(logFile)); err != nil && logErr != nil {
		return Identity{}, fmt.Errorf("%s is not a node's data directory: %w", dir, logErr)
	}
	var attested uint64
	if err == nil {
		defer witness.Close()
		if attested, err = readWitness(witness); err != nil {
			return Identity{}, err
		}
	}
	db, err := s.openVerified("", true)
	if err != nil {
		return Identity{}, err
	}
	defer db.Close()
	if err := s.findSnapshot(); err != nil {
		return Identity{}, err
	}
	record, err := readApplyRecord(s.path(applyingFile), s.Identity().Boot)
	if err != nil {
		return Identity{}, err
	}
	inspector.Record(record)
	if err := s.readAll(s.entries, attested, inspector); err != nil {
		return Identity{}, s.Damaged(err)
	}
	return s.Identity(), nil
}

func (s *Store) readAll(log raft.LogStore, attested uint64, inspector Inspector) error {
	first, last, err := extent(log)
	if err == nil {
		err = checkExtent(first, last, s.Snapshot().Index, attested)
	}
	if err != nil {
		return err
	}
	if id := s.Snapshot().ID; id != "" {
		meta, contents, err := s.openSnapshot(id)
		if err != nil {
			return err
		}
		defer contents.Close()
		if err := inspector.Snapshot(meta, contents); err != nil {
			return err
		}
	}
	for index := max(first, 1); index <= last && err == nil; index++ {
		var read raft.Log
		if err = log.GetLog(index, &read); err == nil {
			err = inspector.Entry(&read)
		}
	}
	return err
}
