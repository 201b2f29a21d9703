// Package backup is the format of a backup file.
//
// A backup is the magic, then a checksummed stream of records that each begin with a tag. Unlike a
// snapshot it can be loaded a little at a time, with a valid keyspace after every record. That
// lets a restore travel through the log. docs/storage.md describes the records.
//
// A sharded cluster has the same format: a [Merger] makes one backup from those of its shards, and
// [Split] cuts any backup into one for each shard.
package backup

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/feed"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/policy"
	"github.com/tenuredb/tenure/fsm/internal/settings"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

const magic = "TENUREBK"

var errNoMagic = errors.New("it does not begin like a Tenure backup")

// The tags of the records. Package feed has the next three, for held expiries.
const (
	tagHeader byte = iota + 1
	tagScript
	tagPiece
	tagPolicies
)

// tagLibrary follows those of package feed.
const tagLibrary byte = 8

// Info describes a backup.
type Info struct {
	Version versions.Version // the cluster version that it takes to restore it
	Time    int64            // at which it was taken, in Unix milliseconds
	Keys    int              // overdue ones included
}

func (i Info) append(b []byte) []byte {
	return wire.AppendSize(wire.AppendInt(wire.AppendUint(b, uint64(i.Version)), i.Time), i.Keys)
}

func readInfo(r *wire.Reader) Info {
	return Info{Version: versions.Version(r.Uint()), Time: r.Int(), Keys: r.Size(math.MaxInt)}
}

// Contents are what a backup holds.
type Contents struct {
	Info Info
	settings.Settings
	Keys *keyspace.Keyspace
}

// Write writes a whole backup.
func (c *Contents) Write(w io.Writer) error {
	stream, err := beginStream(w)
	if err != nil {
		return err
	}
	c.writeHead(stream)
	c.Held.Encode(stream)
	c.Keys.EncodePieces(stream, tagPiece)
	return stream.Close()
}

// beginStream writes the magic, and returns the stream for the records that follow it.
func beginStream(w io.Writer) (*wire.ChunkWriter, error) {
	_, err := io.WriteString(w, magic)
	return wire.NewChunkWriter(w), err
}

// writeHead writes the head, which is all that precedes the held expiries and the keys.
func (c *Contents) writeHead(stream *wire.ChunkWriter) {
	header := wire.AppendUint(c.Info.append([]byte{tagHeader}), uint64(c.Events))
	if c.Info.Version.Has(versions.LeaseTypes) {
		header = wire.AppendSize(header, int(c.LastToken))
	}
	stream.Record(header)
	for _, source := range c.Scripts.All() {
		stream.Record(wire.AppendString([]byte{tagScript}, source))
	}
	if c.Info.Version.Has(versions.Policies) {
		stream.Record(c.Policies.Append([]byte{tagPolicies}, c.Info.Version))
	}
	for library := range c.Libraries.All() { // there are none before versions.Functions
		stream.Record(library.Append([]byte{tagLibrary}))
	}
}

// A Loader reads a backup that comes in slices of any size.
type Loader struct {
	Contents       // so far; Info is zero until the header has come
	Offset   int64 // bytes taken
	chunks   wire.ChunkFeeder
}

func newLoader() Loader {
	return Loader{Contents: Contents{Settings: settings.New(), Keys: keyspace.New()}}
}

// Load takes the next slice. It accepts only what a cluster of that version can hold. After an
// error the loader is of no use.
func (l *Loader) Load(slice string, version versions.Version) error {
	expected := magic[min(l.Offset, int64(len(magic))):]
	n := min(len(expected), len(slice))
	if slice[:n] != expected[:n] {
		return errNoMagic
	}
	l.Offset += int64(len(slice))
	return l.chunks.Feed(slice[n:], func(r *wire.Reader) error { return l.loadRecord(r, version) })
}

func (l *Loader) loadRecord(r *wire.Reader, version versions.Version) error {
	tag := r.Byte()
	switch {
	case (tag == tagHeader) != (l.Info.Version == 0):
		return errors.New("its header is out of place")
	case tag == tagHeader:
		l.Info = readInfo(r)
		if l.Info.Version > version {
			return fmt.Errorf("it needs cluster version %d, not %d: %w", l.Info.Version, version, whyTooNew(l.Info.Version))
		}
		l.Events = events.Classes(r.Uint())
		if l.Info.Version.Has(versions.LeaseTypes) {
			l.LastToken = int64(r.Size(math.MaxInt))
		}
	case tag == tagScript:
		l.Scripts.Add(r.Text())
	case tag == tagPolicies && l.Info.Version.Has(versions.Policies):
		l.Policies = policy.Read(r, l.Info.Version)
	case tag == tagLibrary && l.Info.Version.Has(versions.Functions):
		l.Libraries.Load(r)
	case feed.IsRecordTag(tag) && l.Info.Version.Has(versions.HeldExpiries):
		l.Held.Load(tag, r)
	case tag == tagPiece:
		return l.Keys.LoadPiece(r, l.Info.Version)
	default:
		return fmt.Errorf("it has a record of the unknown kind %d", tag)
	}
	return r.Err()
}

// Bytes returns what has been loaded so far, as maxmemory counts it.
func (l *Loader) Bytes() int64 { return int64(l.Keys.Bytes() + l.Held.Bytes() + l.chunks.Held()) }

// Finish checks that the backup is whole.
func (l *Loader) Finish() error {
	if !l.chunks.Ended || l.Info.Version == 0 {
		return fmt.Errorf("it is cut short, after %d bytes", l.Offset)
	}
	return l.Held.CheckLoaded()
}

// readSize is how much of a backup is checked at a time.
const readSize = 256 << 10

// check is Load, but keeps only what is needed to check the slices that follow.
func (l *Loader) check(slice []byte) error {
	if err := l.Load(string(slice), versions.LatestFormat); err != nil {
		return err
	}
	l.Keys = l.Keys.Outline()
	l.Held.Outline()
	return nil
}

// Verify reads a whole backup as a restore would, but does not keep the data in memory.
func Verify(from io.Reader) (Info, error) {
	l, buf := newLoader(), make([]byte, readSize)
	for {
		n, readErr := from.Read(buf)
		if err := l.check(buf[:n]); err != nil {
			return l.Info, err
		}
		if errors.Is(readErr, io.EOF) {
			return l.Info, l.Finish()
		}
		if readErr != nil {
			return l.Info, readErr
		}
	}
}

// whyTooNew explains a backup whose version is above the one that may load it.
func whyTooNew(version versions.Version) error {
	if version > versions.LatestFormat {
		return versions.ErrNewerRelease
	}
	return fmt.Errorf("%w, or one without --hold-version. Upgrade every node, and remove any such hold", versions.ErrNewerRelease)
}
