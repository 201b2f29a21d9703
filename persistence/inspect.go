package persistence

import (
	"fmt"
	"io"
	"os"

	"github.com/hashicorp/raft"
)

// Inspect checks the directory of a stopped node as Open does, but changes no data. It
// passes on the snapshot, if there is one, and then every entry of the log. Their errors
// count as damage.
func Inspect(dir string, snapshot func(*raft.SnapshotMeta, io.Reader) error, entry func(*raft.Log) error) (Identity, error) {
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
	if err := s.openSnapshots(); err != nil {
		return Identity{}, err
	}
	if err := s.readAll(s.entries, attested, snapshot, entry); err != nil {
		return Identity{}, s.Damaged(err)
	}
	return s.Identity(), nil
}

func (s *Store) readAll(log raft.LogStore, attested uint64, snapshot func(*raft.SnapshotMeta, io.Reader) error, entry func(*raft.Log) error) error {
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
		if err := snapshot(meta, contents); err != nil {
			return err
		}
	}
	for index := max(first, 1); index <= last && err == nil; index++ {
		var read raft.Log
		if err = log.GetLog(index, &read); err == nil {
			err = entry(&read)
		}
	}
	return err
}
