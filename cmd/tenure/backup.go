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
	if info, err := os.Stat(c.File); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: name the file to write", c.File)
	}
	if persistence.Owns(c.File) {
		return fmt.Errorf("%s is part of a node's data directory: name the file to write", c.File)
	}
	dir, err := os.Open(filepath.Dir(c.File))
	if err != nil {
		return err
	}
	defer dir.Close()
	pending, err := renameio.NewPendingFile(c.File, renameio.WithTempDir(dir.Name()), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }() // does nothing once the file has been renamed

	err = c.Remote.withConn(ctx, func(conn *redis.Conn) error { return download(ctx, conn, pending) })
	if err != nil {
		return fmt.Errorf("no backup was written: %w", err)
	}
	summary, _, err := verifyBackup(ctx, pending.File)
	if errors.Is(err, errInterrupted) {
		return fmt.Errorf("no backup was written: %w", err)
	}
	if err != nil {
		return fmt.Errorf("no backup was written, as it did not arrive whole: %w", err)
	}
	if err := errors.Join(pending.CloseAtomicallyReplace(), dir.Sync()); err != nil {
		return err
	}
	_, err = fmt.Printf("Wrote %s: %s.\n", c.File, summary)
	return err
}

func download(ctx context.Context, conn *redis.Conn, to io.Writer) error {
	if err := conn.Do(ctx, "BACKUP", "OPEN").Err(); err != nil {
		return explainUnknown(err)
	}
	bar := newProgress("Backing up", -1, progressbar.OptionShowBytes(true))
	defer bar.Close()
	for {
		chunk, err := conn.Do(ctx, "BACKUP", "READ").Text()
		if errors.Is(err, redis.Nil) {
			return nil
		}
		if err != nil {
			return err
		}
		if _, err := io.WriteString(io.MultiWriter(to, bar), chunk); err != nil {
			return err
		}
	}
}
