package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/internal/aclload"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/topology"
)

// A shardedRestore stages a part of the backup on every shard, and then commits the parts. Each commit is atomic, but
// they are not atomic together.
type shardedRestore struct {
	*restoreCmd
	id    string
	links topology.Links

	mu       sync.Mutex
	outcomes map[string]commitOutcome // by the name of the shard
}

// restoreShards is [restoreCmd.restore] for a sharded cluster.
func (c *restoreCmd) restoreShards(ctx context.Context, cluster topology.Cluster, data io.Reader, users *aclload.Plan) error {
	r := &shardedRestore{restoreCmd: c, id: rand.Text(), outcomes: map[string]commitOutcome{}}
	var usersErr error
	err := cluster.WithLinks(ctx, func(links topology.Links) error {
		r.links = links
		err := r.restoreData(ctx, data)
		if err == nil && users != nil {
			usersErr = links[0].Use(func(conn *redis.Conn) error { return users.Run(ctx, conn) })
		}
		return err
	})
	if err == nil {
		return explainUsers(usersErr)
	}
	r.abort(ctx)
	return r.explain(orInterrupted(ctx, err), users != nil)
}

func (r *shardedRestore) restoreData(ctx context.Context, data io.Reader) error {
	if err := r.checkEmpty(); err != nil { // this early check only saves a long upload
		return err
	}
	fmt.Fprintln(os.Stderr, "warning:", countersGoBack)
	head, err := r.stage(ctx, data)
	if err != nil {
		return err
	}
	return r.links.Pause(ctx, func() error {
		if err := r.checkAll(ctx, head); err != nil {
			return err
		}
		return r.commitAll(ctx)
	})
}

// stage uploads the parts side by side.
func (r *shardedRestore) stage(ctx context.Context, data io.Reader) (backup.Head, error) {
	if err := r.holdSlots(ctx); err != nil {
		return backup.Head{}, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var uploads sync.WaitGroup
	var shares []backup.Share
	var pipes []*io.PipeWriter
	for _, link := range r.links {
		from, to := io.Pipe()
		shares, pipes = append(shares, backup.Share{Slots: link.Slots, To: to}), append(pipes, to)
		uploads.Go(func() {
			defer from.Close()
			err := link.Use(func(conn *redis.Conn) error {
				return (&upload{conn: conn, id: r.id, lastLoad: time.Now()}).run(ctx, from)
			})
			if err != nil {
				fail(link.Blame(err))
			}
		})
	}
	head, err := untilInterrupted(ctx, func() (backup.Head, error) { return backup.Split(data, shares) })
	if err != nil {
		fail(explainSplit(err))
	}
	for _, pipe := range pipes {
		pipe.CloseWithError(err)
	}
	uploads.Wait()
	return head, context.Cause(ctx)
}

// holdSlots stages an empty beginning on every shard, as no move can begin while a backup is staged. The links
// then have the slots by which the backup is to be split.
func (r *shardedRestore) holdSlots(ctx context.Context) error {
	err := r.links.Each(func(link *topology.Link) error { return link.DoWhenFree(ctx, "BACKUP", "LOAD", r.id, 0, "") })
	if err != nil {
		return err
	}
	return r.links.Refresh(ctx)
}

func explainSplit(err error) error {
	if _, ok := errors.AsType[*backup.DatabaseError](err); ok {
		return fmt.Errorf("%w. Restore it onto a cluster without shards, move what you need to database 0 there, and back that up", err)
	}
	return unsoundError{err}
}

// commitAll must run within a pause, so that no expiry reaches a feed that is yet to be replaced. The first shard goes
// first, because its commit sets the policies of all. A key that was restored before its policy could expire unrecorded.
func (r *shardedRestore) commitAll(ctx context.Context) error {
	commit := func(link *topology.Link) error {
		err := r.commit(ctx, link, r.id)
		r.note(link, outcomeOf(err))
		return explainCommit(err)
	}
	if err := r.links[:1].Each(commit); err != nil {
		return err
	}
	if err := r.links.AwaitSettings(ctx); err != nil {
		return err
	}
	return r.links[1:].Each(commit)
}

// checkAll finds what would make any shard refuse its commit, before one has committed.
func (r *shardedRestore) checkAll(ctx context.Context, head backup.Head) error {
	if r.Force {
		return nil
	}
	if err := r.checkEmpty(); err != nil {
		return err
	}
	return r.links.Each(func(link *topology.Link) error {
		err := link.Use(func(conn *redis.Conn) error { return checkCommit(ctx, conn, head) })
		if rediserr.KindOf(err).Denied() {
			return fmt.Errorf("%w. Without --force, the user needs +time +function|list", err)
		}
		return err
	})
}

func (r *shardedRestore) checkEmpty() error {
	for _, link := range r.links {
		if link.Keys > 0 && !r.Force {
			return link.Blame(errNotEmpty)
		}
	}
	return nil
}

// checkCommit makes the checks of BACKUP COMMIT on the time and on the libraries.
func checkCommit(ctx context.Context, conn *redis.Conn, head backup.Head) error {
	now, err := conn.Time(ctx).Result()
	switch {
	case err != nil:
		return err
	case head.Time > now.UnixMilli():
		return fmt.Errorf("the backup was taken %d ms ahead of its time, so what had expired would come back. %s", head.Time-now.UnixMilli(), checkClocks)
	case head.Libraries == nil:
		return nil
	}
	libraries, err := conn.FunctionList(ctx, redis.FunctionListQuery{WithCode: true}).Result()
	for _, library := range libraries {
		if head.Libraries[library.Name] != library.Code {
			return fmt.Errorf("the backup would remove or change its library %q. %s", library.Name, forceLibraries)
		}
	}
	return err
}
