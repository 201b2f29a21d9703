package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/internal/reshard"
	"github.com/tenuredb/tenure/protocol"
)

type passwordCmd struct {
	Add   passwordAddCmd   `cmd:"" help:"Let the default user log in with a further password, on every node."`
	Clear passwordClearCmd `cmd:"" help:"Remove every password of the default user but the nodes' own --requirepass."`
}

type passwordAddCmd struct {
	File   string      `arg:"" type:"path" help:"A file that holds it, as for --requirepass-file."`
	Remote remoteFlags `embed:""`
}

func (c *passwordAddCmd) Run(ctx context.Context) error {
	password, err := untilInterrupted(ctx, func() (string, error) { return readLine(c.File) })
	if errors.Is(err, fs.ErrNotExist) { // whose text would show a password that was typed in place of the file
		err = errors.New("there is no such file. Give the path of a file that holds the password, and not the password itself")
	}
	if err != nil {
		return unchanged(err)
	}
	hash := "#" + acl.HashOf(password).String()
	return c.Remote.change(ctx, "Every node now accepts that password too.", "ACL", "SETUSER", "default", hash)
}

type passwordClearCmd struct {
	Remote remoteFlags `embed:""`
}

func (c *passwordClearCmd) Run(ctx context.Context) error {
	return c.Remote.withConn(ctx, func(conn *redis.Conn) error {
		report, err := askReport(ctx, conn)
		if err != nil {
			return err
		}
		err = checkClearable(report)
		if err == nil && report.Shard != "" {
			err = c.checkOtherShards(ctx, conn)
		}
		if err != nil {
			return err
		}
		if err := conn.Do(ctx, "ACL", "SETUSER", "default", "resetpass").Err(); err != nil {
			return explainChange(ctx, err)
		}
		_, err = fmt.Println("Each node now accepts only its own --requirepass.")
		return err
	})
}

// checkClearable makes sure that every member has a --requirepass of its own, and has loaded the latest.
func checkClearable(report protocol.ClusterReport) error {
	for _, m := range report.Members {
		if m.Reachable && m.Settings["requirepass"] == "unset" {
			return fmt.Errorf("nothing was changed, as %s has no --requirepass, and would accept no password at all", m.Name)
		}
	}
	if err := unsettled(report, func(f credentials.Flag) bool { return f == credentials.Password }); err != nil {
		return unchanged(err)
	}
	return nil
}

// checkOtherShards is checkClearable for them, because all shards have the same users.
func (c *passwordClearCmd) checkOtherShards(ctx context.Context, conn *redis.Conn) error {
	options, err := c.Remote.options(ctx)
	if err != nil {
		return err
	}
	shards, err := askShards(ctx, conn)
	if err != nil {
		return unchanged(err)
	}
	cluster := reshard.NewCluster(options, shards)
	for _, s := range shards.Shards {
		if s.Name == shards.SeenBy {
			continue
		}
		client, err := cluster.ConnectTo(ctx, s)
		if err != nil {
			return unchanged(fmt.Errorf("the nodes of shard %s cannot be checked: %w", s.Name, err))
		}
		report, err := askReport(ctx, client)
		client.Close()
		if err == nil {
			err = checkClearable(report)
		}
		if err != nil {
			return fmt.Errorf("in shard %s: %w", s.Name, err)
		}
	}
	return nil
}
