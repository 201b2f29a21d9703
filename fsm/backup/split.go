package backup

import (
	"errors"
	"fmt"
	"io"

	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A Head is what a tool needs to know of a backup, apart from its keys.
type Head struct {
	Info
	// Libraries has the code of each library by its name. It is nil if the backup is too old to have any.
	Libraries map[string]string
}

func headOf(c *Contents) Head {
	head := Head{Info: c.Info}
	if c.Info.Version.Has(versions.Functions) {
		head.Libraries = map[string]string{}
	}
	for library := range c.Libraries.All() {
		head.Libraries[library.Name] = library.Source
	}
	return head
}

// A Share is where the backup for one shard goes.
type Share struct {
	Slots slots.Set
	To    io.Writer
}

// A DatabaseError says that a backup does not suit a sharded cluster, which has only database 0.
type DatabaseError struct {
	DB   int
	What string // keys, policies or held expiries
}

func (e *DatabaseError) Error() string {
	return fmt.Sprintf("the backup has %s in database %d, and a sharded cluster has only database 0", e.What, e.DB)
}

// Split cuts a backup into one for each share. Each has the whole head, whose count of keys is thus that of all.
// The expiries that are held for a feed go with the feed's key, so that they need not pass between shards.
//
// Split reads from to its end, and checks only the layout. If it fails, no share may be taken for a whole backup.
func Split(from io.Reader, shares []Share) (Head, error) {
	c, err := openCursor(from)
	if err != nil {
		return Head{}, err
	}
	s := splitter{shares: shares}
	for _, share := range shares {
		stream, err := beginStream(share.To)
		if err != nil {
			return Head{}, err
		}
		s.streams = append(s.streams, stream)
	}
	for err == nil && c.section != atEnd {
		err = s.pass(c)
		if err == nil {
			err = c.advance()
		}
	}
	if err == nil {
		err = expectEnd(from)
	}
	for i := 0; i < len(s.streams) && err == nil; i++ {
		err = s.streams[i].Close()
	}
	return headOf(&c.head.Contents), err
}

// expectEnd lets a reader such as a [Checker] report what it finds only at its end.
func expectEnd(from io.Reader) error {
	extra, err := io.Copy(io.Discard, io.LimitReader(from, 1))
	if extra > 0 {
		return errors.New("it goes on after its end")
	}
	return err
}

type splitter struct {
	shares  []Share
	streams []*wire.ChunkWriter // one for each share
	feed    string              // the latest that has held expiries
	record  []byte
}

// pass writes the current record to the shares that need it.
func (s *splitter) pass(c *cursor) error {
	switch {
	case c.section == inKeys && c.key.DB != 0:
		return &DatabaseError{c.key.DB, "keys"}
	case c.section == inKeys:
		return s.writeToOwner(c.key.Name, c.raw)
	case c.held.IsFeed() && c.held.Feed.DB != 0:
		return &DatabaseError{c.held.Feed.DB, "held expiries"}
	case c.held.IsFeed():
		s.feed = c.held.Feed.Key
		return s.writeToOwner(s.feed, c.raw)
	case c.section == inHeld:
		return s.writeToOwner(s.feed, c.raw)
	}
	for db, policies := range c.head.Policies {
		if db != 0 && len(policies.List) > 0 {
			return &DatabaseError{db, "policies"}
		}
	}
	for _, stream := range s.streams {
		if err := s.write(stream, c.raw); err != nil {
			return err
		}
	}
	return nil
}

func (s *splitter) writeToOwner(key, raw string) error {
	slot := slots.Of(key)
	for i := range s.shares {
		if s.shares[i].Slots.Has(slot) {
			return s.write(s.streams[i], raw)
		}
	}
	return fmt.Errorf("no shard has slot %d", slot)
}

func (s *splitter) write(stream *wire.ChunkWriter, raw string) error {
	s.record = append(s.record[:0], raw...)
	if !stream.Record(s.record) {
		return stream.Close()
	}
	return nil
}
