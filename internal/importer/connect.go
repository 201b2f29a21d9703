package importer

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// connect returns a client of one database that repeats nothing: a page of a list that was
// sent twice would be in the list twice. It speaks RESP2, which a decoder expects.
//
// The client closes when ctx ends, as go-redis would go on waiting for an answer.
func connect(ctx context.Context, o redis.Options, db int) *redis.Client {
	o.DB, o.MaxRetries, o.PoolSize, o.Protocol = db, -1, 1+workers, 2
	client := redis.NewClient(&o)
	context.AfterFunc(ctx, func() { client.Close() })
	return client
}
