package dryrun

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// betweenServers are the commands that replicas, sentinels and the nodes and tools of a Redis Cluster send. An
// application does not need them. Each stands for its subcommands too.
var betweenServers = []string{
	"psync", "sync", "replconf",
	"sentinel", "replicaof", "slaveof", "failover", "config|rewrite",
	"cluster", "asking", "restore-asking", "trimslots",
}

// addLackingCommands adds those in one server's commandstats.
func addLackingCommands(ctx context.Context, client *redis.Client, r *Report) error {
	info, err := client.InfoMap(ctx, "commandstats").Result()
	if rediserr.KindOf(err) == rediserr.NoReply {
		return err
	}
	stats := info["Commandstats"]
	if len(stats) == 0 {
		r.warn("%s does not show its commandstats, so its commands were not checked", client.Options().Addr)
	}
	for name, calls := range lackingIn(stats) {
		r.Lacking[name] += calls
	}
	return nil
}

// lackingIn returns the number of calls of each command that has been run, and that Tenure lacks.
func lackingIn(stats map[string]string) map[string]int64 {
	lacking := map[string]int64{}
	for field, counts := range stats {
		name := strings.ToLower(strings.TrimPrefix(field, "cmdstat_"))
		parent, _, _ := strings.Cut(name, "|")
		var calls int64
		_, _ = fmt.Sscanf(counts, "calls=%d", &calls) // which stays 0 if the line has another form
		if calls > 0 && command.Lookup(name) == nil && !slices.Contains(betweenServers, name) && !slices.Contains(betweenServers, parent) {
			lacking[name] = calls
		}
	}
	return lacking
}
