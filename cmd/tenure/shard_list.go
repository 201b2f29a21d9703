package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tenuredb/tenure/internal/reshard"
	"github.com/tenuredb/tenure/protocol/sharding"
)

type shardListCmd struct {
	JSON   bool        `name:"json" help:"Print JSON instead of a table."`
	Remote remoteFlags `embed:""`
}

func (*shardListCmd) Help() string {
	return "It prints what it can find out, and then fails if a shard does not answer, or disagrees with the others about who owns a slot."
}

func (c *shardListCmd) Run(ctx context.Context) error {
	options, err := c.Remote.options(ctx)
	if err != nil {
		return err
	}
	report, err := fetchShards(ctx, options)
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(report)
	} else {
		err = printShards(report.Shards)
	}
	return cmp.Or(errors.Join(checkListed(report), silentShards(report.Shards), disputingShards(report.Shards)), err)
}

// checkListed fails if the node that reports is of a shard that has been removed.
func checkListed(report sharding.Report) error {
	if _, err := reshard.Find(report, report.SeenBy); err != nil {
		return fmt.Errorf("this node is of %s, which is no longer a shard. Stop it, and erase its directory", report.SeenBy)
	}
	return nil
}

// silentShards returns an error that names the shards that do not answer, or nil.
func silentShards(shards []sharding.ShardReport) (err error) {
	for _, s := range shards {
		if s.Unreachable != "" {
			err = errors.Join(err, fmt.Errorf("shard %s does not answer: %s", s.Name, s.Unreachable))
		}
	}
	return err
}

// disputingShards returns an error that names the shards that have disputed slots, or nil.
func disputingShards(shards []sharding.ShardReport) (err error) {
	for _, s := range shards {
		if !s.Disputed.IsEmpty() {
			err = errors.Join(err, fmt.Errorf("shard %s disagrees with the others about the slots %s", s.Name, reshard.Abridge(s.Disputed)))
		}
	}
	return err
}

func printShards(shards []sharding.ShardReport) error {
	rows := []string{"SHARD\tLEADER\tADDRESS\tHEALTHY\tKEYS\tDATA\tSLOTS\tRANGES"}
	for _, s := range shards {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%d\t%s", s.Name, shardCells(s), s.Slots.Len(), cmp.Or(reshard.Abridge(s.Slots), "-")))
	}
	if err := printTable(rows); err != nil {
		return err
	}
	for _, s := range shards {
		for _, note := range shardNotes(s) {
			fmt.Printf("\n%s\n", note)
		}
	}
	return nil
}

// shardCells returns those from LEADER to DATA.
func shardCells(s sharding.ShardReport) string {
	leader := sharding.NodeReport{Name: "none", Addr: "-"}
	if at := slices.IndexFunc(s.Members, func(m sharding.NodeReport) bool { return m.Leads }); at >= 0 {
		leader = s.Members[at]
	}
	if s.Unreachable != "" {
		return fmt.Sprintf("unreachable\t%s\t-\t-\t-", leader.Addr)
	}
	healthy := 0
	for _, m := range s.Members {
		if m.Healthy {
			healthy++
		}
	}
	return fmt.Sprintf("%s\t%s\t%d/%d\t%d\t%s", leader.Name, leader.Addr, healthy, len(s.Members), s.Keys, humanize.IBytes(uint64(s.Bytes)))
}

func shardNotes(s sharding.ShardReport) (notes []string) {
	if s.Unreachable != "" && s.Slots.IsEmpty() {
		notes = append(notes, fmt.Sprintf("%s has no slots, but changes to users and policies wait for it. If it is gone for good, run: tenure shard remove %[1]s --force", s.Name))
	}
	if m := s.Move; m != nil {
		notes = append(notes, fmt.Sprintf("Moving %s: %s, %d keys, %s of %s copied.", reshard.Move{From: s.Name, To: m.To, Slots: m.Slots},
			m.Stage, m.Keys, humanize.IBytes(uint64(m.Copied)), humanize.IBytes(uint64(m.Bytes))))
		if m.Problem != "" {
			notes = append(notes, fmt.Sprintf("%s keeps trying, unless you run tenure shard cancel %[1]s. Its latest attempt failed: %s", s.Name, m.Problem))
		}
	}
	if s.Cancelled != "" {
		notes = append(notes, fmt.Sprintf("The latest move from %s was cancelled: %s", s.Name, s.Cancelled))
	}
	if !s.Disputed.IsEmpty() {
		notes = append(notes, fmt.Sprintf("%s has lost the record of a move, and disagrees with the others about the slots %s: restore a backup onto new shards.", s.Name, s.Disputed))
	}
	if s.Behind {
		notes = append(notes, s.Name+" has yet to get the latest users, policies, settings or list of shards.")
	}
	if s.HeldExpiries > 0 {
		notes = append(notes, fmt.Sprintf("%s holds expiries that wait for their feeds: %d.", s.Name, s.HeldExpiries))
	}
	return notes
}
