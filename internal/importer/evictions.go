package importer

import (
	"context"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// evictedKeys returns how many keys the target has evicted so far.
func (p *Plan) evictedKeys(ctx context.Context) (total int64, _ error) {
	err := p.askShards(ctx, func(_ targetShard, client *redis.Client) error {
		info, err := client.InfoMap(ctx, "stats").Result()
		if err != nil {
			return err
		}
		evicted, err := strconv.ParseInt(info["Stats"]["evicted_keys"], 10, 64)
		total += evicted
		return err
	})
	return total, err
}

// checkNothingEvicted fails if the target has evicted any key since it had evicted so many. Its writes then succeeded,
// but it may have dropped copied keys, or the beginning of a large one.
func (p *Plan) checkNothingEvicted(ctx context.Context, before int64) error {
	evicted, err := p.evictedKeys(ctx)
	if err == nil && evicted > before {
		return targetError(fmt.Errorf("it evicted %d keys meanwhile, so the copy may be incomplete. Raise its maxmemory, and import again", evicted-before))
	}
	return err
}
