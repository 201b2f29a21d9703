package inspect

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// These follow the alerts in docs/monitoring.md.
const (
	nearlyFull     = 0.8 // of maxmemory
	overLimitFor   = 10 * time.Second
	heldFor        = 10 * time.Second
	longApply      = time.Second
	lateExpiry     = 5 * time.Second
	replicaWindow  = 10 * time.Minute
	silentImporter = 15 * time.Second
)

// A trouble is something bad that INFO counts.
type trouble struct {
	id      string
	count   func(info) int64
	problem string // without a full stop
	advice  string
}

var troubles = []trouble{
	{
		"unavailable", func(i info) int64 { return i.errors("CLUSTERDOWN") + i.errors("UNCERTAIN") },
		"Commands have failed with CLUSTERDOWN or UNCERTAIN", "The node had no leader, or the leader no majority. The nodes' logs say why.",
	},
	{
		"oom", func(i info) int64 { return i.errors("OOM") },
		"Writes have been refused with OOM", "Delete keys, give them deadlines, or raise maxmemory.",
	},
	{
		"clients-rejected", func(i info) int64 { return i.number("rejected_connections") },
		"Connections have been refused at --max-clients", "Look for a client that leaks connections with CLIENT LIST, or raise maxclients.",
	},
	{
		"clients-dropped", func(i info) int64 {
			return i.number("evicted_clients") + i.number("client_output_buffer_limit_disconnections")
		},
		"Clients have been disconnected for holding too much memory, or for reading too slowly",
		"The node's log names them. Have them read replies sooner, or raise --max-client-memory.",
	},
	{
		"log-dropped", func(i info) int64 { return i.number("log_lines_dropped") },
		"Lines of the log have been lost", "Make sure that something reads the node's standard error.",
	},
}

func (i info) errors(code string) int64 { return i.items("errorstat_" + code).number("count") }

func (i info) duration(name string) time.Duration {
	return time.Duration(i.number(name)) * time.Millisecond
}

// aboutNode adds what INFO shows. The history has been updated with the same fields.
func (c *concerns) aboutNode(fields info, past history) {
	name := fields["raft_node_id"]
	c.aboutMemory(fields, past)
	c.aboutExpiry(fields)
	c.aboutMigration(fields, past)
	if fields.duration("raft_applying_ms") > longApply {
		c.add(Critical, "long-apply", fmt.Sprintf("One log entry has kept all commands on %s waiting for %v.", name, fields.duration("raft_applying_ms").Round(time.Second)),
			"Wait for it. Do not restart the node, because it would apply the same entry again.")
	}
	if fields["rdb_last_bgsave_status"] == "err" {
		c.add(Critical, "snapshot-failed", fmt.Sprintf("The latest snapshot of %s has failed, so its log keeps growing.", name),
			"Its disk is nearly full, or broken. Its log says which.")
	}
	if len(past.Elections) == manyElections {
		c.add(Warning, "elections", fmt.Sprintf("Elections keep happening: there have been at least %d in 10 minutes.", manyElections),
			"The nodes' logs give each cause. If it is \"silent\", the leader or the network stalls, or --election-timeout is too short.")
	}
	if fields["paused_actions"] == "write" || fields["paused_actions"] == "all" {
		c.add(Warning, "paused", fmt.Sprintf("CLIENT PAUSE holds back the clients of %s for another %v.", name, fields.duration("paused_timeout_milliseconds").Round(time.Second)),
			"CLIENT UNPAUSE ends a pause of writes.")
	}
	for _, t := range troubles {
		seen, happened := past.Troubles[t.id]
		if !happened || past.age(seen.At) > troubleWindow {
			continue
		}
		total := humanize.Comma(seen.Count)
		if seen.Rose {
			c.add(Warning, t.id, fmt.Sprintf("%s in the last few minutes. %s has counted %s since it started.", t.problem, name, total), t.advice)
		} else {
			c.add(Notice, t.id, fmt.Sprintf("%s at some time. %s has counted %s since it started, but none since this page was opened.", t.problem, name, total), t.advice)
		}
	}
}

