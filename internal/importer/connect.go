package importer

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// connect returns a client for one database. The client never retries, because a page of a list that
// was sent twice would be in the list twice. It speaks RESP2, which is what a decoder expects.
//
// The client is closed when ctx ends. Otherwise go-redis would go on waiting for a reply.
func connect(ctx context.Context, o redis.Options, db int) *redis.Client {
	o.DB = db
	o.MaxRetries = -1
	o.PoolSize = 1 + workers
	o.Protocol = 2
	client := redis.NewClient(&o)
	context.AfterFunc(ctx, func() { client.Close() })
	return client
}
