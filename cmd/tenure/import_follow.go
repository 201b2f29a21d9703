package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/internal/follow"
	"github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/importer"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/source"
	"github.com/tenuredb/tenure/internal/source/psync"
)

// shrinkageGrace is how long a follower waits before it deletes keys that the source seems to have lost.
const shrinkageGrace = 5 * time.Second

// examineInterval is the wait before a target without a leader is asked again.
const examineInterval = 200 * time.Millisecond

const (
	stillFollowing = "The cluster is still following: it refuses writes, and expires nothing. " +
		"To go on, run this command again. To end it and keep the keys, run tenure import --abort"
	finishShards = "Keep the source's writes stopped, and run tenure import --cut-over when every shard is up. " +
		"The cluster lacks any write that the source takes from now on"
	askStatus   = "tenure status tells whether it still follows"
	scanInstead = "Managed services often refuse it. Elsewhere, the source's user needs +psync +replconf. Without PSYNC, stop the source's writes, " +
		"and run tenure import --from URL --prune, which copies by ordinary commands and removes what the source no longer has"
)

// follow makes the cluster a replica of the source, until it is cut over.
func (c *importCmd) follow(ctx context.Context) error {
	finder, layout, to, err := c.Source.findBoth(ctx, c.Remote)
	if err != nil {
		return orInterrupted(ctx, err)
	}
	surviveClosedOutput()
	display := newFollowDisplay()
	cluster, err := awaitTarget(ctx, *to, display)
	if err != nil {
		return fmt.Errorf("the target: %w", orInterrupted(ctx, err))
	}
	if err := examineFollowed(ctx, layout.Masters[0], *to, cluster, display); err != nil {
		return err
	}
	follower := follow.New(finder, cluster, follow.Options{Prune: c.Prune, Grace: shrinkageGrace, Observer: display})

	showing, stop := context.WithCancel(ctx)
	var group errgroup.Group
	group.Go(func() error {
		display.show(showing, follower.Progress)
		return nil
	})
	err = follower.Run(ctx)
	stop()
	_ = group.Wait() // it has no error
	switch {
	case errors.Is(err, follow.ErrUnknownOutcome) && ctx.Err() != nil:
		return fmt.Errorf("%w: %w\n%s", errInterrupted, follow.ErrUnknownOutcome, askStatus)
	case err != nil:
		return explainFollow(orInterrupted(ctx, err), follower.LeavesFollowing())
	}
	display.Say(cutOverDone)
	return nil
}

// awaitTarget examines the cluster of a node that has just answered, and waits for it to have a leader.
func awaitTarget(ctx context.Context, to redis.Options, observer follow.Observer) (*target.Cluster, error) {
	for first := true; ; first = false {
		cluster, err := target.Examine(ctx, to)
		if _, outage := errors.AsType[target.OutageError](err); !outage || !notify.Sleep(ctx, examineInterval) {
			return cluster, err
		}
		if first {
			observer.Warn(describeOutage(err))
		}
	}
}

// examineFollowed warns of what following that master cannot keep.
func examineFollowed(ctx context.Context, master source.Master, to redis.Options, cluster *target.Cluster, observer follow.Observer) error {
	client, disconnect := source.Connect(ctx, master.Options)
	defer disconnect()
	if master.IsTenure {
		sourceID := client.InfoMap(ctx, "raft").Val()["Raft"]["raft_cluster_id"]
		if cluster.HasID(func(id string) bool { return id == sourceID }) {
			return errors.New("the source and the target are the same Tenure cluster")
		}
		observer.Warn("the source is a Tenure cluster, and sends only what a Redis could hold: no deadlines on members of sets and sorted sets, " +
			"leases, ONCE records, policies or users. tenure backup and tenure restore move more")
	}
	for _, warning := range []string{importer.ClockWarning(ctx, master.Options, to), cluster.SlotsWarning()} {
		if warning != "" {
			observer.Warn(warning)
		}
	}
	if !cluster.IsSharded() {
		return nil
	}
	// A key that this does not show is refused when it arrives.
	listed, _ := source.ParseKeyspace(client.InfoMap(ctx, "keyspace").Val()["Keyspace"])
	if err := importer.CheckDatabases(listed.Databases, true); err != nil {
		return unchanged(err)
	}
	return nil
}

// explainFollow adds to the error that ended a follower what the operator can do now.
func explainFollow(err error, leftFollowing bool) error {
	if errors.Is(err, psync.ErrRefused) {
		err = fmt.Errorf("%w\n%s", err, scanInstead)
	}
	switch {
	case errors.Is(err, follow.ErrLateWrite):
		return fmt.Errorf("%w\nStop the clients that still write to the source. tenure compare shows the keys that differ", err)
	case errors.Is(err, follow.ErrUnknownOutcome):
		return fmt.Errorf("%w\n%s", err, askStatus)
	case errors.Is(err, follow.ErrShardsLeft):
		return fmt.Errorf("%w\n%s", err, finishShards)
	case errors.Is(err, follow.ErrTakenOver), errors.Is(err, follow.ErrAborted), errors.Is(err, follow.ErrNotFollowing):
		return err
	case leftFollowing:
		return fmt.Errorf("%w\n%s", err, stillFollowing)
	}
	return err
}
