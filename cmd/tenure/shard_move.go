package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/reshard"
	"github.com/tenuredb/tenure/protocol/sharding"
)

const aboutMoves = "Clients are served meanwhile. A move that has begun goes on even if this command is killed. Run it again to finish the job."

type shardMoveCmd struct {
	Slots     string        `arg:"" help:"Slots and ranges, such as 0-99,200. They may be those of several shards."`
	To        word          `required:"" env:"-" placeholder:"NAME" help:"The shard that is to own them."`
	Functions functionFlags `embed:""`
	Shards    shardFlags    `embed:""`
}

func (*shardMoveCmd) Help() string { return aboutMoves }

func (c *shardMoveCmd) Run(ctx context.Context) error {
	wanted, err := slots.Parse(c.Slots)
	if err != nil && strings.Trim(c.Slots, "0123456789-, ") != "" {
		return fmt.Errorf("%w. To find the slot of a key or a hash tag, send CLUSTER KEYSLOT with it to any node", err)
	}
	if err != nil {
		return err
	}
	return c.Shards.withShards(ctx, func(tool *shardTool) error {
		moves, err := tool.Plan(ctx, func(r sharding.Report) ([]reshard.Move, error) { return reshard.PlanMove(r, wanted, string(c.To)) })
		if err != nil {
			return unchanged(err)
		}
		if err := tool.run(ctx, moves, c.Functions); err != nil {
			return err
		}
		tool.display.Say(fmt.Sprintf("%s owns %s.", c.To, reshard.Abridge(wanted)))
		return nil
	})
}

type shardRebalanceCmd struct {
	DryRun    bool          `help:"Only print the moves."`
	Functions functionFlags `embed:""`
	Shards    shardFlags    `embed:""`
}

func (*shardRebalanceCmd) Help() string {
	return "It evens out the numbers of slots, whatever they hold, and moves as few as it can. " + aboutMoves
}

func (c *shardRebalanceCmd) Run(ctx context.Context) error {
	return c.Shards.withShards(ctx, func(tool *shardTool) error {
		moves, err := tool.Plan(ctx, reshard.PlanRebalance)
		if err != nil {
			return unchanged(err)
		}
		if c.DryRun && len(moves) > 0 {
			printPlan(moves)
			return nil
		}
		if err := tool.run(ctx, moves, c.Functions); err != nil {
			return err
		}
		tool.display.Say("The slots are spread evenly.")
		return nil
	})
}

func printPlan(moves []reshard.Move) {
	for _, m := range moves {
		if m.UnderWay {
			fmt.Printf("Would wait for the move of %s.\n", m)
		} else {
			fmt.Printf("Would move %s.\n", m)
		}
	}
}

type shardCancelCmd struct {
	Name   word       `arg:"" help:"The shard that the slots are moving from."`
	Shards shardFlags `embed:""`
}

func (*shardCancelCmd) Help() string {
	return "The target drops what it has copied. Once the source has released the slots, it is too late: let the move finish, and move them back."
}

func (c *shardCancelCmd) Run(ctx context.Context) error {
	name := string(c.Name)
	return c.Shards.withShards(ctx, func(tool *shardTool) error {
		var move *sharding.MoveReport
		err := tool.persist(ctx, func() (err error) {
			move, err = tool.cluster.MoveFrom(ctx, name)
			return err
		})
		if err != nil {
			return unchanged(err)
		}
		if move == nil {
			tool.display.Say(fmt.Sprintf("No slots are moving from %s.", name))
			return nil
		}
		if err := tool.persist(ctx, func() error { return tool.cluster.Cancel(ctx, name, move.Slots) }); err != nil {
			return err
		}
		tool.display.Say(fmt.Sprintf("The move to %s is cancelled. %s keeps %s.", move.To, name, reshard.Abridge(move.Slots)))
		return nil
	})
}
