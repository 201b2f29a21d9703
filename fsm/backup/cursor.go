package backup

import (
	"errors"
	"io"

	"github.com/tenuredb/tenure/fsm/internal/feed"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A section is a kind of record. A backup has them in this order.
type section uint8

const (
	inHead section = iota
	inHeld
	inKeys
	atEnd
)

// A cursor walks through the records of a backup. It loads the head, and holds only one chunk of the rest.
type cursor struct {
	stream *wire.ChunkReader
	head   Loader

	// These describe the current record.
	section section
	raw     string            // its bytes
	held    feed.Record       // if it is inHeld
	key     keyspace.PieceKey // if it is inKeys
}

// openCursor returns a cursor at the header.
func openCursor(from io.Reader) (*cursor, error) {
	start := make([]byte, len(magic))
	_, err := io.ReadFull(from, start)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), err == nil && string(start) != magic:
		return nil, errNoMagic
	case err != nil:
		return nil, err
	}
	c := &cursor{stream: wire.NewChunkReader(from), head: newLoader()}
	if err := c.advance(); err != nil {
		return nil, err
	}
	if c.section != inHead {
		return nil, errors.New("it has no header")
	}
	return c, nil
}

// advance moves to the next record.
func (c *cursor) advance() error {
	r, err := c.stream.Next()
	c.held = feed.Record{}
	if errors.Is(err, io.EOF) {
		c.section = atEnd
		return nil
	}
	if err != nil {
		return err
	}
	start, ahead := *r, *r
	switch tag := ahead.Byte(); {
	case tag == tagPiece:
		r.Byte()
		c.section, c.key = inKeys, keyspace.SkipPiece(r)
	case feed.IsRecordTag(tag):
		c.section, c.held = inHeld, feed.ReadRecord(r.Byte(), r)
	default:
		c.section = inHead
		if err := c.head.loadRecord(r, versions.LatestFormat); err != nil {
			return err
		}
	}
	c.raw = r.ReadSince(start)
	return r.Err()
}
