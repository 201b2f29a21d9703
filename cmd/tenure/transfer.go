package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/redis/go-redis/v9"
	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/fsm/export"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/topology"
)

var errNotWhole = errors.New("it did not arrive whole")

// A download reads the file that BACKUP OPEN has opened on a connection.
type download struct {
	ctx  context.Context
	conn topology.Conn

	chunk   string   // what is left of the latest reply
	trailer []string // the array that follows an RDB file
	err     error    // io.EOF at the end
}

func (d *download) Read(p []byte) (int, error) {
	for d.chunk == "" {
		if d.err != nil {
			return 0, d.err
		}
		d.err = d.next()
	}
	n := copy(p, d.chunk)
	d.chunk = d.chunk[n:]
	return n, nil
}

func (d *download) next() (err error) {
	read := d.conn.Do(d.ctx, "BACKUP", "READ")
	if chunk, ok := read.Val().(string); ok {
		d.chunk = chunk
		return nil
	}
	d.trailer, err = read.StringSlice()
	switch {
	case err == nil, errors.Is(err, redis.Nil):
		return io.EOF
	case errors.Is(err, io.EOF): // which would pass for the end of the file
		return errors.New("the node closed the connection")
	}
	return err
}

// report reads to the end of an RDB file, and returns the report that follows it.
func (d *download) report() (report export.Report, _ error) {
	if _, err := io.Copy(io.Discard, d); err != nil {
		return report, err
	}
	if len(d.trailer) == 0 {
		return report, errNotWhole
	}
	return report, json.Unmarshal([]byte(d.trailer[0]), &report)
}

// copyWithProgress copies a file of unknown size.
func copyWithProgress(activity string, to io.Writer, from io.Reader) error {
	bar := newProgress(activity, -1, progressbar.OptionShowBytes(true))
	defer bar.Close()
	_, err := io.Copy(io.MultiWriter(to, bar), from)
	return err
}

// A patientWriter writes to what may be a slow pipe. Ctrl-C ends its wait.
type patientWriter struct {
	ctx  context.Context
	conn *redis.Conn // is kept open meanwhile, unless it is nil
	to   io.Writer
}

func (w patientWriter) Write(p []byte) (int, error) {
	keepAlive := func() {
		if w.conn != nil {
			w.conn.Ping(w.ctx) // a refusal does as well, and the next command finds a lost connection
		}
	}
	return awaitPipe(w.ctx, keepAlive, func() (int, error) { return w.to.Write(p) })
}

// awaitPipe is [untilInterrupted] for a read or a write. It calls keepAlive at intervals while it waits.
func awaitPipe(ctx context.Context, keepAlive func(), transfer func() (int, error)) (int, error) {
	var ticker sync.WaitGroup
	defer ticker.Wait()
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	ticker.Go(func() {
		for notify.Sleep(waiting, topology.KeepAliveInterval) {
			keepAlive()
		}
	})
	return untilInterrupted(ctx, transfer)
}

// A countingWriter counts the bytes that are written through it.
type countingWriter struct {
	to    io.Writer
	bytes int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.bytes += int64(n)
	return n, err
}
