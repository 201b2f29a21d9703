package main

import (
	"context"
	"strconv"

	"github.com/redis/rueidis"

	c "github.com/tenuredb/tenure/cluster-test/clients/go/internal/contract"
)

func (r client) lease(ctx context.Context, verb, key string, args ...string) (int64, error) {
	return r.Do(ctx, r.B().Arbitrary("LEASE", verb).Keys(key).Args(args...).Blocking()).AsInt64()
}

func leaseTimeout(ctx context.Context, r client) {
	c.Must(r.lease(ctx, "ACQUIRE", "held", "a", "600000"))
	_, err := r.lease(ctx, "ACQUIRE", "held", "b", "600000", "BLOCK", "20")
	c.Equal(rueidis.IsRedisNil(err), true)
}

// increment increments a key in a transaction that begins with the governing command, and returns EXEC's reply.
func (r client) increment(ctx context.Context, key string, governor ...string) (any, error) {
	return r.DoMulti(ctx, r.B().Multi().Build(), r.B().Arbitrary(governor...).Build(), r.B().Incr().Key(key).Build(), r.B().Exec().Build())[3].ToAny()
}

func onceTransaction(ctx context.Context, r client) {
	for range 2 {
		c.Equal[any](c.Must(r.increment(ctx, "paid", "ONCE", "request", "600000")), []any{"OK", int64(1)})
	}
}

func fencedTransaction(ctx context.Context, r client) {
	token := strconv.FormatInt(c.Must(r.lease(ctx, "ACQUIRE", "lock", "a", "600000")), 10)
	c.Equal[any](c.Must(r.increment(ctx, "fenced", "FENCED", "lock", token)), []any{"OK", int64(1)})
	c.Equal(c.Must(r.lease(ctx, "RELEASE", "lock", "a")), 1)
	_, err := r.increment(ctx, "fenced", "FENCED", "lock", token)
	c.Refused(err, "STALE")
	c.Equal(c.Must(r.Do(ctx, r.B().Get().Key("fenced").Build()).ToString()), "1")
}
