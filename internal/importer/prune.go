package importer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// Surplus calls visit with each page of the target's keys that the source does not have, from several
// goroutines at once. It leaves out leases, ONCE records and expiry feeds. It returns how many keys it could
// not judge, because the user of either side may not access them.
func (p *Plan) Surplus(ctx context.Context, visit func(ctx context.Context, db int, target *Database, names []string) error) (unknown int64, _ error) {
	target, err := p.ExamineTarget(ctx)
	if err != nil {
		return 0, err
	}
	var unjudged atomic.Int64
	for _, db := range target.Databases() {
		err := p.withBoth(ctx, target, db, func(from, to *Database) error {
			return to.Scan(ctx, func(ctx context.Context, names []string) error {
				names = slices.DeleteFunc(names, func(name string) bool { return p.IsFeed(db, name) })
				names, err := keepKeys(ctx, to, names, &unjudged, func(k Key) bool { return k.State() == Present })
				if err != nil {
					return err
				}
				names, err = keepKeys(ctx, from, names, &unjudged, func(k Key) bool { return k.State() == Absent })
				if err != nil || len(names) == 0 {
					return err
				}
				return visit(ctx, db, to, names)
			})
		})
		if err != nil {
			return unjudged.Load(), fmt.Errorf("db %d: %w", db, err)
		}
	}
	return unjudged.Load(), cmp.Or(p.Source.Confirm(ctx), p.confirmShards(ctx))
}

func (p *Plan) withBoth(ctx context.Context, target *Dataset, db int, use func(from, to *Database) error) error {
	from, err := p.Source.Open(ctx, db)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := target.Open(ctx, db)
	if err != nil {
		return err
	}
	defer to.Close()
	return use(from, to)
}

// keepKeys returns the names whose keys keep accepts, and counts those that the user may not access.
func keepKeys(ctx context.Context, d *Database, names []string, forbidden *atomic.Int64, keep func(Key) bool) (kept []string, _ error) {
	keys, err := d.Classify(ctx, names)
	for _, k := range keys {
		if k.Type() == "" {
			forbidden.Add(1)
		} else if keep(k) {
			kept = append(kept, k.Name())
		}
	}
	return kept, err
}

// Prune removes the keys that [Plan.Surplus] finds. The counts are valid even if it returns an error.
func (p *Plan) Prune(ctx context.Context) (removed, unknown int64, err error) {
	clients := make([][]*redis.Client, p.databases())
	for db := range clients {
		clients[db] = p.connectShards(ctx, db)
		defer closeAll(clients[db])
	}
	var count atomic.Int64
	unknown, err = p.Surplus(ctx, func(ctx context.Context, db int, _ *Database, names []string) error {
		for shard, share := range p.byShard(names) {
			n, err := remove(ctx, clients[db][shard], share)
			count.Add(n)
			if err != nil {
				return p.shards[shard].blame(err)
			}
		}
		return nil
	})
	return count.Load(), unknown, err
}

// remove deletes keys, and counts those that existed. It gives them a deadline in the past, which deletes as DEL
// does. But unlike DEL, that is refused by a lease or a ONCE record that has taken the name since the caller looked.
func remove(ctx context.Context, client *redis.Client, names []string) (removed int64, _ error) {
	pipe := client.Pipeline()
	replies := make([]*redis.IntCmd, len(names))
	for i, name := range names {
		replies[i] = queueInt(ctx, pipe, "PEXPIREAT", name, 1)
	}
	_, _ = pipe.Exec(ctx) // each command has its own error
	for _, reply := range replies {
		removed += reply.Val()
	}
	return removed, firstError(replies, isProtected)
}

// SurplusLibraries returns the names of the libraries that any shard of the target has, and that are not among those given.
func (p *Plan) SurplusLibraries(ctx context.Context, source Libraries) ([]string, error) {
	shards, err := p.TargetLibraries(ctx)
	all := Libraries{}
	for _, own := range shards {
		maps.Copy(all, own.Libraries)
	}
	return all.Without(source).Names(), err
}

// PruneLibraries removes the libraries that [Plan.SurplusLibraries] finds. The count is valid even if it returns an error.
func (p *Plan) PruneLibraries(ctx context.Context, source Libraries) (int, error) {
	removed := map[string]bool{}
	err := p.askShards(ctx, func(_ targetShard, client *redis.Client) error {
		own := Libraries{}
		if err := own.addFrom(ctx, client); err != nil {
			return err
		}
		for _, name := range own.Without(source).Names() {
			if err := client.FunctionDelete(ctx, name).Err(); err != nil {
				return fmt.Errorf("removing the library %s: %w", name, err)
			}
			removed[name] = true
		}
		return nil
	})
	return len(removed), err
}
