package persistence

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/hashicorp/raft"
)

// SnapshotInfo describes a snapshot. The zero value stands for none.
type SnapshotInfo struct {
	ID          string
	Index, Term uint64 // of the last entry that it covers
	Size        int64
}

// Snapshot describes the latest snapshot.
func (s *Store) Snapshot() SnapshotInfo {
	meta := s.latest.Load()
	return SnapshotInfo{ID: meta.ID, Index: meta.Index, Term: meta.Term, Size: meta.Size}
}

// LoadSnapshot passes the latest snapshot, if there is one, to restore.
func (s *Store) LoadSnapshot(restore func(io.Reader) error) error {
	id := s.Snapshot().ID
	if id == "" {
		return nil
	}
	_, contents, err := s.openSnapshot(id)
	if err != nil {
		return s.Damaged(err)
	}
	defer contents.Close()
	return restore(contents)
}

// findSnapshot finds and verifies the latest snapshot, without changing anything.
func (s *Store) findSnapshot() error {
	dirs, err := os.ReadDir(s.path(snapshotsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s.unreadable(err)
	}
	var latest snapshotMeta
	var unreadable error
	for _, dir := range dirs {
		if !dir.IsDir() || strings.HasSuffix(dir.Name(), unfinishedSuffix) {
			continue
		}
		meta, err := s.readSnapshotMeta(dir.Name())
		if err != nil {
			unreadable = err
		} else if meta.Index >= latest.Index {
			latest = meta
		}
	}
	if latest.ID == "" {
		return s.unreadable(unreadable)
	}
	// Its index and term decide what becomes of the log, so they are verified first.
	meta, contents, err := s.openSnapshot(latest.ID)
	if err != nil {
		return s.unreadable(err)
	}
	s.latest.Store(meta)
	return contents.Close()
}

// prepareSnapshots makes their directory, or closes to other users one that an earlier release
// left open. It removes what a crash left of unfinished or replaced snapshots.
func (s *Store) prepareSnapshots() error {
	if err := os.MkdirAll(s.path(snapshotsDir), 0o700); err != nil {
		return err
	}
	dirs, err := os.ReadDir(s.path(snapshotsDir))
	for _, dir := range dirs {
		if dir.IsDir() && dir.Name() != s.Snapshot().ID {
			err = errors.Join(err, os.RemoveAll(s.path(snapshotsDir, dir.Name())))
		}
	}
	return errors.Join(err, makePrivate(s.path(snapshotsDir)))
}

// adoptSnapshot makes a finished snapshot the latest, and removes the one before. That would be
// of no use, as the log is compacted past it.
func (s *Store) adoptSnapshot(meta *raft.SnapshotMeta) error {
	for {
		previous := s.latest.Load()
		switch {
		case previous.Index > meta.Index: // one has come from the leader meanwhile
			return os.RemoveAll(s.path(snapshotsDir, meta.ID))
		case !s.latest.CompareAndSwap(previous, meta):
		case previous.ID == "":
			return nil
		default:
			return os.RemoveAll(s.path(snapshotsDir, previous.ID))
		}
	}
}

// Snapshots returns the directory's raft.SnapshotStore.
func (s *Store) Snapshots() raft.SnapshotStore { return snapshotStore{s} }

type snapshotStore struct{ s *Store }

func (ss snapshotStore) List() ([]*raft.SnapshotMeta, error) {
	if meta := *ss.s.latest.Load(); meta.ID != "" {
		return []*raft.SnapshotMeta{&meta}, nil
	}
	return nil, nil
}

func (ss snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, contents, err := ss.s.openSnapshot(id)
	// Unless a newer one has just replaced it, the only snapshot is damaged.
	if err != nil && ss.s.Snapshot().ID == id {
		ss.s.fatal(ss.s.Damaged(err))
	}
	return meta, contents, err
}

func (ss snapshotStore) Create(version raft.SnapshotVersion, index, term uint64,
	members raft.Configuration, membersIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	sink, err := ss.s.createSnapshot(raft.SnapshotMeta{
		Version: version, Index: index, Term: term, Configuration: members, ConfigurationIndex: membersIndex,
	})
	if err != nil {
		return nil, fmt.Errorf("creating a snapshot: %w", err)
	}
	return sink, nil
}
