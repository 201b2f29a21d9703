package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/redis/go-redis/v9"
	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/internal/lifetimes"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/topology"
)

type ttlsCmd struct {
	Match  string      `default:"*" placeholder:"PATTERN" help:"Count only the keys that match this glob."`
	DB     *int        `name:"db" help:"The database. Default: that of the URL, or 0."`
	Remote remoteFlags `embed:""`
}

func (*ttlsCmd) Help() string {
	return "It scans one database, or every shard, while that stays in use, and counts each key by its own deadline, as TTL does."
}

func (c *ttlsCmd) Run(ctx context.Context) error {
	o, err := c.Remote.options(ctx)
	if err != nil {
		return err
	}
	return withConn(ctx, o, func(conn *redis.Conn) error {
		if c.DB != nil {
			if err := conn.Select(ctx, *c.DB).Err(); err != nil {
				return fmt.Errorf("--db: %w", err)
			}
		}
		var histogram lifetimes.Histogram
		cluster, err := topology.Find(ctx, conn, *o)
		switch {
		case err != nil:
		case cluster.IsSharded():
			err = c.scanShards(ctx, cluster, &histogram)
		default:
			err = cmp.Or(c.scan(ctx, conn, &histogram), checkNoShard(ctx, conn))
		}
		if err != nil {
			return err
		}
		return histogram.Draw(os.Stdout)
	})
}

// checkNoShard follows a scan. A node that was behind may have learnt only then that it is of a shard.
func checkNoShard(ctx context.Context, conn *redis.Conn) error {
	isShard, err := topology.IsShard(ctx, conn)
	if isShard {
		return errors.New("the node has only now found that its cluster is sharded: run this command again")
	}
	return err
}

// scanShards scans one shard after another. It fails if slots move, as it might count their keys twice, or not at all.
func (c *ttlsCmd) scanShards(ctx context.Context, cluster topology.Cluster, histogram *lifetimes.Histogram) error {
	if err := cluster.CheckStill(); err != nil {
		return err
	}
	for _, shard := range cluster.Shards {
		err := withConn(ctx, &shard.Options, func(conn *redis.Conn) error { return c.scan(ctx, conn, histogram) })
		if err != nil {
			return shard.Blame(topology.ExplainMoved(err))
		}
	}
	return cluster.Confirm(ctx)
}

func (c *ttlsCmd) scan(ctx context.Context, conn *redis.Conn, histogram *lifetimes.Histogram) error {
	const pageKeys = 1000
	progress := newProgress("Counting", -1, progressbar.OptionSetItsString("keys"))
	defer progress.Close()
	for cursor := uint64(0); ; {
		keys, next, err := conn.Scan(ctx, cursor, c.Match, pageKeys).Result()
		if err != nil {
			return err
		}
		pipe := conn.Pipeline()
		ttls := make([]*redis.Cmd, len(keys))
		for i, key := range keys {
			ttls[i] = pipe.Do(ctx, "PTTL", key) // not pipe.PTTL, whose Duration overflows at 292 years
		}
		_, err = pipe.Exec(ctx)
		if err != nil && !rediserr.KindOf(err).Denied() { // a denial is reported below, with its key
			return err
		}
		for i, key := range keys {
			ttl, err := ttls[i].Int64()
			if err != nil {
				return fmt.Errorf("key %.200q: %w. The user needs +pttl, and to read every key that --match lets through", key, err)
			}
			histogram.Add(key, ttl)
		}
		if next == 0 {
			return nil
		}
		cursor = next
		if err := progress.Add(len(keys)); err != nil {
			return err
		}
	}
}
