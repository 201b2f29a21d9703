package follow

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/source"
)

// A Tenure node's INFO has neither the offset of its stream, nor the commands that other nodes have run. So the end
// of its stream is found by publishing a message, which passes through its log, and its writes are seen in the stream.
const (
	markChannel     = "tenure-import:mark"
	tenureWatchTime = 500 * time.Millisecond
)

// findEnd returns the end of the master's stream.
func (f *feed) findEnd(ctx context.Context) (source.Mark, error) {
	client, disconnect := source.Connect(ctx, f.master.Options)
	defer disconnect()
	if !f.master.IsTenure {
		return askMark(ctx, client)
	}
	token := rand.Text()
	if err := client.Publish(ctx, markChannel, token).Err(); err != nil {
		return source.Mark{}, fmt.Errorf("publishing a mark in its stream: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, applyPatience)
	defer cancel()
	read, err := f.read.Await(ctx, func(r reading) bool { return r.markToken == token })
	if err != nil {
		return source.Mark{}, errStillApplying
	}
	return source.Mark{ID: f.link.Start().ID, Offset: read.markOffset}, nil
}

// askMark returns the end of a stream, as INFO has it.
func askMark(ctx context.Context, client *redis.Client) (source.Mark, error) {
	info, err := client.InfoMap(ctx, "replication").Result()
	if err != nil {
		return source.Mark{}, err
	}
	offset, err := strconv.ParseInt(info["Replication"]["master_repl_offset"], 10, 64)
	if err != nil {
		return source.Mark{}, fmt.Errorf("reading its replication offset: %w", err)
	}
	return source.Mark{ID: info["Replication"]["master_replid"], Offset: offset}, nil
}

// awaitQuiet is [source.AwaitQuiet] for any master.
func (f *feed) awaitQuiet(ctx context.Context) (source.Mark, error) {
	if !f.master.IsTenure {
		return source.AwaitQuiet(ctx, f.master)
	}
	before, err := f.findEnd(ctx)
	if err != nil {
		return before, err
	}
	began := time.Now()
	if _, err := source.AwaitQuiet(ctx, f.master); err != nil { // which sees a client's DEL, on that node
		return before, err
	}
	notify.Sleep(ctx, tenureWatchTime-time.Since(began))
	after, err := f.findEnd(ctx)
	if err != nil {
		return after, err
	}
	return after, f.checkNoWriteAfter(before.Offset)
}

// checkNoWriteAfter fails if the stream has had a write since an offset that only a client can have caused.
func (f *feed) checkNoWriteAfter(offset int64) error {
	if read := f.read.Load(); read.lastWrite > offset {
		return fmt.Errorf("%s is still taking clients' writes: it has just run %s", f.master.Options.Addr, read.describeWrite())
	}
	return nil
}
