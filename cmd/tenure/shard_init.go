package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

const changesForClients = `With shards, this changes for clients:

  - The keys of one command, transaction or script must be in one slot, or the answer is CROSSSLOT.
    Keys with the same hash tag share a slot, as {user:1}:cart and {user:1}:name do.
  - There is only database 0, so SELECT of any other is refused.
  - Once a second shard has slots, clients must be in cluster mode, so that they follow MOVED.
`

type shardInitCmd struct {
	Name   word        `env:"-" help:"The name of the first shard. Default: s1."`
	Remote remoteFlags `embed:""`
}

func (*shardInitCmd) Help() string {
	return changesForClients + "\nIt cannot be undone, except by a backup and a restore into another cluster. " +
		"It is refused if a database other than 0 has keys or policies."
}

func (c *shardInitCmd) Run(ctx context.Context) error {
	return c.Remote.withConn(ctx, func(conn *redis.Conn) error {
		members, err := askReport(ctx, conn)
		switch {
		case err != nil:
			return err
		case members.Shard != "" && c.Name != "" && members.Shard != string(c.Name):
			return unchanged(fmt.Errorf("this cluster is shard %s already, and a shard cannot be renamed", members.Shard))
		case members.Shard != "":
			_, err = fmt.Printf("This cluster is shard %s already.\n", members.Shard)
			return err
		}
		fmt.Print(changesForClients, "\n")
		if err := conn.Do(ctx, "SHARD", "INIT", string(c.Name)).Err(); err != nil {
			return explainChange(ctx, err)
		}
		report, err := askShards(ctx, conn)
		if err != nil {
			return err
		}
		_, err = fmt.Printf("This cluster is now shard %s, and owns every slot. To add another, run: tenure shard add HOST:PORT\n", report.SeenBy)
		return err
	})
}
