// Command rueidis exercises github.com/redis/rueidis, with default options. With those it
// turns on client-side caching, and asks whether the server is in Cluster mode.
package main

import (
	"context"
	"errors"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	c "github.com/tenuredb/tenure/cluster-test/clients/go/internal/contract"
)

type client struct {
	rueidis.Client
	option rueidis.ClientOption
}

func connect(option rueidis.ClientOption) (client, error) {
	r, err := rueidis.NewClient(option)
	return client{r, option}, err
}

func main() {
	c.Program[client]{
		Connect: func(addr string) (client, error) {
			return connect(rueidis.ClientOption{InitAddress: []string{addr}})
		},
		Checks: []c.Check[client]{
			{Name: "sliding session", Run: session},
			{Name: "rate limit script", Run: rateLimit},
			{Name: "one-time code", Run: oneTimeCode},
			{Name: "field deadlines", Run: fieldDeadlines},
			{Name: "WATCH and MULTI", Run: watch},
			{Name: "expiry event", Run: expiryEvent},
			{Name: "cache invalidated by a write", Run: cacheAndWrite},
			{Name: "cache invalidated by expiry", Run: cacheAndExpiry},
			{Name: "rueidislock", Run: lock},
		},
		Leases: []c.Check[client]{
			{Name: "a wait for a lease times out", Run: leaseTimeout},
			{Name: "ONCE governs a transaction", Run: onceTransaction},
			{Name: "FENCED governs a transaction", Run: fencedTransaction},
		},
		Discover: func(master string, sentinels []string, name string) (client, error) {
			return connect(rueidis.ClientOption{InitAddress: sentinels, Sentinel: rueidis.SentinelOption{MasterSet: master}, ClientName: name})
		},
		Set:     set,
		Cluster: cluster.Run,
	}.Main()
}

func set(ctx context.Context, r client, key, value string, ttl time.Duration) error {
	return r.Do(ctx, r.B().Set().Key(key).Value(value).Ex(ttl).Build()).Error()
}

func (r client) set(ctx context.Context, key, value string, ttl time.Duration) {
	c.OK(r.Do(ctx, r.B().Set().Key(key).Value(value).Px(ttl).Build()).Error())
}

func (r client) ttl(ctx context.Context, key string) int64 {
	return c.Must(r.Do(ctx, r.B().Ttl().Key(key).Build()).AsInt64())
}

func session(ctx context.Context, r client) {
	r.set(ctx, "session", "ada", time.Minute)
	c.Equal(c.Must(r.Do(ctx, r.B().Getex().Key("session").ExSeconds(1800).Build()).ToString()), "ada")
	c.Near(r.ttl(ctx, "session"), 1800)

	replies := r.DoMulti(ctx,
		r.B().Expire().Key("session").Seconds(60).Gt().Build(),
		r.B().Expire().Key("session").Seconds(3600).Gt().Build(),
		r.B().Set().Key("session").Value("grace").Keepttl().Build())
	c.Equal(c.Must(replies[0].AsBool()), false)
	c.Equal(c.Must(replies[1].AsBool()), true)
	c.OK(replies[2].Error())
	c.Near(r.ttl(ctx, "session"), 3600)
}

var hit = rueidis.NewLuaScript(`
	local count = redis.call('INCR', KEYS[1])
	redis.call('EXPIRE', KEYS[1], ARGV[2], 'NX')
	return count <= tonumber(ARGV[1]) and 1 or 0`)

func rateLimit(ctx context.Context, r client) {
	for _, allowed := range []bool{true, true, false} {
		c.Equal(c.Must(hit.Exec(ctx, r, []string{"rate"}, []string{"2", "60"}).AsBool()), allowed)
	}
	c.Near(r.ttl(ctx, "rate"), 60)
}

func oneTimeCode(ctx context.Context, r client) {
	redeem := func() *rueidis.RedisMessage {
		return &c.Must(r.Do(ctx, r.B().Hgetdel().Key("user").Fields().Numfields(1).Field("code").Build()).ToArray())[0]
	}
	c.OK(r.Do(ctx, r.B().Hsetex().Key("user").Ex(300).Fields().Numfields(1).FieldValue().FieldValue("code", "493817").Build()).Error())
	c.Equal(c.Must(redeem().ToString()), "493817")
	c.Equal(redeem().IsNil(), true)
}

func fieldDeadlines(ctx context.Context, r client) {
	c.OK(r.Do(ctx, r.B().Hset().Key("profile").FieldValue().FieldValue("name", "ada").FieldValue("token", "t").Build()).Error())
	expire := r.B().Hpexpire().Key("profile").Milliseconds(20).Fields().Numfields(2).Field("token", "missing").Build()
	c.Equal(c.Must(r.Do(ctx, expire).AsIntSlice()), []int64{1, -2})
	var fields map[string]string
	c.Eventually(ctx, "the field to expire", func() bool {
		fields = c.Must(r.Do(ctx, r.B().Hgetall().Key("profile").Build()).AsStrMap())
		return len(fields) < 2
	})
	c.Equal(fields, map[string]string{"name": "ada"})
}

