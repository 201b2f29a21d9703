package simdisk

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
)

func (s *Store) snapshot() snapshot { return read(s, func() snapshot { return s.visible.snapshot }) }

// Snapshot describes the latest snapshot.
func (s *Store) Snapshot() persistence.SnapshotInfo {
	meta := s.snapshot().meta
	return persistence.SnapshotInfo{ID: meta.ID, Index: meta.Index, Term: meta.Term, Size: meta.Size}
}

// LoadSnapshot passes the latest snapshot, if there is one, to restore.
func (s *Store) LoadSnapshot(restore func(io.Reader) error) error {
	if latest := s.snapshot(); latest.meta.ID != "" {
		return restore(bytes.NewReader(latest.data))
	}
	return nil
}

// Snapshots returns the disk's raft.SnapshotStore, which keeps only the latest.
func (s *Store) Snapshots() raft.SnapshotStore { return snapshotStore{s} }

type snapshotStore struct{ store *Store }

func (ss snapshotStore) List() ([]*raft.SnapshotMeta, error) {
	if meta := ss.store.snapshot().meta; meta.ID != "" {
		return []*raft.SnapshotMeta{&meta}, nil
	}
	return nil, nil
}

func (ss snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	latest := ss.store.snapshot()
	if id == "" || id != latest.meta.ID {
		return nil, nil, fmt.Errorf("snapshot %s: %w", id, fs.ErrNotExist)
	}
	return &latest.meta, io.NopCloser(bytes.NewReader(latest.data)), nil
}

func (ss snapshotStore) Create(version raft.SnapshotVersion, index, term uint64,
	members raft.Configuration, membersIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	ss.store.must(ss.store.journal.Flush())
	meta := raft.SnapshotMeta{
		ID:      fmt.Sprintf("%d-%d-%s", term, index, persistence.NewID()),
		Version: version, Index: index, Term: term, Configuration: members, ConfigurationIndex: membersIndex,
	}
	return &snapshotSink{store: ss.store, snapshot: snapshot{meta: meta}}, nil
}

// A snapshotSink is a snapshot that is being written.
type snapshotSink struct {
	store *Store
	snapshot
}

func (sink *snapshotSink) ID() string    { return sink.meta.ID }
func (sink *snapshotSink) Cancel() error { return nil }

func (sink *snapshotSink) Write(p []byte) (int, error) {
	if err := sink.store.checkSpace(sink.meta.Size + int64(len(p))); err != nil {
		return 0, err
	}
	sink.data = append(sink.data, p...)
	sink.meta.Size += int64(len(p))
	return len(p), nil
}

// Close makes the snapshot the latest, unless one with a higher index has been finished meanwhile.
func (sink *snapshotSink) Close() error {
	sink.store.commit(func(c *contents) {
		if sink.meta.Index >= c.snapshot.meta.Index {
			c.snapshot = sink.snapshot
		}
	})
	return nil
}