func (c *concerns) aboutMemory(fields info, past history) {
	data, limit := fields.number("used_memory_dataset"), fields.number("maxmemory")
	sizes := fmt.Sprintf("The data takes %s, and maxmemory is %s.", humanize.IBytes(uint64(data)), humanize.IBytes(uint64(limit)))
	evicts := fields["maxmemory_policy"] != "noeviction"
	const remedy = "Delete keys, give them deadlines, raise maxmemory, or choose a maxmemory-policy."
	switch {
	case limit == 0:
	case evicts && past.OverSince != 0 && past.age(past.OverSince) >= overLimitFor:
		c.add(Critical, "memory", sizes+" Eviction is not bringing it back within that.",
			"The other keys may all be protected, or have no deadline under a volatile policy. Delete some, or raise maxmemory.")
	case evicts:
	case data > limit:
		c.add(Critical, "memory", sizes+" Writes that could add data get OOM.", remedy)
	case float64(data) > nearlyFull*float64(limit):
		c.add(Warning, "memory", sizes+" Writes will soon get OOM.", remedy)
	}
}

// aboutHeldExpiries allows for a shard's outboxes, which hold each expiry for a moment even when all is well.
func (c *concerns) aboutHeldExpiries(past history, isShard bool) {
	const workers = "Have them use XACKDEL, or run XTRIM with ACKED."
	switch held := humanize.Comma(past.Held); {
	case past.Held == 0:
	case !isShard:
		c.add(Warning, "feed-full", fmt.Sprintf("An expiry feed is full. The number of expiries that wait for room is %s.", held),
			"Its workers are behind, or do not delete what they have handled. "+workers)
	case past.age(past.HeldSince) >= heldFor:
		c.add(Warning, "outbox", fmt.Sprintf("Expiries are not reaching their feed. The number that this shard holds is %s.", held),
			"Either the shard that has the feed is down, or the feed's key holds another type, or the feed is full because its workers do not delete what they have handled. "+workers)
	}
}

func (c *concerns) aboutExpiry(fields info) {
	if fields.duration("expiry_lag_ms") > lateExpiry {
		c.add(Warning, "expiry-lag", fmt.Sprintf("Expired items have awaited deletion for %v. They are hidden, but their events are late.", fields.duration("expiry_lag_ms").Round(time.Second)),
			"The leader deletes them. If there is one and this lasts, it is overloaded, or many items have the same deadline.")
	}
}

// aboutMigration covers the Redis servers that follow this node, and the one that the cluster follows.
func (c *concerns) aboutMigration(fields info, past history) {
	drop := fields.items("redis_replica_last_drop")
	if len(drop) > 0 && past.age(drop.number("time")*1000) < replicaWindow {
		c.add(Warning, "replica-dropped", fmt.Sprintf("The Redis replica at %s has lately lost its link: %s.", drop["addr"], escape(fields["redis_replica_last_drop_cause"])),
			"It lacks writes until it has a new snapshot. If this recurs, raise --replica-buffer or --replica-timeout.")
	}
	from := escape(fields["import_from"])
	switch stage := fields["import_stage"]; {
	case stage == "none":
	case stage == "diverged":
		c.add(Critical, "import", fmt.Sprintf("A write of %s has failed here, so this cluster is no longer a true copy of it.", from),
			"Run `tenure import --follow` again for a new copy, or `tenure import --abort`.")
	case past.age(fields.number("import_last_write_ms")) > silentImporter:
		c.add(Warning, "import", fmt.Sprintf("The cluster follows %s, and refuses writes, but the import has stopped or lost its link.", from),
			"Run `tenure import --follow` again, or `tenure import --abort`.")
	default:
		c.add(Notice, "import", fmt.Sprintf("The cluster follows %s, and refuses writes from clients.", from),
			"End that with `tenure import --cut-over`, or `tenure import --abort`.")
	}
}
