package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/internal/follow"
	"github.com/tenuredb/tenure/internal/follow/target"
)

const cutOverDone = "Cut over: the cluster has all the source's writes, and now takes writes itself."

// examineTarget connects to the cluster that the flags name.
func (c *importCmd) examineTarget(ctx context.Context) (*target.Cluster, error) {
	to, err := c.Remote.options(ctx)
	if err == nil {
		err = ping(ctx, to)
	}
	if err != nil {
		return nil, err
	}
	to.DB = 0
	cluster, err := target.Examine(ctx, *to)
	if err != nil {
		return nil, fmt.Errorf("asking %s: %w", to.Addr, orInterrupted(ctx, err))
	}
	return cluster, nil
}

// cutOver has the running follower end following mode.
func (c *importCmd) cutOver(ctx context.Context) error {
	cluster, err := c.examineTarget(ctx)
	if err != nil {
		return err
	}
	before, err := follow.CutOver(ctx, cluster, c.Remote.Timeout, newFollowDisplay())
	switch {
	case errors.Is(err, follow.ErrShardsLeft):
		return fmt.Errorf("%w\n%s", err, finishShards)
	case before.Mode == target.CutOver:
		fmt.Printf("The cluster has already been cut over from %s, which it followed until %s. It lacks any later write to that source.\n", before.From, before.AppliedAt.Format(time.RFC3339))
	case err == nil:
		fmt.Println(cutOverDone)
	case errors.Is(err, follow.ErrUnknownOutcome):
		return fmt.Errorf("%w\nRun this command again to find out", err)
	case errors.Is(err, follow.ErrNotFollowing):
		return err
	case errors.Is(err, follow.ErrNoFollower):
		return fmt.Errorf("not cut over: %w\nThe cluster is still following. Is tenure import --follow running, and can it reach both sides?", err)
	default:
		return fmt.Errorf("not cut over: %w\nThe cluster is still following", orInterrupted(ctx, err))
	}
	return nil
}

// abort ends following mode, however much has been copied.
func (c *importCmd) abort(ctx context.Context) error {
	cluster, err := c.examineTarget(ctx)
	if err != nil {
		return err
	}
	status, wasFollowing, err := follow.Abort(ctx, cluster, c.Remote.Timeout)
	if err != nil {
		return fmt.Errorf("%w\nThe cluster may still be following: run this command again", orInterrupted(ctx, err))
	}
	if !wasFollowing {
		fmt.Println("The cluster is not following a source. Nothing was changed.")
		return nil
	}
	fmt.Printf("The cluster no longer follows %s, and takes writes. It has kept its keys.\n", status.From)
	switch {
	case status.Whole() && !status.HasOneHistory():
		fmt.Println("They may NOT be a whole copy: some shards have them from before the source's last failover or restart, and others from after it.")
	case status.Whole():
		fmt.Printf("They are a whole copy, last updated at %s. They lack any later write to the source.\n", status.AppliedAt.Format(time.RFC3339))
		if cluster.IsSharded() {
			fmt.Println("If the source was taking writes, each shard has stopped at a different one.")
		}
	case status.Failure != "":
		fmt.Printf("They are NOT a whole copy: %s\n", status.Failure)
	default:
		fmt.Println("They are NOT a whole copy: it was not finished, so keys may be missing or incomplete.")
	}
	return nil
}
