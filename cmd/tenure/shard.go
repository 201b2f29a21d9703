package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/reshard"
	"github.com/tenuredb/tenure/protocol/sharding"
)

type shardCmd struct {
	Init      shardInitCmd      `cmd:"" help:"Make this cluster the first shard, which owns every slot."`
	Add       shardAddCmd       `cmd:"" help:"Make a running, empty cluster a further shard, without slots."`
	Rebalance shardRebalanceCmd `cmd:"" help:"Move slots until every shard has as many as the others."`
	Move      shardMoveCmd      `cmd:"" help:"Move some slots to a shard."`
	Cancel    shardCancelCmd    `cmd:"" help:"End the move from a shard, which keeps its slots."`
	Remove    shardRemoveCmd    `cmd:"" help:"Move the slots of a shard to the others, and take it out of the cluster."`
	List      shardListCmd      `cmd:"" help:"List the shards, their slots and their moves."`
}

var errUnsharded = errors.New("this cluster has no shards")

// An unshardedError is errUnsharded for the node at an address.
type unshardedError struct{ addr string }

func (e unshardedError) Error() string {
	return fmt.Sprintf("the cluster of %s has no shards. To make it the first, run: tenure shard init", e.addr)
}

// shardFlags are those of the subcommands that wait for shards.
type shardFlags struct {
	Patience time.Duration `default:"1m" help:"How long to keep trying while a shard does not answer, or is busy without progress, or a move is stuck."`
	Remote   remoteFlags   `embed:""`
}

// functionFlags are those of the subcommands that give a shard new keys.
type functionFlags struct {
	SkipFunctions bool `help:"Do not copy libraries of functions to a shard that lacks them. The tool then needs to reach only --addr."`
}

// A shardTool is what a subcommand of tenure shard works with.
type shardTool struct {
	reshard.Runner
	cluster *reshard.Cluster
	display *shardDisplay
}

// withShards calls use with a tool for the cluster that the flags name.
func (f shardFlags) withShards(ctx context.Context, use func(*shardTool) error) error {
	options, err := f.Remote.options(ctx)
	if err != nil {
		return err
	}
	report, err := fetchShards(ctx, options)
	if err != nil {
		return err
	}
	cluster, display := reshard.NewCluster(options, report), newShardDisplay()
	defer cluster.Close()
	defer display.close()
	runner := reshard.Runner{Operator: cluster, Observer: display, Patience: f.Patience}
	return orInterrupted(ctx, use(&shardTool{runner, cluster, display}))
}

// fetchShards is askShards on a connection of its own.
func fetchShards(ctx context.Context, options *redis.Options) (report sharding.Report, err error) {
	err = withConn(ctx, options, func(conn *redis.Conn) error {
		report, err = askShards(ctx, conn)
		return err
	})
	if errors.Is(err, errUnsharded) {
		err = unshardedError{options.Addr}
	}
	return report, err
}

func askShards(ctx context.Context, conn *redis.Conn) (sharding.Report, error) {
	report, err := reshard.ReadReport(conn.Do(ctx, "SHARD", "LIST"))
	kind := rediserr.KindOf(err)
	if kind == rediserr.Other || kind == rediserr.NeedsUpgrade {
		members, membersErr := askReport(ctx, conn)
		if membersErr == nil && members.Shard == "" {
			return report, errUnsharded
		}
	}
	if err == nil && len(report.Shards) == 0 {
		return report, errUnsharded
	}
	return report, explainUnknown(err)
}

// persist repeats an attempt for as long as --patience allows. It says why, if it has to wait.
func (t *shardTool) persist(ctx context.Context, attempt func() error) error {
	announced := false
	return reshard.Persist(ctx, t.Patience, func() error {
		err := attempt()
		if reshard.IsSetback(err) && !announced {
			announced = true
			t.display.Say("Waiting: " + err.Error())
		}
		return err
	})
}

// report asks the shards, for as long as --patience allows.
func (t *shardTool) report(ctx context.Context) (report sharding.Report, err error) {
	err = t.persist(ctx, func() error {
		report, err = t.cluster.List(ctx)
		return err
	})
	return report, err
}

// run sees moves through.
func (t *shardTool) run(ctx context.Context, moves []reshard.Move, functions functionFlags) error {
	if !functions.SkipFunctions {
		t.Prepare = func(ctx context.Context, from, to sharding.ShardReport) error { return t.copyLibraries(ctx, from, to) }
	}
	err := t.Run(ctx, moves)
	switch {
	case errors.Is(err, reshard.ErrCancelled):
		return fmt.Errorf("%w\nThat move will not resume. If the slots should still move, deal with the cause first, and then begin anew with the same command. "+
			"For any other moves, see tenure shard list", err)
	case err != nil:
		return fmt.Errorf("%w\nAny move that is under way goes on by itself: see tenure shard list. To finish the job, run this command again", orInterrupted(ctx, err))
	}
	return nil
}

func (t *shardTool) copyLibraries(ctx context.Context, from, to sharding.ShardReport, entrances ...*redis.Options) error {
	copied, err := t.cluster.CopyLibraries(ctx, from, to, entrances...)
	if len(copied) > 0 {
		t.display.Say(fmt.Sprintf("Copied libraries of functions from %s to %s: %s.", from.Name, to.Name, strings.Join(copied, ", ")))
	}
	return err
}
