package main

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	c "github.com/tenuredb/tenure/cluster-test/clients/go/internal/contract"
)

// rueidis finds out by itself that the server is a cluster.
var cluster = c.Cluster[client]{
	Connect: func(addr string) (client, error) { return connect(rueidis.ClientOption{InitAddress: []string{addr}}) },
	Checks: []c.Check[client]{
		{Name: "a pipeline over all shards", Run: allShards},
		{Name: "a script and a transaction under a hash tag", Run: hashTag},
		{Name: "messages from every shard", Run: messages},
		{Name: "cache invalidated by a write", Run: cacheAndWrite},
	},
	Leases: []c.Check[client]{{Name: "LEASE and ONCE find their shards", Run: clusterLeases}},
	Set:    set,
}

func allShards(ctx context.Context, r client) {
	c.Equal(r.Mode(), rueidis.ClientModeCluster)
	var keys []string
	var writes rueidis.Commands
	for i := range 100 {
		keys = append(keys, strconv.Itoa(i))
		writes = append(writes, r.B().Set().Key(keys[i]).Value(keys[i]).Build())
	}
	for _, result := range r.DoMulti(ctx, writes...) {
		c.OK(result.Error())
	}
	values := c.Must(rueidis.MGetCache(r, ctx, time.Minute, keys))
	for _, key := range keys {
		value := values[key]
		c.Equal(c.Must(value.ToString()), key)
	}
}

func hashTag(ctx context.Context, r client) {
	increment := rueidis.NewLuaScript("return redis.call('INCR', KEYS[1])")
	for _, tag := range c.OneForEachShard {
		rate, cart := "{"+tag+"}rate", "{"+tag+"}cart"
		c.Equal(c.Must(increment.Exec(ctx, r, []string{rate}, nil).AsInt64()), 1)
		results := r.DoMulti(ctx, r.B().Multi().Build(), r.B().Incr().Key(rate).Build(), r.B().Incr().Key(cart).Build(), r.B().Exec().Build())
		c.Equal(c.Must(results[3].AsIntSlice()), []int64{2, 1})
	}
}

// messages publishes until it is heard, as Receive does not say when it has subscribed.
func messages(ctx context.Context, r client) {
	hear := func(subscribe rueidis.Completed, publish rueidis.Completed) {
		listening, heard := context.WithCancel(ctx)
		defer heard()
		go func() { _ = r.Receive(listening, subscribe, func(rueidis.PubSubMessage) { heard() }) }()
		c.Eventually(ctx, "a message", func() bool {
			c.OK(r.Do(ctx, publish).Error())
			return listening.Err() != nil
		})
	}
	for _, channel := range c.OneForEachShard {
		hear(r.B().Subscribe().Channel(channel).Build(), r.B().Publish().Channel(channel).Message("m").Build().Pin())
		hear(r.B().Ssubscribe().Channel("{"+channel+"}").Build(), r.B().Spublish().Channel("{"+channel+"}").Message("m").Build().Pin())
	}
}

func clusterLeases(ctx context.Context, r client) {
	for _, tag := range c.OneForEachShard {
		c.Must(r.Do(ctx, r.B().Arbitrary("LEASE", "ACQUIRE").Keys("{"+tag+"}lease").Args("me", "600000").Build()).AsInt64())
		for range 2 {
			once := r.B().Arbitrary("ONCE").Keys("{"+tag+"}request").Args("600000", "INCR").Keys("{" + tag + "}paid")
			c.Equal(c.Must(r.Do(ctx, once.Build()).AsInt64()), 1)
		}
	}
}
