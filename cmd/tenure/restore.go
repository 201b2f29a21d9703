package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/protocol"
)

// restoreSlice is how much of a backup goes into one entry of the log, unless the node's limits are lower.
const restoreSlice = 512 << 10

// abortTimeout is the most that a failed or interrupted restore spends on dropping what it has staged.
const abortTimeout = 2 * time.Second

const countersGoBack = "a restore takes every counter back to its value in the backup. If one gives out fencing tokens or IDs, " +
	"raise it past the last that it gave before its clients go on: see docs/backup.md"

var errNotEmpty = errors.New("the cluster holds keys. Add --force to replace them all")

type restoreCmd struct {
	File   string      `arg:"" type:"path" help:"The backup."`
	Force  bool        `help:"Replace the cluster's keys, if it has any."`
	Remote remoteFlags `embed:""`
}

func (*restoreCmd) Help() string {
	return "Clients see the old data until they see all of the new. Deadlines keep their moments, so what has " +
		"expired since the backup stays gone. The cluster keeps its own members and users. " +
		"Counters go back too: stop the clients that take fencing tokens or IDs from one, until you have raised it."
}

func (c *restoreCmd) Run(ctx context.Context) error {
	file, err := openToRead(ctx, c.File)
	if err != nil {
		return unchanged(err)
	}
	defer file.Close()
	summary, size, err := verifyBackup(ctx, file)
	if errors.Is(err, errInterrupted) {
		return unchanged(err)
	} else if err != nil {
		return fmt.Errorf("nothing was changed, as %s is not a sound backup: %w", c.File, err)
	}
	if err := c.restore(ctx, io.NewSectionReader(file, 0, size)); err != nil {
		return err
	}
	fmt.Printf("Restored %s: %s.\n", c.File, summary)
	return nil
}

func unchanged(cause error) error { return fmt.Errorf("nothing was changed: %w", cause) }

// restore's error says what the cluster is left with.
func (c *restoreCmd) restore(ctx context.Context, backup *io.SectionReader) error {
	o, err := c.Remote.options(ctx)
	if err != nil {
		return unchanged(err)
	}
	id := rand.Text()
	var staging, inDoubt bool
	err = talkTo(ctx, o, func(conn *redis.Conn) error {
		// The commit decides this. Asking now spares a long upload.
		if report, err := askReport(ctx, conn); err == nil && !c.Force && holdsKeys(report) {
			return errNotEmpty
		}
		fmt.Fprintln(os.Stderr, "warning:", countersGoBack)
		staging = true
		if err := cmp.Or(stage(ctx, conn, id, backup), ctx.Err()); err != nil {
			return explain(err)
		}
		err := c.commit(ctx, conn, id)
		inDoubt = !isAnswer(err) || redis.HasErrorPrefix(err, "UNCERTAIN")
		return explainCommit(err)
	})
	if err == nil {
		return nil
	}
	if aborted := staging && abort(ctx, o, id); inDoubt && !aborted {
		return fmt.Errorf("%w. The commit had been sent, so the cluster has either all of its old data or all of the backup. "+
			"To be sure of the backup, run this again with --force", err)
	}
	return unchanged(err)
}

// abort reports whether it found the backup still staged, and dropped it: then no commit has
// taken effect, and none can. It has a connection of its own, as the restore's may be closed.
// If it fails, the cluster drops the backup by itself.
func abort(ctx context.Context, o *redis.Options, id string) (dropped bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	err := talkTo(ctx, o, func(conn *redis.Conn) (err error) {
		dropped, err = conn.Do(ctx, "BACKUP", "ABORT", id).Bool()
		return err
	})
	return err == nil && dropped
}

// stage sends the backup, which the cluster keeps beside its data.
func stage(ctx context.Context, conn *redis.Conn, id string, backup *io.SectionReader) error {
	slice := make([]byte, sliceSize(ctx, conn))
	bar := newProgress("Restoring", backup.Size(), progressbar.OptionShowBytes(true))
	defer bar.Close()
	for offset := int64(0); offset < backup.Size(); {
		n, err := backup.ReadAt(slice, offset)
		if n > 0 {
			offset, err = conn.Do(ctx, "BACKUP", "LOAD", id, offset, slice[:n]).Int64()
		}
		if err != nil {
			return err
		}
		_ = bar.Set64(offset)
	}
	return nil
}

// holdsKeys goes by the leader's count: a follower's may be out of date.
func holdsKeys(report protocol.ClusterReport) bool {
	return slices.ContainsFunc(report.Members, func(m protocol.MemberReport) bool {
		return m.Name == report.Leader && m.MemberStats != nil && m.Keys > 0
	})
}

func sliceSize(ctx context.Context, conn *redis.Conn) int {
	size := restoreSlice
	for _, text := range conn.ConfigGet(ctx, "max-[sc]*-size").Val() { // a user who may not ask gets the default
		if limit, err := strconv.Atoi(text); err == nil {
			size = min(size, limit/2)
		}
	}
	return size
}

func (c *restoreCmd) commit(ctx context.Context, conn *redis.Conn, id string) error {
	args := []any{"BACKUP", "COMMIT", id}
	if c.Force {
		args = append(args, "FORCE")
	}
	return conn.Do(ctx, args...).Err()
}

func explainCommit(err error) error {
	switch {
	case redis.HasErrorPrefix(err, "NOTEMPTY"):
		return errNotEmpty
	case redis.HasErrorPrefix(err, "EARLY"):
		return fmt.Errorf("%w. Check the clocks, or add --force", err)
	}
	return err
}
