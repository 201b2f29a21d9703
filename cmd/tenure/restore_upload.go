package main

import (
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// restoreChunk is how many bytes of a backup go into one log entry, unless the node's limits are lower.
const restoreChunk = 512 << 10

// stagingRenewal is how often an upload that waits for its input says so. A cluster drops a restore
// that has paused for five minutes.
const stagingRenewal = time.Minute

// An unsoundError means that a backup failed its check, or could not be read.
type unsoundError struct{ error }

func (e unsoundError) Unwrap() error { return e.error }

// An upload sends a backup's data to a cluster, which stages it.
type upload struct {
	conn *redis.Conn
	id   string

	offset   int64
	lastLoad time.Time // zero while nothing is staged
}

func (u *upload) run(ctx context.Context, data io.Reader) error {
	chunk := make([]byte, chunkSize(ctx, u.conn))
	for {
		n, readErr := awaitPipe(ctx, func() { u.keepAlive(ctx) }, func() (int, error) { return fill(chunk, data) })
		atEnd := errors.Is(readErr, io.EOF)
		if readErr != nil && !atEnd {
			return unsoundError{readErr}
		}
		if n > 0 {
			if err := u.load(ctx, chunk[:n]); err != nil {
				return err
			}
		}
		if atEnd {
			return nil
		}
	}
}

// fill is io.ReadFull, but returns the reader's own error after a part of the buffer too.
func fill(buffer []byte, from io.Reader) (filled int, err error) {
	for filled < len(buffer) && err == nil {
		var n int
		n, err = from.Read(buffer[filled:])
		filled += n
	}
	return filled, err
}

func (u *upload) load(ctx context.Context, chunk []byte) error {
	err := u.conn.Do(ctx, "BACKUP", "LOAD", u.id, u.offset, chunk).Err()
	u.offset, u.lastLoad = u.offset+int64(len(chunk)), time.Now()
	return err
}

// keepAlive ignores errors. The next load finds those that matter.
func (u *upload) keepAlive(ctx context.Context) {
	if !u.lastLoad.IsZero() && time.Since(u.lastLoad) > stagingRenewal {
		_ = u.load(ctx, []byte{})
	} else {
		u.conn.Ping(ctx)
	}
}

// chunkSize returns a size of chunk that is well within the node's limits on strings and commands.
func chunkSize(ctx context.Context, conn *redis.Conn) int {
	size := restoreChunk
	for _, text := range conn.ConfigGet(ctx, "max-[sc]*-size").Val() { // empty if the user may not ask
		if limit, err := strconv.Atoi(text); err == nil {
			size = min(size, limit/2)
		}
	}
	return size
}
