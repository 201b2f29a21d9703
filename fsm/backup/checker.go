package backup

import (
	"bytes"
	"errors"
	"io"
)

// A Checker reads a backup and checks it as [Verify] does. It passes on only the chunks that are sound,
// and the last one only once its source has ended. So if it fails, what it has passed on is not a whole backup.
type Checker struct {
	from    io.Reader
	loader  Loader
	slice   []byte
	pending bytes.Buffer
	sound   int   // how many of the pending bytes may be passed on
	err     error // what follows those
}

// NewChecker returns a Checker of the backup in from.
func NewChecker(from io.Reader) *Checker {
	return &Checker{from: from, loader: newLoader(), slice: make([]byte, readSize)}
}

// Info describes the backup, once its header has been read.
func (c *Checker) Info() Info { return c.loader.Info }

// Read returns [io.EOF] only at the end of a backup that is whole.
func (c *Checker) Read(p []byte) (int, error) {
	for c.sound == 0 {
		if c.err != nil {
			return 0, c.err
		}
		c.err = c.fill()
	}
	n := copy(p, c.pending.Next(min(len(p), c.sound)))
	c.sound -= n
	return n, nil
}

// fill reads and checks one slice.
func (c *Checker) fill() error {
	n, readErr := c.from.Read(c.slice)
	if err := c.loader.check(c.slice[:n]); err != nil {
		return err
	}
	c.pending.Write(c.slice[:n])
	switch {
	case errors.Is(readErr, io.EOF):
		if err := c.loader.Finish(); err != nil {
			return err
		}
		c.sound = c.pending.Len()
	case !c.loader.chunks.Ended:
		c.sound = c.pending.Len() - c.loader.chunks.Held()
	}
	return readErr
}
