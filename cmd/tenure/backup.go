package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"
	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/internal/backupfile"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/topology"
)

type backupCmd struct {
	File     string      `arg:"" type:"path" help:"Where to put it: a file, - for standard output, or DIR/ for a file in DIR that is named by the time. A file appears, or is replaced, only once it is whole."`
	Compress bool        `help:"Compress it with zstd."`
	Users    bool        `help:"Include the ACL users, with the hashes of their passwords."`
	Keep     *int        `placeholder:"N" help:"With DIR/: once the new backup is in place, remove all but the latest N that were written that way."`
	Stopped  stoppedNode `embed:""`
	Remote   remoteFlags `embed:""`

	endsInSlash bool // File did, as it was typed
	leftOut     []backup.ShardLibrary
}

func (*backupCmd) Help() string {
	return "The backup holds the data as of one moment, with every write acknowledged before the command began. " +
		"Writes go on meanwhile. It holds no users or passwords, unless you add --users. " +
		"Of a sharded cluster it holds every shard, each as of one moment."
}

//nolint:unparam // kong requires the result
func (c *backupCmd) AfterApply(parsed *kong.Context) error {
	c.endsInSlash = slices.ContainsFunc(parsed.Args, func(arg string) bool {
		return strings.HasSuffix(arg, "/") && kong.ExpandPath(arg) == c.File
	})
	return nil
}

func (c *backupCmd) Run(ctx context.Context) error {
	if err := c.Stopped.check(c.File, c.Remote); err != nil {
		return err
	}
	if err := c.write(ctx); err != nil {
		return err
	}
	return c.checkLibraries()
}

func (c *backupCmd) write(ctx context.Context) error {
	switch {
	case c.endsInSlash || c.Keep != nil:
		return c.toSeries(ctx)
	case isStream(c.File):
		return c.toStream(ctx)
	}
	if err := c.checkName(); err != nil {
		return err
	}
	return c.toFile(ctx, c.File)
}

// checkName refuses a directory, and compares the file's ending with --compress, which alone decides what is written.
func (c *backupCmd) checkName() error {
	ending := strings.ToLower(filepath.Ext(c.File))
	info, err := os.Stat(c.File)
	switch {
	case err == nil && info.IsDir():
		return fmt.Errorf("%s is not a regular file: name the file to write, or add a / for a file that is named by the time", c.File)
	case ending == ".gz" && c.Compress:
		return errors.New("--compress writes zstd, not gzip: name the file .zst, or pipe tenure backup - through gzip")
	case (ending == ".gz" || ending == ".zst") && !c.Compress:
		fmt.Fprintf(os.Stderr, "warning: the file will not be compressed, although its name ends in %s. For zstd, add --compress\n", ending)
	}
	return nil
}

// toSeries adds a file to a directory, and then removes the oldest.
func (c *backupCmd) toSeries(ctx context.Context) error {
	info, err := os.Stat(c.File)
	switch {
	case c.Keep != nil && *c.Keep < 1:
		return errors.New("--keep counts the new backup too, so it must be 1 or more")
	case c.Keep != nil && (c.File == "-" || err != nil || !info.IsDir()):
		return fmt.Errorf("--keep needs an existing directory to write into, and %s is none", streamName(c.File))
	case err != nil || !info.IsDir():
		return fmt.Errorf("%s/ is not an existing directory: create it, or name the file to write", c.File)
	}
	series := backupfile.Series{Dir: c.File}
	if err := series.RemoveLeftovers(); err != nil {
		fmt.Fprintln(os.Stderr, "warning: removing what an earlier run left unfinished:", err)
	}
	path := series.Path(time.Now(), c.Compress)
	if err := c.toFile(ctx, path); err != nil || c.Keep == nil {
		return err
	}
	removed, err := series.Prune(path, *c.Keep)
	for _, old := range removed {
		fmt.Printf("Removed %s.\n", old)
	}
	if err != nil {
		return fmt.Errorf("the backup was written, but an old one remains: %w", err)
	}
	kept, err := series.Paths()
	for _, other := range kept {
		if other != path {
			fmt.Printf("Kept %s.\n", other)
		}
	}
	return err
}

