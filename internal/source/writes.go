package source

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/command"
)

// refusesWrites reports whether a master's min-replicas-to-write is more than it has replicas.
func refusesWrites(ctx context.Context, client *redis.Client, info infoSections) bool {
	_, enforced := info["Replication"]["min_slaves_good_slaves"]
	if !enforced || info.predatesRedis7() { // before then, scripts may write all the same
		return false
	}
	const setting = "min-replicas-to-write"
	needed, _ := strconv.Atoi(client.ConfigGet(ctx, setting).Val()[setting])
	replicas, err := strconv.Atoi(info["Replication"]["connected_slaves"])
	return err == nil && needed > replicas
}

// holdsWrites reports whether a master is under CLIENT PAUSE WRITE, which Redis's INFO does not show. It
// sends PFCOUNT of a key that does not exist, which changes nothing but is held like a write. The proof is
// that the server lists that connection as blocked.
func holdsWrites(ctx context.Context, client *redis.Client, o redis.Options, info infoSections) bool {
	// The pause of a FAILOVER is not the operator's, and the held writes go on elsewhere.
	if cmp.Or(info["Replication"]["master_failover_state"], "no-failover") != "no-failover" {
		return false
	}
	const patience = 100 * time.Millisecond
	probing, stop := context.WithTimeout(ctx, patience)
	var probe errgroup.Group
	defer func() {
		stop()
		_ = probe.Wait() // it has no error
	}()
	prober, disconnect := Connect(probing, o)
	defer disconnect()
	id, err := prober.ClientID(probing).Result() // the client has no other connection to use next
	if err != nil {
		return false
	}
	probe.Go(func() error {
		prober.PFCount(probing, "tenure-import:probe")
		stop()
		return nil
	})
	for probing.Err() == nil {
		line, err := client.Do(ctx, "CLIENT", "LIST", "ID", id).Text()
		if err != nil {
			return false
		}
		if strings.Contains(fieldIn(line, " ", "flags"), "b") {
			return true
		}
	}
	return false
}

// fieldIn returns the value of a field in a list of name=value pairs.
func fieldIn(list, separator, name string) string {
	for pair := range strings.SplitSeq(list, separator) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// writesBetween counts the write commands that ran without an error between two observations. A server
// counts the commands within scripts and transactions too, but not its own deletes.
func writesBetween(ctx context.Context, client *redis.Client, before, after observation) map[string]int64 {
	calls := map[string]int64{}
	for field, counts := range after.info["Commandstats"] {
		name := strings.TrimPrefix(field, "cmdstat_")
		now, earlier := successes(counts), successes(before.info["Commandstats"][field])
		if now < earlier { // CONFIG RESETSTAT
			earlier = 0
		}
		if now > earlier && isWrite(ctx, client, name) {
			calls[strings.ToUpper(strings.ReplaceAll(name, "|", " "))] = now - earlier
		}
	}
	return calls
}

func successes(counts string) int64 {
	calls, _ := strconv.ParseInt(fieldIn(counts, ",", "calls"), 10, 64)
	failed, _ := strconv.ParseInt(fieldIn(counts, ",", "failed_calls"), 10, 64)
	return calls - failed
}

// isWrite reports whether a command of commandstats changes data by itself. If neither Tenure nor the
// server can say, it assumes so.
func isWrite(ctx context.Context, client *redis.Client, name string) bool {
	parent, _, _ := strings.Cut(name, "|")
	spec := cmp.Or(command.Lookup(name), command.Lookup(parent))
	switch {
	case parent == "replconf", parent == "psync", parent == "cluster": // which a follower sends
		return false
	case spec != nil: // Redis 6.2 counts all subcommands together
		return spec.Is(command.Write) || slices.ContainsFunc(spec.Subcommands, func(sub *command.Spec) bool { return sub.Is(command.Write) })
	}
	described := redis.NewCommandsInfoCmd(ctx, "COMMAND", "INFO", name)
	_ = client.Process(ctx, described) // a failure leaves it empty
	about := described.Val()[name]
	return about == nil || slices.Contains(about.Flags, "write")
}
