package fsm

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A snapshot is the magic, then a checksummed stream whose first record begins with the format. The
// format is the cluster version, so that every member can read the snapshot. docs/storage.md describes
// the rest.
const snapshotMagic = "TENURESS"

// A Snapshot is the whole state at one log index, to be written once.
type Snapshot struct{ state }

// Snapshot takes one, at a cost that does not depend on the amount of data.
func (m *Machine) Snapshot() *Snapshot { return &Snapshot{m.Fork().state} }

// WriteSnapshot takes a snapshot and writes it.
func (m *Machine) WriteSnapshot(w io.Writer) error { return m.Snapshot().Write(w) }

// Write writes the snapshot, and uses it up. It lets go of the keys as it writes them, so that those
// which the machine has since overwritten need not stay in memory until the end.
func (s *Snapshot) Write(w io.Writer) error {
	m := s.state
	s.state = state{} // so that a second Write cannot give a snapshot without keys
	if m.keys == nil {
		return errors.New("the snapshot has been written already")
	}
	if _, err := io.WriteString(w, snapshotMagic); err != nil {
		return err
	}
	b := wire.AppendUint(nil, uint64(m.clusterVersion))
	b = wire.AppendUint(b, uint64(m.clusterVersion))
	b = wire.AppendUint(b, m.index)
	b = wire.AppendInt(b, m.time)
	b = wire.AppendUint(b, m.era)
	b = wire.AppendSize(b, len(m.lastBatches))
	for _, node := range slices.Sorted(maps.Keys(m.lastBatches)) {
		b = m.lastBatches[node].append(b)
	}
	stream := wire.NewChunkWriter(w)
	stream.Record(b)
	m.shared.Encode(stream, m.clusterVersion)
	if m.clusterVersion.Has(versions.Shards) {
		m.keys.EncodeMoving(stream)
	}
	m.keys.Encode(stream)
	return stream.Close()
}

// Restore replaces the state with a snapshot, unless the state is already further
// along the log: it never goes back. If Restore fails, nothing has changed.
func (m *Machine) Restore(r io.Reader) error {
	loaded, err := readSnapshot(r)
	if err != nil {
		return fmt.Errorf("reading a snapshot: %w", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if loaded.index >= m.index {
		m.state = loaded
	}
	return nil
}

func readSnapshot(from io.Reader) (state, error) {
	magic := make([]byte, len(snapshotMagic))
	if _, err := io.ReadFull(from, magic); err != nil {
		return state{}, err
	}
	if string(magic) != snapshotMagic {
		return state{}, errors.New("it does not begin like one")
	}
	stream := wire.NewChunkReader(from)
	r, err := stream.Next()
	if err != nil {
		return state{}, err
	}
	format := versions.Version(r.Uint())
	if format == 0 || format > command.LatestVersion() {
		return state{}, fmt.Errorf("format %d: %w", format, ErrNewerRelease)
	}
	s := state{clusterVersion: versions.Version(r.Uint()), index: r.Uint(), time: r.Int(), era: r.Uint(), lastBatches: map[string]BatchID{}}
	if s.clusterVersion > command.LatestVersion() {
		return state{}, fmt.Errorf("cluster version %d: %w", s.clusterVersion, ErrNewerRelease)
	}
	if s.time < 0 {
		return state{}, fmt.Errorf("its time, %d, is before 1970", s.time)
	}
	for range r.Count() {
		id := readBatchID(r)
		id.Node = strings.Clone(id.Node)
		s.lastBatches[id.Node] = id
	}
	s.shared, err = store.DecodeShared(stream, format, command.Vocabulary(format))
	if err != nil {
		return state{}, err
	}
	if format.Has(versions.Shards) {
		s.keys, err = keyspace.DecodeWithMoving(stream)
	} else {
		s.keys, err = keyspace.Decode(stream)
	}
	if err == nil {
		s.keys.SetLoadTime(s.time)
	}
	return s, err
}
