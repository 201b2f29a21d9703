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

// A snapshot is a directory with the same two files as in raft.FileSnapshotStore. That store is not
// used, for three reasons. It cannot read a snapshot without writing to the disk. It lets all users
// read what it writes. On a full disk it leaves directories behind and files open.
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

func newStateChecksum() hash.Hash { return crc64.New(crc64.MakeTable(crc64.ECMA)) }

// metaChecksum returns a checksum of the fields that Raft relies on. meta.json has no place for its
// own checksum, so state.bin begins with it.
func metaChecksum(meta *raft.SnapshotMeta) []byte {
	var b []byte
	for _, n := range []uint64{uint64(meta.Version), meta.Index, meta.Term, meta.ConfigurationIndex} {
		b = binary.BigEndian.AppendUint64(b, n)
	}
	for _, server := range meta.Configuration.Servers {
		b = fmt.Appendf(b, "%d %s %s\n", server.Suffrage, server.ID, server.Address)
	}
	return appendChecksum(b)[len(b):]
}

// forRaft returns the metadata as Raft needs it: the size leaves out the metaChecksum.
func (m snapshotMeta) forRaft() *raft.SnapshotMeta {
	m.Size -= crc32.Size
	return &m.SnapshotMeta
}

func readSnapshotMeta(dir dataDir, id string) (meta snapshotMeta, err error) {
	data, err := os.ReadFile(dir.path(snapshotsDir, id, metaFile))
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
func openSnapshot(dir dataDir, id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, err := readSnapshotMeta(dir, id)
	if err != nil {
		return nil, nil, err
	}
	state, err := os.Open(dir.path(snapshotsDir, id, stateFile))
	if err != nil {
		return nil, nil, err
	}
	if err := meta.check(state); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("snapshot %s: %w", id, err), state.Close())
	}
	return meta.forRaft(), state, nil
}

// check verifies both checksums. It leaves state positioned just after the metaChecksum.
func (m snapshotMeta) check(state *os.File) error {
	sum := newStateChecksum()
	size, err := io.Copy(sum, io.NewSectionReader(state, 0, max(m.Size, 0)+1))
	if err != nil {
		return err
	}
	if size != m.Size || !bytes.Equal(sum.Sum(nil), m.CRC) {
		return errChecksum
	}
	head := make([]byte, crc32.Size)
	_, err = io.ReadFull(state, head)
	if err != nil || !bytes.Equal(head, metaChecksum(&m.SnapshotMeta)) {
		return fmt.Errorf("it does not match its %s", metaFile)
	}
	return nil
}

// A snapshotSink is a snapshot that is being written. It is a raft.SnapshotSink.
type snapshotSink struct {
	dir       dataDir
	setLatest func(*raft.SnapshotMeta) error // called once the snapshot is durable
	meta      snapshotMeta
	tempDir   string // holds the files until the snapshot is finished
	state     *os.File
	out       *bufio.Writer
	sum       hash.Hash
}

func newSnapshotSink(dir dataDir, setLatest func(*raft.SnapshotMeta) error, meta raft.SnapshotMeta) (*snapshotSink, error) {
	meta.ID = fmt.Sprintf("%d-%d-%d", meta.Term, meta.Index, time.Now().UnixNano())
	tempDir := dir.path(snapshotsDir, meta.ID+unfinishedSuffix)
	if err := os.Mkdir(tempDir, 0o700); err != nil {
		return nil, err
	}
	state, err := os.OpenFile(filepath.Join(tempDir, stateFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(tempDir))
	}
	sink := &snapshotSink{
		dir: dir, setLatest: setLatest, meta: snapshotMeta{SnapshotMeta: meta},
		tempDir: tempDir, state: state, out: bufio.NewWriter(state), sum: newStateChecksum(),
	}
	if _, err := sink.Write(metaChecksum(&meta)); err != nil {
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

// Cancel removes the unfinished snapshot.
func (sink *snapshotSink) Cancel() error {
	_ = sink.state.Close() // Close may have closed it already
	return os.RemoveAll(sink.tempDir)
}

// Close finishes the snapshot and makes it the latest. If it fails, it leaves no files behind.
func (sink *snapshotSink) Close() error {
	err := sink.finishFiles()
	if err == nil {
		err = os.Rename(sink.tempDir, sink.dir.path(snapshotsDir, sink.meta.ID))
	}
	if err != nil {
		return errors.Join(err, sink.Cancel())
	}
	// After the rename the next start may find the snapshot, so a failure can no longer be undone.
	sink.dir.mustWrite(syncDir(sink.dir.path(snapshotsDir)))
	sink.dir.mustWrite(sink.setLatest(sink.meta.forRaft()))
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
	return writeSynced(filepath.Join(sink.tempDir, metaFile), append(data, '\n'))
}
