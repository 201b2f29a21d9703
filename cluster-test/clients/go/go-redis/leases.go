package main

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	c "github.com/tenuredb/tenure/cluster-test/clients/go/internal/contract"
)

func leaseTimeout(ctx context.Context, r *redis.Client) {
	c.OK(r.Do(ctx, "LEASE", "ACQUIRE", "held", "a", 600000).Err())
	err := r.Do(ctx, "LEASE", "ACQUIRE", "held", "b", 600000, "BLOCK", 20).Err()
	c.Equal(errors.Is(err, redis.Nil), true)
}

// increment increments a key in a transaction that begins with the governing command.
func increment(ctx context.Context, r *redis.Client, key string, governor ...any) (int64, error) {
	tx := r.TxPipeline()
	tx.Do(ctx, governor...)
	count := tx.Incr(ctx, key)
	_, err := tx.Exec(ctx)
	return count.Val(), err
}

func onceTransaction(ctx context.Context, r *redis.Client) {
	for range 2 {
		c.Equal(c.Must(increment(ctx, r, "paid", "ONCE", "request", 600000)), 1)
	}
}

func fencedTransaction(ctx context.Context, r *redis.Client) {
	token := c.Must(r.Do(ctx, "LEASE", "ACQUIRE", "lock", "a", 600000).Int64())
	c.Equal(c.Must(increment(ctx, r, "fenced", "FENCED", "lock", token)), 1)
	c.Equal(c.Must(r.Do(ctx, "LEASE", "RELEASE", "lock", "a").Int64()), 1)
	_, err := increment(ctx, r, "fenced", "FENCED", "lock", token)
	c.Refused(err, "STALE")
	c.Equal(c.Must(r.Get(ctx, "fenced").Result()), "1")
}
