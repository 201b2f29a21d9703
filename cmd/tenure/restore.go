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
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/internal/aclload"
	"github.com/tenuredb/tenure/internal/backupfile"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/topology"
	"github.com/tenuredb/tenure/protocol"
)

// abortTimeout is the longest that a failed or interrupted restore spends on dropping what it has uploaded.
const abortTimeout = 2 * time.Second

const countersGoBack = "a restore takes every INCR counter back to its value in the backup, although the tokens of LEASE go on rising. " +
	"If such a counter gives out fencing tokens or IDs, raise it past the last that it gave before its clients go on: see docs/backup.md"

// The ways out of two refusals of a commit.
const (
	forceLibraries = "Add --force to replace all libraries with those of the backup"
	checkClocks    = "Check the clocks, or add --force"
)

var errNotEmpty = errors.New("the cluster holds keys. Add --force to replace them all")

type restoreCmd struct {
	File   string      `arg:"" type:"path" help:"The backup, - for standard input, or DIR/ for the latest backup in DIR. It may be compressed with zstd or gzip."`
	Force  bool        `help:"Replace the cluster's keys and libraries of functions, if it has any."`
	Users  bool        `env:"-" help:"Also restore the backup's ACL users. They replace those of the same names, and the cluster keeps its others."`
	Remote remoteFlags `embed:""`
}

func (*restoreCmd) Help() string {
	return "Clients see the old data until they see all of the new, which in a sharded cluster holds for each shard. Deadlines keep their moments, so what has " +
		"expired since the backup stays gone. The cluster keeps its own members, and without --users its users. " +
		"All leases end, and their tokens go on rising. INCR counters go back: stop the clients that take fencing tokens or IDs from one, until you have raised it."
}

func (c *restoreCmd) Run(ctx context.Context) error {
	in, err := openBackup(ctx, c.File, c.Remote.PasswordFile)
	if errors.Is(err, errIsDirectory) {
		err = fmt.Errorf("%w, but not one that tenure backup DIR/ has filled. Name a file, or make one from a node's directory with tenure backup --from-dir", err)
	}
	if err != nil {
		return unchanged(err)
	}
	defer in.Close()
	summary, err := c.restoreFrom(ctx, in)
	if unsound, ok := errors.AsType[unsoundError](err); ok {
		if errors.Is(unsound, errInterrupted) {
			return unchanged(errInterrupted)
		}
		return fmt.Errorf("nothing was changed, as %s is not a sound backup: %w", in.name, unsound)
	}
	if err != nil {
		return err
	}
	if !c.Users {
		summary.Users = 0
	}
	fmt.Fprintf(in.messages(), "Restored %s: %s.\n", in.name, describeBackup(summary))
	return nil
}

// restoreFrom checks a regular file before it sends any of it, and any other input as it passes.
func (c *restoreCmd) restoreFrom(ctx context.Context, in input) (summary backupfile.Summary, err error) {
	isRegular := in.size >= 0
	if isRegular {
		summary, err = verifyBackup(ctx, io.NewSectionReader(in, in.start, in.size), in.size)
		if err != nil {
			return summary, unsoundError{err}
		}
	}
	bar := newProgress("Restoring", in.size, progressbar.OptionShowBytes(true))
	defer bar.Close()
	file, err := untilInterrupted(ctx, func() (*backupfile.Reader, error) { return backupfile.Open(io.TeeReader(in, lenientWriter{bar})) })
	if err != nil {
		return summary, unsoundError{err}
	}
	_ = bar.Clear() // a warning comes first
	o, err := c.Remote.options(ctx)
	if err != nil {
		return summary, unchanged(err)
	}
	users, err := c.planUsers(ctx, o, file.Users)
	if err != nil {
		return summary, unchanged(err)
	}
	checker := backup.NewChecker(file)
	var data io.Reader = checker
	if isRegular {
		data = file
	}
	cluster, err := findShards(ctx, o)
	switch {
	case err != nil:
		err = unchanged(err)
	case cluster.IsSharded():
		err = c.restoreShards(ctx, cluster, data, users)
	default:
		err = c.restore(ctx, o, data, users)
	}
	if err != nil {
		return summary, err
	}
	if !isRegular {
		summary = file.Summary(checker.Info())
	}
	_ = bar.Finish()
	reportUsers(file.Users, users)
	return summary, nil
}

// restore uploads the data, which the cluster stages beside its own, and then commits it. The users follow,
// unless they are nil. An error from restore says whether the cluster may have changed.
func (c *restoreCmd) restore(ctx context.Context, o *redis.Options, data io.Reader, users *aclload.Plan) error {
	id := rand.Text()
	var staging, inDoubt bool
	var usersErr error
	err := withConn(ctx, o, func(conn *redis.Conn) error {
		// The commit makes the binding check for keys. This early one only saves a long upload.
		report, err := askReport(ctx, conn)
		if err == nil && !c.Force && holdsKeys(report) {
			return errNotEmpty
		}
		fmt.Fprintln(os.Stderr, "warning:", countersGoBack)
		staging = true
		err = cmp.Or((&upload{conn: conn, id: id}).run(ctx, data), ctx.Err())
		if err != nil {
			return explainUnknown(err)
		}
		err = c.commit(ctx, conn, id)
		inDoubt = outcomeOf(err) == commitInDoubt
		if err == nil && users != nil {
			usersErr = users.Run(ctx, conn)
		}
		return explainCommit(err)
	})
	if err == nil {
		return explainUsers(usersErr)
	}
	aborted := staging && abort(ctx, o, id)
	if !inDoubt || aborted {
		return unchanged(err)
	}
	if users != nil {
		err = fmt.Errorf("%w. No user was restored", err)
	}
	return fmt.Errorf("%w. The commit had been sent, so the cluster has either all of its old data or all of the backup. "+
		"To be sure of the backup, run this again with --force", err)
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

// holdsKeys reports whether the cluster has any keys. It uses the leader's count, because a follower's
// may be out of date.
func holdsKeys(report protocol.ClusterReport) bool {
	return slices.ContainsFunc(report.Members, func(m protocol.MemberReport) bool {
		return m.Name == report.Leader && m.MemberStats != nil && m.Keys > 0
	})
}

func (c *restoreCmd) commit(ctx context.Context, conn topology.Conn, id string) error {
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
		return fmt.Errorf("%w. %s", err, forceLibraries)
	case rediserr.Early:
		return fmt.Errorf("%w. %s", err, checkClocks)
	default:
		return err
	}
}
