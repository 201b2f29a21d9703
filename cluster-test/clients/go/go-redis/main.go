// Command go-redis exercises github.com/redis/go-redis, with default options.
package main

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	c "github.com/tenuredb/tenure/cluster-test/clients/go/internal/contract"
)

func main() {
	c.Program[*redis.Client]{
		Connect: func(addr string) (*redis.Client, error) {
			return redis.NewClient(&redis.Options{Addr: addr}), nil
		},
		Checks: []c.Check[*redis.Client]{
			{Name: "sliding session", Run: session},
			{Name: "rate limit script", Run: rateLimit},
			{Name: "one-time code", Run: oneTimeCode},
			{Name: "field deadlines", Run: fieldDeadlines},
			{Name: "lock with a fencing token", Run: lock},
			{Name: "WATCH and MULTI", Run: watch},
			{Name: "expiry event", Run: expiryEvent},
		},
		Leases: []c.Check[*redis.Client]{
			{Name: "a wait for a lease times out", Run: leaseTimeout},
			{Name: "ONCE governs a transaction", Run: onceTransaction},
			{Name: "FENCED governs a transaction", Run: fencedTransaction},
		},
		Discover: func(master string, sentinels []string, name string) (*redis.Client, error) {
			return redis.NewFailoverClient(&redis.FailoverOptions{MasterName: master, SentinelAddrs: sentinels, ClientName: name}), nil
		},
		Set: func(ctx context.Context, r *redis.Client, key, value string, ttl time.Duration) error {
			return r.Set(ctx, key, value, ttl).Err()
		},
		Cluster: cluster.Run,
	}.Main()
}

func ttl(ctx context.Context, r *redis.Client, key string) int64 {
	return int64(c.Must(r.TTL(ctx, key).Result()).Seconds())
}

func session(ctx context.Context, r *redis.Client) {
	c.OK(r.Set(ctx, "session", "ada", time.Minute).Err())
	c.Equal(c.Must(r.GetEx(ctx, "session", 30*time.Minute).Result()), "ada")
	c.Near(ttl(ctx, r, "session"), 1800)

	pipe := r.Pipeline()
	shorter, longer := pipe.ExpireGT(ctx, "session", time.Minute), pipe.ExpireGT(ctx, "session", time.Hour)
	pipe.Set(ctx, "session", "grace", redis.KeepTTL)
	c.Must(pipe.Exec(ctx))
	c.Equal([]bool{shorter.Val(), longer.Val()}, []bool{false, true})
	c.Near(ttl(ctx, r, "session"), 3600)
}

var hit = redis.NewScript(`
	local count = redis.call('INCR', KEYS[1])
	redis.call('EXPIRE', KEYS[1], ARGV[2], 'NX')
	return count <= tonumber(ARGV[1]) and 1 or 0`)

func rateLimit(ctx context.Context, r *redis.Client) {
	for _, allowed := range []bool{true, true, false} {
		c.Equal(c.Must(hit.Run(ctx, r, []string{"rate"}, 2, 60).Bool()), allowed)
	}
	c.Near(ttl(ctx, r, "rate"), 60)
}

func oneTimeCode(ctx context.Context, r *redis.Client) {
	options := &redis.HSetEXOptions{ExpirationType: redis.HSetEXExpirationEX, ExpirationVal: 300}
	c.OK(r.HSetEXWithArgs(ctx, "user", options, "code", "493817").Err())
	c.Equal(c.Must(r.HGetDel(ctx, "user", "code").Result()), []string{"493817"})
	c.Equal(c.Must(r.HGetDel(ctx, "user", "code").Result()), []string{""})
}

func fieldDeadlines(ctx context.Context, r *redis.Client) {
	c.OK(r.HSet(ctx, "profile", "name", "ada", "token", "t").Err())
	c.Equal(c.Must(r.HExpire(ctx, "profile", 5*time.Minute, "token", "missing").Result()), []int64{1, -2})
	left := c.Must(r.HTTL(ctx, "profile", "name", "token").Result())
	c.Equal(left[0], -1)
	c.Near(left[1], 300)
	c.OK(r.HPExpire(ctx, "profile", 20*time.Millisecond, "token").Err())
	c.Eventually(ctx, "the field to expire", func() bool { return !c.Must(r.HExists(ctx, "profile", "token").Result()) })
	c.Equal(c.Must(r.HGetAll(ctx, "profile").Result()), map[string]string{"name": "ada"})
}

var acquire = redis.NewScript(`
	if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return 0 end
	return redis.call('INCR', KEYS[2])`)

func lock(ctx context.Context, r *redis.Client) {
	token := func(owner string, ms int) int64 {
		return c.Must(acquire.Run(ctx, r, []string{"lock", "fence"}, owner, ms).Int64())
	}
	release := func(owner string) int64 {
		return c.Must(r.DelExArgs(ctx, "lock", redis.DelExArgs{Mode: "IFEQ", MatchValue: owner}).Result())
	}
	c.Equal(token("a", 20), 1)
	c.Eventually(ctx, "the lease to end", func() bool { return token("b", 60000) == 2 })
	c.Equal(token("c", 60000), 0)
	c.Equal(release("a"), 0)
	c.Equal(release("b"), 1)
}

func watch(ctx context.Context, r *redis.Client) {
	update := func(meanwhile func()) error {
		return r.Watch(ctx, func(tx *redis.Tx) error {
			left := c.Must(tx.TTL(ctx, "cart").Result())
			meanwhile()
			_, err := tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error { return pipe.Set(ctx, "cart", "new", left).Err() })
			return err
		}, "cart")
	}
	c.OK(r.Set(ctx, "cart", "old", time.Minute).Err())
	err := update(func() { c.OK(r.Expire(ctx, "cart", 10*time.Minute).Err()) })
	c.Equal(errors.Is(err, redis.TxFailedErr), true)
	c.Equal(c.Must(r.Get(ctx, "cart").Result()), "old")
	c.OK(update(func() {}))
	c.Equal(c.Must(r.Get(ctx, "cart").Result()), "new")
	c.Near(ttl(ctx, r, "cart"), 600)
}

func expiryEvent(ctx context.Context, r *redis.Client) {
	c.OK(r.ConfigSet(ctx, "notify-keyspace-events", "Ex").Err())
	events := r.Subscribe(ctx, "__keyevent@0__:expired")
	defer events.Close()
	c.Must(events.Receive(ctx)) // the confirmation
	c.OK(r.Set(ctx, "brief", "v", 20*time.Millisecond).Err())
	c.Equal(c.Must(events.ReceiveMessage(ctx)).Payload, "brief")
	c.Equal(c.Must(r.Exists(ctx, "brief").Result()), 0)
}