func watch(ctx context.Context, r client) {
	tx, release := r.Dedicate()
	defer release()
	update := func(meanwhile func()) error {
		c.OK(tx.Do(ctx, tx.B().Watch().Key("cart").Build()).Error())
		left := c.Must(tx.Do(ctx, tx.B().Ttl().Key("cart").Build()).AsInt64())
		meanwhile()
		set := tx.B().Set().Key("cart").Value("new").ExSeconds(left).Build()
		return tx.DoMulti(ctx, tx.B().Multi().Build(), set, tx.B().Exec().Build())[2].Error()
	}
	r.set(ctx, "cart", "old", time.Minute)
	c.Equal(rueidis.IsRedisNil(update(func() { r.set(ctx, "cart", "other", 10*time.Minute) })), true)
	c.OK(update(func() {}))
	c.Equal(c.Must(r.Do(ctx, r.B().Get().Key("cart").Build()).ToString()), "new")
	c.Near(r.ttl(ctx, "cart"), 600)
}

func expiryEvent(ctx context.Context, r client) {
	c.OK(r.Do(ctx, r.B().ConfigSet().ParameterValue().ParameterValue("notify-keyspace-events", "Ex").Build()).Error())
	subscriber, release := r.Dedicate()
	defer release()
	heard := make(chan string, 1)
	subscriber.SetPubSubHooks(rueidis.PubSubHooks{OnMessage: func(m rueidis.PubSubMessage) { heard <- m.Message }})
	c.OK(subscriber.Do(ctx, subscriber.B().Subscribe().Channel("__keyevent@0__:expired").Build()).Error())
	r.set(ctx, "brief", "v", 20*time.Millisecond)
	c.Eventually(ctx, "the event", func() bool { return len(heard) > 0 })
	c.Equal(<-heard, "brief")
}

// cacheTTL is so long that only an invalidation can end an entry during a run.
const cacheTTL = time.Hour

func cacheAndWrite(ctx context.Context, r client) {
	get := func() rueidis.RedisResult { return r.DoCache(ctx, r.B().Get().Key("cached").Cache(), cacheTTL) }
	writer := c.Must(connect(r.option))
	defer writer.Close()
	writer.set(ctx, "cached", "old", cacheTTL)
	c.Equal(get().IsCacheHit(), false)
	c.Eventually(ctx, "a cache hit", func() bool { return get().IsCacheHit() })
	c.Equal(c.Must(get().ToString()), "old")
	writer.set(ctx, "cached", "new", cacheTTL)
	c.Eventually(ctx, "the new value", func() bool { return c.Must(get().ToString()) == "new" })
}

// cacheAndExpiry uses a field's deadline. Rueidis reads a key's own with PTTL, and would drop
// the entry on time even if the server said nothing.
func cacheAndExpiry(ctx context.Context, r client) {
	c.OK(r.Do(ctx, r.B().Hset().Key("offer").FieldValue().FieldValue("name", "tea").Build()).Error())
	get := func() rueidis.RedisResult {
		return r.DoCache(ctx, r.B().Hget().Key("offer").Field("price").Cache(), cacheTTL)
	}
	c.Eventually(ctx, "a cache hit within the field's lifetime", func() bool {
		c.OK(r.Do(ctx, r.B().Hsetex().Key("offer").Px(300).Fields().Numfields(1).FieldValue().FieldValue("price", "3").Build()).Error())
		return get().Error() == nil && get().IsCacheHit()
	})
	c.Eventually(ctx, "the field to leave the cache", func() bool { return rueidis.IsRedisNil(get().Error()) })
}

// lock has a waiter, which rueidislock wakes by an invalidation.
func lock(ctx context.Context, r client) {
	// By default an attempt gets 20 ms, which a synced write on a busy machine can exceed.
	// WithContext then waits for a change to keys that nobody holds.
	option := rueidislock.LockerOption{ClientOption: r.option, TryNextAfter: 5 * time.Second}
	first := c.Must(rueidislock.NewLocker(option))
	defer first.Close()
	second := c.Must(rueidislock.NewLocker(option))
	defer second.Close()

	_, unlock, err := first.WithContext(ctx, "job")
	c.OK(err)
	_, _, err = second.TryWithContext(ctx, "job")
	c.Equal(errors.Is(err, rueidislock.ErrNotLocked), true)
	time.AfterFunc(50*time.Millisecond, unlock)
	held, release, err := second.WithContext(ctx, "job")
	c.OK(err)
	c.OK(held.Err())
	release()
}
