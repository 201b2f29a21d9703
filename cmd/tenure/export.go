package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/redis/go-redis/v9"
	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/fsm/export"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/topology"
)

type exportCmd struct {
	File       string      `arg:"" type:"path" help:"Where to put it, or - for standard output. The file appears, or is replaced, only once it is whole."`
	For        rdb.Release `default:"redis-8.8" placeholder:"RELEASE" help:"The server that is to load the file, from redis-6.2 to redis-8.8, or from valkey-7.2 to valkey-9.x. Default: ${default}."`
	AcceptLoss bool        `help:"Exit with 0 even if the file lacks data that the server cannot hold."`
	Remote     remoteFlags `embed:""`
}

func (*exportCmd) Help() string {
	return "The file holds the data as of one moment, with every write acknowledged before the command began. " +
		"Writes go on meanwhile. The command names what the file cannot hold, such as leases and deadlines on members. " +
		"If any of that is data, it still writes the file, but exits with 1. Redis ignores an RDB file if it starts with appendonly yes."
}

// An exported file has been written whole.
type exported struct {
	export.Report
	size int64
}

func (c *exportCmd) Run(ctx context.Context) error {
	write, name, messages := c.toFile, c.File, os.Stdout
	if isStream(c.File) {
		write, name, messages = c.toStream, "the export", os.Stderr
	}
	file, err := write(ctx)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprint(messages, file.describe(name, c.For)); err != nil {
		return err
	}
	if file.LacksData() && !c.AcceptLoss {
		return fmt.Errorf("%s was written and %v can load it, but it lacks the data named above. Add --accept-loss to exit with 0", name, c.For)
	}
	return nil
}

func (c *exportCmd) toFile(ctx context.Context) (result exported, _ error) {
	err := writeWhole(c.File, func(file *os.File) (err error) {
		result, err = c.fetch(ctx, file)
		if err == nil {
			err = readBack(ctx, file, result.size)
		}
		if err != nil {
			return fmt.Errorf("no file was written: %w", err)
		}
		return nil
	})
	return result, err
}

func (c *exportCmd) toStream(ctx context.Context) (result exported, _ error) {
	err := writeStream(ctx, c.File, func(out *os.File) (err error) {
		result, err = c.fetch(ctx, out)
		if err != nil {
			return fmt.Errorf("the output is not a whole file: %w", err)
		}
		return nil
	})
	return result, err
}

// fetch copies the file from the cluster, and checks it on the way.
func (c *exportCmd) fetch(ctx context.Context, to io.Writer) (result exported, _ error) {
	var sum rdb.FileSum
	err := fetch{
		open: func(conn topology.Conn) error { return c.open(ctx, conn) },
		whole: func(conn *redis.Conn) error {
			file := &download{ctx: ctx, conn: conn}
			err := copyWithProgress("Exporting", io.MultiWriter(patientWriter{ctx, conn, to}, &sum), file)
			if err == nil {
				result.Report, err = file.report()
			}
			return err
		},
		shards: func(links topology.Links) (err error) {
			result.Report, err = c.fetchShards(ctx, links, io.MultiWriter(patientWriter{ctx, nil, to}, &sum))
			return err
		},
	}.from(ctx, c.Remote)
	if err == nil && !sum.IsWhole() {
		err = errNotWhole
	}
	result.size = sum.Size()
	return result, err
}

func (c *exportCmd) open(ctx context.Context, conn topology.Conn) error {
	err := conn.Do(ctx, "BACKUP", "OPEN", "RDB", c.For.Name()).Err()
	if rediserr.KindOf(err) == rediserr.WrongArity {
		return errors.New("the node runs a release that cannot export: upgrade it, or name an upgraded node in --addr")
	}
	return explainUnknown(err)
}

// readBack checks that a file has the size and the checksum of what was written to it.
func readBack(ctx context.Context, file *os.File, size int64) error {
	bar := newProgress("Checking", size, progressbar.OptionShowBytes(true))
	defer bar.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	var sum rdb.FileSum
	_, err := io.Copy(io.MultiWriter(&sum, bar), io.NewSectionReader(file, 0, size))
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case err == nil && (sum.Size() != size || !sum.IsWhole()):
		return errors.New("it does not read back as it was written")
	}
	return err
}

// describe names the losses of data last, next to the error about them.
func (e exported) describe(name string, reader rdb.Release) string {
	var settings, data strings.Builder
	for _, loss := range e.Losses {
		to, label := &settings, "not carried over"
		if loss.IsData {
			to, label = &data, "data left out"
		}
		fmt.Fprintf(to, "%s: %v\n", label, loss)
		if loss.Outcome != "" {
			fmt.Fprintf(to, "  %s\n", loss.Outcome)
		}
		if loss.Needs != "" {
			fmt.Fprintf(to, "  %s can hold them: see --for.\n", loss.Needs)
		}
	}
	text := fmt.Sprintf("Wrote %s for %v: %s and %s in %s, last changed at %s.\n", name, reader,
		english.Plural(e.Keys, "key", ""), english.Plural(e.Libraries, "library", ""),
		humanize.IBytes(uint64(e.size)), time.UnixMilli(e.Time).UTC().Format(timeLayout))
	if e.SuitsOnlyReader {
		text += "warning: Redis from 8.8 and Valkey from 9.1 misread a stream in this file. For those, export again with --for.\n"
	}
	return text + settings.String() + data.String()
}
