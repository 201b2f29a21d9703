package command

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A backup is the magic, then a checksummed stream of records that each begin with a tag.
// Unlike a snapshot it can be loaded a little at a time, with a valid keyspace after
// every record. docs/storage.md describes it.
const backupMagic = "TENUREBK"

const (
	tagHeader byte = iota + 1
	tagScript
	tagPiece
	tagPolicies
	tagHeldFeed
	tagHeldKey
	tagHeldExpiry
)

// BackupInfo describes a backup.
type BackupInfo struct {
	Version versions.Version // the cluster version that it takes to restore it
	Time    int64            // at which it was taken, in Unix milliseconds
	Keys    int              // overdue ones included
}

// WriteBackup writes the keys, and the settings that go with them.
func (s *Shared) WriteBackup(w io.Writer, keys *keyspace.Keyspace, info BackupInfo) error {
	if _, err := io.WriteString(w, backupMagic); err != nil {
		return err
	}
	stream := wire.NewChunkWriter(w)
	err := stream.Record(wire.AppendUint(info.append([]byte{tagHeader}), uint64(s.events)))
	for _, source := range s.sources() {
		if err == nil {
			err = stream.Record(wire.AppendString([]byte{tagScript}, source))
		}
	}
	if err == nil && info.Version.Has(versions.Policies) {
		err = stream.Record(s.policies.append([]byte{tagPolicies}))
	}
	if err == nil {
		err = s.held.encode(stream)
	}
	if err == nil {
		err = keys.EncodePieces(stream, tagPiece)
	}
	if err != nil {
		return err
	}
	return stream.Close()
}

func (i BackupInfo) append(b []byte) []byte {
	return wire.AppendSize(wire.AppendInt(wire.AppendUint(b, uint64(i.Version)), i.Time), i.Keys)
}

func readBackupInfo(r *wire.Reader) BackupInfo {
	return BackupInfo{Version: versions.Version(r.Uint()), Time: r.Int(), Keys: r.Size(math.MaxInt)}
}

// A backupLoader takes a backup in slices of any size.
type backupLoader struct {
	offset int64 // bytes taken
	chunks wire.ChunkFeeder
	info   BackupInfo // zero until the header has come
	settings
	keys *keyspace.Keyspace
}

func newBackupLoader() backupLoader {
	return backupLoader{settings: newSettings(), keys: keyspace.New()}
}

// feed accepts what a cluster version can hold. After an error the loader is of no use.
func (l *backupLoader) feed(slice string, version versions.Version) error {
	magic := backupMagic[min(l.offset, int64(len(backupMagic))):]
	n := min(len(magic), len(slice))
	if slice[:n] != magic[:n] {
		return errors.New("it does not begin like a Tenure backup")
	}
	l.offset += int64(len(slice))
	return l.chunks.Feed(slice[n:], func(r *wire.Reader) error { return l.load(r, version) })
}

func (l *backupLoader) load(r *wire.Reader, version versions.Version) error {
	switch tag := r.Byte(); {
	case (tag == tagHeader) != (l.info.Version == 0):
		return errors.New("its header is out of place")
	case tag == tagHeader:
		if l.info = readBackupInfo(r); l.info.Version > version {
			return fmt.Errorf("it needs cluster version %d, not %d: %w", l.info.Version, version, ErrNewerRelease)
		}
		l.events = eventClasses(r.Uint())
	case tag == tagScript:
		l.addScript(r.Text())
	case tag == tagPolicies && l.info.Version.Has(versions.Policies):
		l.policies = readPolicies(r)
	case tagHeldFeed <= tag && tag <= tagHeldExpiry && l.info.Version.Has(versions.HeldExpiries):
		l.held.load(tag, r)
	case tag == tagPiece:
		return l.keys.LoadPiece(r, l.info.Version)
	default:
		return fmt.Errorf("it has a record of the unknown kind %d", tag)
	}
	return r.Err()
}

// finish checks that the backup is whole.
func (l *backupLoader) finish() error {
	if !l.chunks.Ended || l.info.Version == 0 {
		return fmt.Errorf("it is cut short, after %d bytes", l.offset)
	}
	return l.held.checkLoaded()
}

// VerifyBackup reads a whole backup as a restore would, but does not keep the data in memory.
func VerifyBackup(from io.Reader) (BackupInfo, error) {
	l := newBackupLoader()
	for buf := make([]byte, 256<<10); ; {
		n, readErr := from.Read(buf)
		if err := l.feed(string(buf[:n]), versions.Latest); err != nil {
			return l.info, err
		}
		l.keys = l.keys.Outline()
		l.held.outline()
		if errors.Is(readErr, io.EOF) {
			return l.info, l.finish()
		} else if readErr != nil {
			return l.info, readErr
		}
	}
}
