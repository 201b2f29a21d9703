package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

type healthCmd struct {
	Remote remoteFlags `embed:""`
}

// A readiness is a node's answer to tenure health.
type readiness struct {
	Node    string `json:"node"`
	Leader  string `json:"leader"`
	Ready   bool   `json:"ready"`
	Waiting string `json:"waiting"`
}

func (c *healthCmd) Run(ctx context.Context) error {
	answer, err := c.ask(ctx)
	if c.Remote.mayLackOwnCredentials(err) {
		direct, directErr := c.Remote.askHealthSocket(ctx)
		if directErr == nil {
			answer, err = direct, nil
		}
	}
	switch {
	case err != nil:
		return err
	case !answer.Ready:
		return fmt.Errorf("%s is not ready: %s", answer.Node, answer.Waiting)
	}
	fmt.Printf("%s is ready, and %s leads\n", answer.Node, answer.Leader)
	return nil
}

func (c *healthCmd) ask(ctx context.Context) (answer readiness, err error) {
	err = c.Remote.withConn(ctx, func(conn *redis.Conn) error {
		sections, err := conn.InfoMap(ctx, "raft").Result()
		if err != nil {
			return err
		}
		info := sections["Raft"]
		if info["raft_ready"] == "" {
			return errNotTenure
		}
		answer = readiness{Node: info["raft_node_id"], Leader: info["raft_leader_id"], Ready: info["raft_ready"] == "1", Waiting: info["raft_waiting"]}
		return nil
	})
	return answer, err
}
