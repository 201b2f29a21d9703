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

	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/protocol"
)

// restoreChunk is how many bytes of a backup go into one log entry, unless the node's limits are lower.
const restoreChunk = 512 << 10

// abortTimeout is the longest that a failed or interrupted restore spends on dropping what it has uploaded.
const abortTimeout = 2 * time.Second

const countersGoBack = "a restore takes every INCR counter back to its value in the backup, although the tokens of LEASE go on rising. " +
	"If such a counter gives out fencing tokens or IDs, raise it past the last that it gave before its clients go on: see docs/backup.md"

var errNotEmpty = errors.New("the cluster holds keys. Add --force to replace them all")

type restoreCmd struct {
	File   string      `arg:"" type:"path" help:"The backup."`
	Force  bool        `help:"Replace the cluster's keys and libraries of functions, if it has any."`
	Remote remoteFlags `embed:""`
}

func (*restoreCmd) Help() string {
	return "Clients see the old data until they see all of the new. Deadlines keep their moments, so what has " +
		"expired since the backup stays gone. The cluster keeps its own members and users. " +
		"All leases end, and their tokens go on rising. INCR counters go back: stop the clients that take fencing tokens or IDs from one, until you have raised it."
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
	}
	if err != nil {
		return fmt.Errorf("nothing was changed, as %s is not a sound backup: %w", c.File, err)
	}
	if err := c.restore(ctx, io.NewSectionReader(file, 0, size)); err != nil {
		return err
	}
	fmt.Printf("Restored %s: %s.\n", c.File, summary)
	return nil
}

// restore uploads the backup, which the cluster stages beside its data, and then commits it. An error
// from restore says whether the cluster's data may have changed.
func (c *restoreCmd) restore(ctx context.Context, backup *io.SectionReader) error {
	o, err := c.Remote.options(ctx)
	if err != nil {
		return unchanged(err)
	}
	id := rand.Text()
	var staging, inDoubt bool
	err = withConn(ctx, o, func(conn *redis.Conn) error {
		// The commit makes the binding check for keys. This early one only saves a long upload.
		report, err := askReport(ctx, conn)
		if err == nil && !c.Force && holdsKeys(report) {
			return errNotEmpty
		}
		fmt.Fprintln(os.Stderr, "warning:", countersGoBack)
		staging = true
		err = cmp.Or(stage(ctx, conn, id, backup), ctx.Err())
		if err != nil {
			return explainUnknown(err)
		}
		err = c.commit(ctx, conn, id)
		kind := rediserr.KindOf(err)
		inDoubt = kind == rediserr.NoReply || kind == rediserr.Uncertain
		return explainCommit(err)
	})
	if err == nil {
		return nil
	}
	aborted := staging && abort(ctx, o, id)
	if inDoubt && !aborted {
		return fmt.Errorf("%w. The commit had been sent, so the cluster has either all of its old data or all of the backup. "+
			"To be sure of the backup, run this again with --force", err)
	}
	return unchanged(err)
}

// abort drops the staged backup, and reports whether it was still there. If it was, no commit has taken
// effect, and none can any more. abort opens a new connection, because that of the restore may be closed.
// If abort fails, the cluster drops the staged backup by itself later.
func abort(ctx context.Context, o *redis.Options, id string) (dropped bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	err := withConn(ctx, o, func(conn *redis.Conn) (err error) {
		dropped, err = conn.Do(ctx, "BACKUP", "ABORT", id).Bool()
		return err
	})
	return err == nil && dropped
}

// stage uploads the backup in chunks.
func stage(ctx context.Context, conn *redis.Conn, id string, backup *io.SectionReader) error {
	chunk := make([]byte, chunkSize(ctx, conn))
	bar := newProgress("Restoring", backup.Size(), progressbar.OptionShowBytes(true))
	defer bar.Close()
	for offset := int64(0); offset < backup.Size(); {
		n, err := backup.ReadAt(chunk, offset)
		if n > 0 {
			offset, err = conn.Do(ctx, "BACKUP", "LOAD", id, offset, chunk[:n]).Int64()
		}
		if err != nil {
			return err
		}
		_ = bar.Set64(offset)
	}
	return nil
}

// holdsKeys reports whether the cluster has any keys. It uses the leader's count, because a follower's
// may be out of date.
func holdsKeys(report protocol.ClusterReport) bool {
	return slices.ContainsFunc(report.Members, func(m protocol.MemberReport) bool {
		return m.Name == report.Leader && m.MemberStats != nil && m.Keys > 0
	})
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

func (c *restoreCmd) commit(ctx context.Context, conn *redis.Conn, id string) error {
	args := []any{"BACKUP", "COMMIT", id}
	if c.Force {
		args = append(args, "FORCE")
	}
	return conn.Do(ctx, args...).Err()
}

func explainCommit(err error) error {
	switch rediserr.KindOf(err) {
	case rediserr.NotEmpty:
		return errNotEmpty
	case rediserr.HasLibrary:
		return fmt.Errorf("%w. Add --force to replace all libraries with those of the backup", err)
	case rediserr.Early:
		return fmt.Errorf("%w. Check the clocks, or add --force", err)
	default:
		return err
	}
}
