package main

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	c "github.com/tenuredb/tenure/cluster-test/clients/go/internal/contract"
)

var cluster = c.Cluster[*redis.ClusterClient]{
	Connect: func(addr string) (*redis.ClusterClient, error) {
		return redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{addr}}), nil
	},
	Checks: []c.Check[*redis.ClusterClient]{
		{Name: "a pipeline and a scan over all shards", Run: allShards},
		{Name: "a script and a transaction under a hash tag", Run: hashTag},
		{Name: "messages from every shard", Run: messages},
	},
	Leases: []c.Check[*redis.ClusterClient]{{Name: "LEASE and ONCE find their shards", Run: clusterLeases}},
	Set: func(ctx context.Context, r *redis.ClusterClient, key, value string, ttl time.Duration) error {
		return r.Set(ctx, key, value, ttl).Err()
	},
}

func allShards(ctx context.Context, r *redis.ClusterClient) {
	pipe := r.Pipeline()
	for i := range 100 {
		pipe.Set(ctx, strconv.Itoa(i), i, time.Hour)
	}
	c.Must(pipe.Exec(ctx))
	c.Equal(c.Must(r.DBSize(ctx).Result()), 100)
	var scanned atomic.Int64
	c.OK(r.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
		keys := master.Scan(ctx, 0, "", 0).Iterator()
		for range keys.Vals(ctx) {
			scanned.Add(1)
		}
		return keys.Err()
	}))
	c.Equal(scanned.Load(), 100)
}

func hashTag(ctx context.Context, r *redis.ClusterClient) {
	for _, tag := range c.OneForEachShard {
		rate, cart := "{"+tag+"}rate", "{"+tag+"}cart"
		c.Equal(c.Must(hit.Run(ctx, r, []string{rate}, 2, 60).Int()), 1)
		c.OK(r.Watch(ctx, func(tx *redis.Tx) error {
			_, err := tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
				pipe.Incr(ctx, rate)
				pipe.Set(ctx, cart, "new", 0)
				return nil
			})
			return err
		}, cart))
		c.Equal(c.Must(r.MGet(ctx, rate, cart).Result()), []any{"2", "new"})
	}
}

func messages(ctx context.Context, r *redis.ClusterClient) {
	for _, channel := range c.OneForEachShard {
		plain, sharded := r.Subscribe(ctx, channel), r.SSubscribe(ctx, channel)
		c.Must(plain.Receive(ctx)) // the confirmations
		c.Must(sharded.Receive(ctx))
		c.OK(r.Publish(ctx, channel, "plain").Err())
		c.Equal(c.Must(r.SPublish(ctx, channel, "sharded").Result()), 1)
		c.Equal(c.Must(plain.ReceiveMessage(ctx)).Payload, "plain")
		c.Equal(c.Must(sharded.ReceiveMessage(ctx)).Payload, "sharded")
	}
}

func clusterLeases(ctx context.Context, r *redis.ClusterClient) {
	for _, tag := range c.OneForEachShard {
		c.Must(r.Do(ctx, "LEASE", "ACQUIRE", "{"+tag+"}lease", "me", 600000).Int64())
		for range 2 {
			c.Equal(c.Must(r.Do(ctx, "ONCE", "{"+tag+"}request", 600000, "INCR", "{"+tag+"}paid").Int64()), 1)
		}
	}
}
