package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/redis/go-redis/v9"
	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/persistence"
)

type backupCmd struct {
	File   string      `arg:"" type:"path" help:"Where to put it. The file appears, or is replaced, only once it is whole."`
	Remote remoteFlags `embed:""`
}

func (*backupCmd) Help() string {
	return "The backup holds the data as of one moment, with every write acknowledged before the command began. " +
		"Writes go on meanwhile. It holds no users or passwords."
}

func (c *backupCmd) Run(ctx context.Context) error {
	var summary string
	err := writeWhole(c.File, func(file *os.File) error {
		err := c.Remote.withConn(ctx, func(conn *redis.Conn) error {
			if err := conn.Do(ctx, "BACKUP", "OPEN").Err(); err != nil {
				return explainUnknown(err)
			}
			_, err := download(ctx, conn, "Backing up", file)
			return err
		})
		if err != nil {
			return fmt.Errorf("no backup was written: %w", err)
		}
		summary, _, err = verifyBackup(ctx, file)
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
	_, err = fmt.Printf("Wrote %s: %s.\n", c.File, summary)
	return err
}

// writeWhole lets fill write a new file that only its owner can read. If that succeeds, it syncs the file and
// puts it at path. Otherwise what is at path stays as it was.
func writeWhole(path string, fill func(*os.File) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: name the file to write", path)
	}
	if persistence.Owns(path) {
		return fmt.Errorf("%s is part of a node's data directory: name the file to write", path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir.Name()), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }() // does nothing once the file has been renamed
	if err := fill(pending.File); err != nil {
		return err
	}
	return errors.Join(pending.CloseAtomicallyReplace(), dir.Sync())
}

// download copies the backup that the connection has open. It returns the array that follows an RDB file.
func download(ctx context.Context, conn *redis.Conn, activity string, to io.Writer) (trailer []string, _ error) {
	bar := newProgress(activity, -1, progressbar.OptionShowBytes(true))
	defer bar.Close()
	for {
		read := conn.Do(ctx, "BACKUP", "READ")
		if errors.Is(read.Err(), redis.Nil) {
			return nil, nil
		}
		chunk, ok := read.Val().(string)
		if !ok {
			return read.StringSlice()
		}
		if _, err := io.WriteString(io.MultiWriter(to, bar), chunk); err != nil {
			return nil, err
		}
	}
}
