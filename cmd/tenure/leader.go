package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

type leaderCmd struct {
	Transfer leaderTransferCmd `cmd:"" help:"Make the leader hand over. Clients see a pause of milliseconds."`
}

type leaderTransferCmd struct {
	Name   nodeName    `arg:"" optional:"" help:"The voter that is to lead. Default: the other that is furthest along."`
	Remote remoteFlags `embed:""`
}

func (c *leaderTransferCmd) Run(ctx context.Context) error {
	args := []any{"MEMBER", "LEAD"}
	if c.Name != "" {
		args = append(args, string(c.Name))
	}
	return c.Remote.withConn(ctx, func(conn *redis.Conn) error {
		where := inShard(ctx, conn)
		leader, err := conn.Do(ctx, args...).Text()
		if err != nil {
			return fmt.Errorf("%s%w", where, explainChange(ctx, err))
		}
		_, err = fmt.Println(where+leader, "leads.")
		return err
	})
}
