package dryrun

import (
	"context"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"

	follower "github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/importer"
)

// fixedRAM is what a node needs apart from its data and its clients.
const fixedRAM = 512 << 20

// A cluster is what a dry run needs to know of the target's memory and mode.
type cluster struct {
	shards []memory // one for each of a report's shares
	status follower.Status
}

// memory is that of one shard.
type memory struct {
	max, clients, used int64
	evicts             bool
}

func examineCluster(ctx context.Context, plan *importer.Plan) (c cluster, err error) {
	c.status, err = plan.ReadFollowing(ctx)
	if err != nil {
		return c, err
	}
	err = plan.AskShards(ctx, func(client *redis.Client) error {
		m, err := examineMemory(ctx, client)
		c.shards = append(c.shards, m)
		return err
	})
	return c, err
}

func examineMemory(ctx context.Context, client *redis.Client) (m memory, _ error) {
	info, err := client.InfoMap(ctx, "memory").Result()
	if err != nil {
		return m, err
	}
	settings, err := client.ConfigGet(ctx, "max*").Result()
	if err != nil {
		return m, fmt.Errorf("asking for its limits: %w", err)
	}
	m.evicts = settings["maxmemory-policy"] != "noeviction"
	for number, text := range map[*int64]string{
		&m.max: settings["maxmemory"], &m.clients: settings["maxmemory-clients"], &m.used: info["Memory"]["used_memory_dataset"],
	} {
		*number, err = strconv.ParseInt(text, 10, 64)
		if err != nil {
			return m, fmt.Errorf("reading its limits on memory: %w", err)
		}
	}
	return m, nil
}

// tightShards returns the places of the shards whose copied keys fit by themselves, but not on top of all that they hold.
func (c cluster) tightShards(r *Report) (places []int) {
	for i, m := range c.shards {
		needed := r.Shares[i].Counted
		if needed <= m.max && needed+m.used > m.max && m.max > 0 {
			places = append(places, i)
		}
	}
	return places
}

// checkMemory holds each of the report's shares against maxmemory.
func (c cluster) checkMemory(r *Report) {
	for i, m := range c.shards {
		share := &r.Shares[i]
		share.MaxMemory = m.max
		share.NodeMemory = share.ram + 2*m.clients + fixedRAM
		needed := share.Counted + share.Kept
		if m.max == 0 || needed <= m.max {
			continue
		}
		effect := "refuse writes"
		if m.evicts {
			effect = "evict keys, or refuse writes"
		}
		r.fail("the data would count for %s, and %s's maxmemory is %s: it would %s", inBytes(needed), share.Holder(), inBytes(m.max), effect)
	}
}

// checkWritable is for an import that does not follow.
func (c cluster) checkWritable(r *Report) {
	if c.status.AnyShardFollows() {
		r.fail("the cluster is following %s, and takes no other writes", c.status.From)
	}
}

func inBytes(n int64) string { return humanize.IBytes(uint64(n)) }
