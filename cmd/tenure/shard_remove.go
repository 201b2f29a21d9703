package main

import (
	"context"
	"fmt"

	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/reshard"
	"github.com/tenuredb/tenure/protocol/sharding"
)

type shardRemoveCmd struct {
	Name      word          `arg:"" help:"The shard's name."`
	Force     bool          `env:"-" help:"Remove a shard without slots even if it does not answer. Any expiries that it still holds for feeds are lost."`
	Functions functionFlags `embed:""`
	Shards    shardFlags    `embed:""`
}

func (*shardRemoveCmd) Help() string {
	return "Its slots go to the shards that have the fewest. The first shard cannot be removed. " + aboutMoves
}

func (c *shardRemoveCmd) Run(ctx context.Context) error {
	name := string(c.Name)
	return c.Shards.withShards(ctx, func(tool *shardTool) error {
		moves, err := tool.Plan(ctx, c.plan)
		if err != nil {
			return unchanged(err)
		}
		if err := tool.run(ctx, moves, c.Functions); err != nil {
			return err
		}
		removal := reshard.Removal{Cluster: tool.cluster, Name: name, Force: c.Force}
		err = tool.persist(ctx, func() error { return removal.Attempt(ctx) })
		switch {
		case rediserr.IsBusy(err):
			return fmt.Errorf("%w\nShard %s is still on the list. See what it waits for in tenure shard list, and run this command again once that is done", err, name)
		case err != nil:
			return fmt.Errorf("%w\nShard %s has no slots, but is still on the list. Run this command again, with --force if its nodes are gone for good", orInterrupted(ctx, err), name)
		}
		tool.display.Say(name + " is no longer a shard. Stop its nodes, and erase their directories.")
		return nil
	})
}

func (c *shardRemoveCmd) plan(report sharding.Report) ([]reshard.Move, error) {
	leaving, err := reshard.Find(report, string(c.Name))
	if err != nil {
		return nil, err
	}
	if c.Force && leaving.Unreachable != "" && !leaving.Slots.IsEmpty() {
		return nil, fmt.Errorf("shard %s does not answer, and --force does not give up its %d slots. "+
			"Start its nodes, or see tenure recover if most of them are lost", leaving.Name, leaving.Slots.Len())
	}
	return reshard.PlanDrain(report, leaving.Name)
}
