package persistence

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// SnapshotInfo describes a snapshot. The zero value means that there is none.
type SnapshotInfo struct {
	ID          string
	Index, Term uint64 // of the last entry that the snapshot covers
	Size        int64
}

// A snapshotStore is a raft.SnapshotStore that keeps only the latest snapshot. An older one would be
// of no use, because the log is compacted past it.
type snapshotStore struct {
	dir          dataDir
	flushJournal func() error
	latest       atomic.Pointer[raft.SnapshotMeta] // its ID is "" if there is no snapshot
}

// openSnapshotStore finds and verifies the latest snapshot. It writes nothing.
func openSnapshotStore(dir dataDir, flushJournal func() error) (*snapshotStore, error) {
	s := &snapshotStore{dir: dir, flushJournal: flushJournal}
	s.latest.Store(new(raft.SnapshotMeta))
	id, err := findLatestSnapshot(dir)
	if err != nil {
		return nil, dir.unreadable(err)
	}
	if id == "" {
		return s, nil
	}
	// The snapshot's index and term decide whether the log is dropped, so they are verified first.
	meta, contents, err := openSnapshot(dir, id)
	if err != nil {
		return nil, dir.unreadable(err)
	}
	s.latest.Store(meta)
	return s, contents.Close()
}

// findLatestSnapshot returns the ID of the finished snapshot with the highest index, or "". A crash
// can leave an older snapshot half removed, so an unreadable one is an error only if none is readable.
func findLatestSnapshot(dir dataDir) (string, error) {
	candidates, err := os.ReadDir(dir.path(snapshotsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var latest snapshotMeta
	var unreadable error
	for _, candidate := range candidates {
		if !candidate.IsDir() || strings.HasSuffix(candidate.Name(), unfinishedSuffix) {
			continue
		}
		meta, err := readSnapshotMeta(dir, candidate.Name())
		if err != nil {
			unreadable = err
		} else if meta.Index >= latest.Index {
			latest = meta
		}
	}
	if latest.ID == "" {
		return "", unreadable
	}
	return latest.ID, nil
}

// prepareDirectory creates snapshots/, and removes the unfinished or replaced snapshots that a crash
// left there. It also takes away the access that earlier releases gave to other users.
func (s *snapshotStore) prepareDirectory() error {
	root := s.dir.path(snapshotsDir)
	if err := os.MkdirAll(root, 0o700); err != nil {
		return err
	}
	snapshots, err := os.ReadDir(root)
	for _, snapshot := range snapshots {
		if snapshot.IsDir() && snapshot.Name() != s.latestInfo().ID {
			err = errors.Join(err, s.remove(snapshot.Name()))
		}
	}
	return errors.Join(err, makePrivate(root))
}

func (s *snapshotStore) remove(id string) error { return os.RemoveAll(s.dir.path(snapshotsDir, id)) }

func (s *snapshotStore) latestInfo() SnapshotInfo {
	meta := s.latest.Load()
	return SnapshotInfo{ID: meta.ID, Index: meta.Index, Term: meta.Term, Size: meta.Size}
}

// loadLatest does not verify the file again, which would slow every restart. This process
// has verified or written it, and restore checks each chunk that it reads.
func (s *snapshotStore) loadLatest(restore func(io.Reader) error) error {
	latest := s.latestInfo()
	if latest.ID == "" {
		return nil
	}
	state, err := os.Open(s.dir.path(snapshotsDir, latest.ID, stateFile))
	if err != nil {
		return s.dir.damaged(err)
	}
	defer state.Close()
	return restore(io.NewSectionReader(state, crc32.Size, latest.Size))
}

// setLatest makes a finished snapshot the latest, and removes the one that it replaces.
func (s *snapshotStore) setLatest(meta *raft.SnapshotMeta) error {
	for {
		previous := s.latest.Load()
		if previous.Index > meta.Index { // the leader sent a newer one while this one was being written
			return s.remove(meta.ID)
		}
		if !s.latest.CompareAndSwap(previous, meta) {
			continue
		}
		if previous.ID == "" {
			return nil
		}
		return s.remove(previous.ID)
	}
}

// List implements raft.SnapshotStore.
func (s *snapshotStore) List() ([]*raft.SnapshotMeta, error) {
	if meta := *s.latest.Load(); meta.ID != "" {
		return []*raft.SnapshotMeta{&meta}, nil
	}
	return nil, nil
}

// Open implements raft.SnapshotStore.
func (s *snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, contents, err := openSnapshot(s.dir, id)
	// An error is harmless if a newer snapshot has just replaced this one. Otherwise it is damage.
	if err != nil && s.latestInfo().ID == id {
		s.dir.fatal(s.dir.damaged(err))
	}
	return meta, contents, err
}

// Create implements raft.SnapshotStore. It first moves the journal's entries to raft.db, so that the node's
// own snapshot is never ahead of that file, and does not take the space that those entries need.
func (s *snapshotStore) Create(version raft.SnapshotVersion, index, term uint64,
	members raft.Configuration, membersIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	s.dir.mustWrite(s.flushJournal())
	sink, err := newSnapshotSink(s.dir, s.setLatest, raft.SnapshotMeta{
		Version: version, Index: index, Term: term, Configuration: members, ConfigurationIndex: membersIndex,
	})
	if err != nil {
		return nil, fmt.Errorf("creating a snapshot: %w", err)
	}
	return sink, nil
}
