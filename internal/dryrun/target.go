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
	maxMemory, clientMemory, used int64
	evicts                        bool
	status                        follower.Status
}

func examineCluster(ctx context.Context, client *redis.Client) (c cluster, err error) {
	c.status, err = importer.ReadFollowing(ctx, client)
	if err != nil {
		return c, err
	}
	info, err := client.InfoMap(ctx, "memory").Result()
	if err != nil {
		return c, fmt.Errorf("the target: %w", err)
	}
	settings, err := client.ConfigGet(ctx, "max*").Result()
	if err != nil {
		return c, fmt.Errorf("the target: asking for its limits: %w", err)
	}
	c.evicts = settings["maxmemory-policy"] != "noeviction"
	for number, text := range map[*int64]string{
		&c.maxMemory: settings["maxmemory"], &c.clientMemory: settings["maxmemory-clients"], &c.used: info["Memory"]["used_memory_dataset"],
	} {
		*number, err = strconv.ParseInt(text, 10, 64)
		if err != nil {
			return c, fmt.Errorf("the target: reading its limits on memory: %w", err)
		}
	}
	return c, nil
}

// isTight reports whether the copied keys fit by themselves, but not on top of all that the target holds.
func (c cluster) isTight(r *Report) bool {
	needed := r.Total().Counted
	return needed <= c.maxMemory && needed+c.used > c.maxMemory
}

// checkMemory holds the report's sizes against maxmemory.
func (c cluster) checkMemory(r *Report) {
	total := r.Total()
	r.MaxMemory = c.maxMemory
	r.NodeMemory = total.ram + 2*c.clientMemory + fixedRAM
	needed := total.Counted + r.Kept
	if c.maxMemory == 0 || needed <= c.maxMemory {
		return
	}
	effect := "refuse writes"
	if c.evicts {
		effect = "evict keys, or refuse writes"
	}
	r.fail("the data would count for %s, and the target's maxmemory is %s: it would %s", inBytes(needed), inBytes(c.maxMemory), effect)
}

// checkWritable is for an import that does not follow.
func (c cluster) checkWritable(r *Report) {
	if c.status.Mode == follower.Following {
		r.fail("the cluster is following %s, and takes no other writes", c.status.From)
	}
}

func inBytes(n int64) string { return humanize.IBytes(uint64(n)) }
