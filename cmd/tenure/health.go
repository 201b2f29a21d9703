package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

type healthCmd struct {
	Remote remoteFlags `embed:""`
}

func (c *healthCmd) Run(ctx context.Context) error {
	return c.Remote.withConn(ctx, func(conn *redis.Conn) error {
		sections, err := conn.InfoMap(ctx, "raft").Result()
		if err != nil {
			return err
		}
		info := sections["Raft"]
		switch info["raft_ready"] {
		case "1":
			fmt.Printf("%s is ready, and %s leads\n", info["raft_node_id"], info["raft_leader_id"])
			return nil
		case "0":
			return fmt.Errorf("%s is not ready: %s", info["raft_node_id"], info["raft_waiting"])
		}
		return errNotTenure
	})
}
