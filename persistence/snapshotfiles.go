package persistence

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"
)

// A snapshot's files are those of raft.FileSnapshotStore, which is not used. It writes to a
// directory in order to read it, lets all users read what it writes, and on a full disk
// leaves directories behind and files open.
const (
	metaFile         = "meta.json"
	stateFile        = "state.bin"
	unfinishedSuffix = ".tmp"
)

// snapshotMeta is the contents of meta.json. Its Size and CRC are those of state.bin.
type snapshotMeta struct {
	raft.SnapshotMeta
	CRC []byte
}

func newStateSum() hash.Hash { return crc64.New(crc64.MakeTable(crc64.ECMA)) }

// metaSum covers meta.json, which has no checksum of its own. It begins state.bin.
func metaSum(meta *raft.SnapshotMeta) []byte {
	var b []byte
	for _, n := range []uint64{uint64(meta.Version), meta.Index, meta.Term, meta.ConfigurationIndex} {
		b = binary.BigEndian.AppendUint64(b, n)
	}
	for _, server := range meta.Configuration.Servers {
		b = fmt.Appendf(b, "%d %s %s\n", server.Suffrage, server.ID, server.Address)
	}
	return seal(b)[len(b):]
}

// forRaft describes the contents that follow the metaSum.
func (m snapshotMeta) forRaft() *raft.SnapshotMeta {
	m.Size -= crc32.Size
	return &m.SnapshotMeta
}

func (s *Store) readSnapshotMeta(id string) (meta snapshotMeta, err error) {
	data, err := os.ReadFile(s.path(snapshotsDir, id, metaFile))
	if err == nil {
		err = json.Unmarshal(data, &meta)
	}
	if err != nil {
		return meta, fmt.Errorf("the %s of snapshot %s is unreadable: %w", metaFile, id, err)
	}
	meta.ID = id
	return meta, nil
}

// openSnapshot verifies a snapshot, and returns its contents.
func (s *Store) openSnapshot(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, err := s.readSnapshotMeta(id)
	if err != nil {
		return nil, nil, err
	}
	state, err := os.Open(s.path(snapshotsDir, id, stateFile))
	if err != nil {
		return nil, nil, err
	}
	if err := meta.check(state); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("snapshot %s: %w", id, err), state.Close())
	}
	return meta.forRaft(), state, nil
}

// check reads all of state.bin, and leaves it at the start of the contents.
func (m snapshotMeta) check(state *os.File) error {
	sum := newStateSum()
	size, err := io.Copy(sum, io.NewSectionReader(state, 0, max(m.Size, 0)+1))
	if err != nil {
		return err
	}
	if size != m.Size || !bytes.Equal(sum.Sum(nil), m.CRC) {
		return errors.New("it fails its checksum")
	}
	head := make([]byte, crc32.Size)
	if _, err := io.ReadFull(state, head); err != nil || !bytes.Equal(head, metaSum(&m.SnapshotMeta)) {
		return fmt.Errorf("it does not match its %s", metaFile)
	}
	return nil
}

// A snapshotSink is a snapshot that is being written. It is a raft.SnapshotSink.
type snapshotSink struct {
	store *Store
	meta  snapshotMeta
	dir   string // until it is finished
	state *os.File
	out   *bufio.Writer
	sum   hash.Hash
}

func (s *Store) createSnapshot(meta raft.SnapshotMeta) (*snapshotSink, error) {
	meta.ID = fmt.Sprintf("%d-%d-%d", meta.Term, meta.Index, time.Now().UnixNano())
	sink := &snapshotSink{store: s, meta: snapshotMeta{SnapshotMeta: meta}, dir: s.path(snapshotsDir, meta.ID+unfinishedSuffix), sum: newStateSum()}
	if err := os.Mkdir(sink.dir, 0o700); err != nil {
		return nil, err
	}
	var err error
	if sink.state, err = os.OpenFile(filepath.Join(sink.dir, stateFile), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		sink.out = bufio.NewWriter(sink.state)
		_, err = sink.Write(metaSum(&meta))
	}
	if err != nil {
		return nil, errors.Join(err, sink.Cancel())
	}
	return sink, nil
}

func (sink *snapshotSink) ID() string { return sink.meta.ID }

func (sink *snapshotSink) Write(p []byte) (int, error) {
	n, err := sink.out.Write(p)
	sink.sum.Write(p[:n])
	sink.meta.Size += int64(n)
	return n, err
}

// Cancel gives the snapshot's space back.
func (sink *snapshotSink) Cancel() error {
	_ = sink.state.Close() // Close may have done so
	return os.RemoveAll(sink.dir)
}

// Close makes the snapshot the latest, or leaves nothing of it.
func (sink *snapshotSink) Close() error {
	err := sink.finishFiles()
	if err == nil {
		err = os.Rename(sink.dir, sink.store.path(snapshotsDir, sink.meta.ID))
	}
	if err != nil {
		return errors.Join(err, sink.Cancel())
	}
	// From here on it may be found at the next start, so there is no way back.
	sink.store.mustWrite(syncDir(sink.store.path(snapshotsDir)))
	sink.store.mustWrite(sink.store.adoptSnapshot(sink.meta.forRaft()))
	return nil
}

func (sink *snapshotSink) finishFiles() error {
	if err := errors.Join(sink.out.Flush(), sink.state.Sync(), sink.state.Close()); err != nil {
		return err
	}
	sink.meta.CRC = sink.sum.Sum(nil)
	data, err := json.Marshal(sink.meta)
	if err != nil {
		return err
	}
	return writeSynced(filepath.Join(sink.dir, metaFile), append(data, '\n'))
}
