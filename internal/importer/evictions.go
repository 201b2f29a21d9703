package importer

import (
	"context"
	"fmt"
	"strconv"
)

// evictedKeys returns how many keys the target has evicted so far.
func (p *Plan) evictedKeys(ctx context.Context) (int64, error) {
	client := connect(ctx, p.to, 0)
	defer client.Close()
	info, err := client.InfoMap(ctx, "stats").Result()
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(info["Stats"]["evicted_keys"], 10, 64)
}

// checkNothingEvicted fails if the target has evicted any key since it had evicted so many. Its writes then succeeded,
// but it may have dropped copied keys, or the beginning of a large one.
func (p *Plan) checkNothingEvicted(ctx context.Context, before int64) error {
	evicted, err := p.evictedKeys(ctx)
	if err == nil && evicted > before {
		return fmt.Errorf("it evicted %d keys meanwhile, so the copy may be incomplete. Raise its maxmemory, and import again", evicted-before)
	}
	return err
}
