package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
)

// A stream too long to hold in memory is cut into chunks:
//
//	length (4 bytes, big-endian) | payload | checksum (4 bytes, big-endian)
//
// Each CRC-32C continues the one before it, so a chunk that is lost, repeated
// or out of place is caught too. An empty chunk ends the stream.

// chunkTarget is the size at which a chunk is closed. A record is never split,
// so a chunk can exceed this by one record.
const chunkTarget = 256 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A ChunkWriter writes records as a checksummed stream. After its first failure it writes nothing
// more, so an encoder checks only the error of Close.
type ChunkWriter struct {
	w     io.Writer
	chunk []byte // room for the length, then the payload so far
	sum   uint32
	err   error
}

// NewChunkWriter returns a ChunkWriter that writes to w.
func NewChunkWriter(w io.Writer) *ChunkWriter {
	return &ChunkWriter{w: w, chunk: make([]byte, 4)}
}

// Record adds one record to the stream. It reports false once writing has failed, so that a long
// encoder can stop early.
func (c *ChunkWriter) Record(record []byte) bool {
	if len(c.chunk)+len(record) >= chunkTarget {
		c.flush(record)
	} else {
		c.chunk = append(c.chunk, record...)
	}
	return c.err == nil
}

// Close writes the last records and the end of the stream, and returns the first failure.
func (c *ChunkWriter) Close() error {
	if len(c.chunk) > 4 {
		c.flush(nil)
	}
	c.flush(nil)
	return c.err
}

// flush writes a chunk of the payload so far and last, which is not copied whole: it may be long.
func (c *ChunkWriter) flush(last []byte) {
	binary.BigEndian.PutUint32(c.chunk, uint32(len(c.chunk)-4+len(last)))
	for ; len(last) > copyStep; last = last[copyStep:] {
		c.chunk = append(c.chunk, last[:copyStep]...)
		c.sum = crc32.Update(c.sum, castagnoli, c.chunk)
		c.write(c.chunk)
		c.chunk = c.chunk[:0]
	}
	c.chunk = append(c.chunk, last...)
	c.sum = crc32.Update(c.sum, castagnoli, c.chunk)
	c.write(binary.BigEndian.AppendUint32(c.chunk, c.sum))
	c.chunk = c.chunk[:4]
}

func (c *ChunkWriter) write(b []byte) {
	if c.err == nil {
		_, c.err = c.w.Write(b)
	}
}

// A ChunkReader reads what a ChunkWriter wrote.
type ChunkReader struct {
	r     io.Reader
	buf   bytes.Buffer
	chunk Reader
	sum   uint32
	count int
	read  int64 // bytes
}

// NewChunkReader returns a ChunkReader that reads from r.
func NewChunkReader(r io.Reader) *ChunkReader { return &ChunkReader{r: r} }

// Next returns a Reader positioned at the next record, whose checksum has been
// verified. It returns io.EOF at the proper end of the stream, and the failure
// of the previous record's Reader if it had one.
func (c *ChunkReader) Next() (*Reader, error) {
	if c.chunk.Err() != nil || c.chunk.More() {
		return &c.chunk, c.chunk.Err()
	}
	c.count++
	c.buf.Reset()
	if err := c.fill(4); err != nil {
		return nil, err
	}
	length := int64(binary.BigEndian.Uint32(c.buf.Bytes()))
	if err := c.fill(length + 4); err != nil {
		return nil, err
	}
	covered, sum := c.buf.Bytes()[:4+length], c.buf.Bytes()[4+length:]
	c.sum = crc32.Update(c.sum, castagnoli, covered)
	if c.sum != binary.BigEndian.Uint32(sum) {
		return nil, fmt.Errorf("chunk %d fails its checksum", c.count)
	}
	if length == 0 {
		return nil, io.EOF
	}
	c.chunk = Reader{rest: string(covered[4:])}
	return &c.chunk, nil
}

// Expect is Next for a record that must be there. After a failure the Reader returns zero values,
// so a decoder checks [ChunkReader.Err] once, at its end.
func (c *ChunkReader) Expect() *Reader {
	_, err := c.Next()
	if errors.Is(err, io.EOF) {
		err = ErrTruncated
	}
	if err != nil {
		c.chunk.Fail(err)
	}
	return &c.chunk
}

// Records yields the next count records. It stops at the first failure.
func (c *ChunkReader) Records(count int) iter.Seq[*Reader] {
	return func(yield func(*Reader) bool) {
		for range count {
			r := c.Expect()
			if r.Err() != nil || !yield(r) {
				return
			}
		}
	}
}

// Err returns the first failure of Expect, or of a record's Reader.
func (c *ChunkReader) Err() error { return c.chunk.Err() }

// Offset returns how many bytes of the stream have been read, up to the end of the current chunk.
func (c *ChunkReader) Offset() int64 { return c.read }

// fill grows the buffer only as input arrives: a damaged length allocates nothing.
func (c *ChunkReader) fill(n int64) error {
	copied, err := io.CopyN(&c.buf, c.r, n)
	c.read += copied
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("chunk %d: %w", c.count, ErrTruncated)
	}
	return err
}