// toFile checks the file by reading it back.
func (c *backupCmd) toFile(ctx context.Context, path string) error {
	var summary backupfile.Summary
	err := writeWhole(path, func(file *os.File) error {
		backupfile.MarkInUse(file)
		err := c.read(ctx, func(from io.Reader, conn *redis.Conn) error {
			return c.encode(patientWriter{ctx, conn, file}, func(to io.Writer) error { return copyWithProgress("Backing up", to, from) })
		})
		if err != nil {
			return fmt.Errorf("no backup was written: %w", err)
		}
		size, err := file.Seek(0, io.SeekEnd)
		if err == nil {
			summary, err = verifyBackup(ctx, io.NewSectionReader(file, 0, size), size)
		}
		if errors.Is(err, errInterrupted) {
			return fmt.Errorf("no backup was written: %w", err)
		}
		if err != nil {
			return fmt.Errorf("no backup was written, as it did not arrive whole: %w", err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, err = fmt.Printf("Wrote %s: %s.\n", path, describeBackup(summary))
	return err
}

// toStream checks the backup as it passes.
func (c *backupCmd) toStream(ctx context.Context) error {
	var summary backupfile.Summary
	err := writeStream(ctx, c.File, func(out *os.File) error {
		if carriesMessages(out) {
			return errors.New("standard error leads to the same place, and a message would spoil the backup: leave out 2>&1")
		}
		bar := newProgress("Backing up", -1, progressbar.OptionShowBytes(true))
		defer bar.Close()
		written := &countingWriter{to: out}
		err := c.read(ctx, func(from io.Reader, conn *redis.Conn) error {
			return c.encode(patientWriter{ctx, conn, written}, func(to io.Writer) (err error) {
				summary, err = backupfile.Copy(to, io.TeeReader(from, bar))
				return err
			})
		})
		if err != nil {
			return fmt.Errorf("the output is not a whole backup: %w", err)
		}
		if c.Compress {
			summary.Compression, summary.Size = "zstd", written.bytes
		}
		return nil
	})
	if err == nil {
		fmt.Fprintf(os.Stderr, "Wrote %s: %s.\n", streamName(c.File), describeBackup(summary))
	}
	return err
}

// encode calls write with to, or with what compresses to it.
func (c *backupCmd) encode(to io.Writer, write func(io.Writer) error) error {
	if c.Compress {
		return backupfile.Compress(to, write)
	}
	return write(to)
}

// read calls use with the backup, and with any connection that use must keep alive.
func (c *backupCmd) read(ctx context.Context, use func(io.Reader, *redis.Conn) error) error {
	if c.Stopped.FromDir != "" {
		return c.Stopped.read(ctx, c.Users, func(from io.Reader) error { return use(from, nil) })
	}
	return fetch{
		open:  func(conn topology.Conn) error { return openBackupOn(ctx, conn, c.Users) },
		whole: func(conn *redis.Conn) error { return use(&download{ctx: ctx, conn: conn}, conn) },
		shards: func(links topology.Links) error {
			return c.readShards(ctx, links, func(from io.Reader) error { return use(from, nil) })
		},
	}.from(ctx, c.Remote)
}

func openBackupOn(ctx context.Context, conn topology.Conn, withUsers bool) error {
	open := []any{"BACKUP", "OPEN"}
	if withUsers {
		open = append(open, "USERS")
	}
	err := conn.Do(ctx, open...).Err()
	kind := rediserr.KindOf(err)
	if withUsers && (kind == rediserr.Syntax || kind == rediserr.WrongArity) {
		return errors.New("the node runs a release that cannot save users: upgrade it, name an upgraded node in --addr, or leave out --users")
	}
	return explainUnknown(err)
}
