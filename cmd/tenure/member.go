package main

import (
	"cmp"
	"context"
	"fmt"
)

type memberCmd struct {
	List   memberListCmd   `cmd:"" help:"List the members and their addresses."`
	Remove memberRemoveCmd `cmd:"" help:"Take a node out of the cluster."`
}

type memberListCmd struct {
	JSON   bool        `name:"json" help:"Print JSON instead of a table."`
	Remote remoteFlags `embed:""`
}

func (c *memberListCmd) Run(ctx context.Context) error {
	report, err := c.Remote.report(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(report.Members)
	}
	rows := []string{"NAME\tROLE\tREACHABLE\tADDRESS\tPEER ADDRESS"}
	for _, m := range report.Members {
		reachable := "no"
		if m.Reachable {
			reachable = "yes"
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%s", m.Name, m.Role, reachable, cmp.Or(m.Addr, "-"), m.PeerAddr))
	}
	if report.Shard != "" {
		fmt.Printf("These are the members of shard %s. For the other shards, see tenure shard list.\n\n", report.Shard)
	}
	return printTable(rows)
}

type memberRemoveCmd struct {
	Name   nodeName    `arg:"" help:"The node's name. It may be running or not."`
	Remote remoteFlags `embed:""`
}

func (*memberRemoveCmd) Help() string {
	return "A leader hands over first. It is refused if the other voters could not form a majority. " +
		"To add a node, start it with: tenure serve --join"
}

func (c *memberRemoveCmd) Run(ctx context.Context) error {
	return c.Remote.changeOwnShard(ctx, string(c.Name)+" is no longer a member. Stop it, and erase its directory.", "MEMBER", "REMOVE", string(c.Name))
}
