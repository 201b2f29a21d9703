package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// features are the commands that only some sources have.
type features struct {
	absoluteDeadlines bool // PEXPIRETIME
	fieldDeadlines    bool // HPEXPIRETIME, and with it HSCAN NOVALUES
	setDeadlines      bool // SPEXPIRETIME
	zsetDeadlines     bool // ZPEXPIRETIME
}

type sourceFacts struct {
	features
	identity  identity
	stale     bool
	databases []int // those with keys
	keys      int64
	clock     clockReading
}

func examineSource(ctx context.Context, client *redis.Client) (sourceFacts, error) {
	info, err := client.InfoMap(ctx).Result()
	if err != nil {
		return sourceFacts{}, err
	}
	facts, err := parseSourceInfo(info)
	if err != nil {
		return facts, err
	}
	if facts.clock, err = readClock(ctx, client); err != nil {
		return facts, err
	}
	if _, isTenure := info["Raft"]; isTenure {
		if err := facts.askCluster(ctx, client); err != nil {
			return facts, err
		}
	}
	// Versions do not tell: Valkey reports that of Redis 7.2, and has field deadlines from its own 9.
	knows := func(args ...any) bool {
		err := client.Do(ctx, args...).Err()
		// A Tenure withholds a command until all its nodes have been upgraded.
		return err == nil || !redis.HasErrorPrefix(err, "unknown command") && !strings.Contains(err.Error(), "needs cluster version")
	}
	facts.absoluteDeadlines = knows("PEXPIRETIME", stagingPrefix)
	facts.fieldDeadlines = knows("HPEXPIRETIME", stagingPrefix, "FIELDS", 1, "f")
	facts.setDeadlines = knows("SPEXPIRETIME", stagingPrefix, "MEMBERS", 1, "m")
	facts.zsetDeadlines = knows("ZPEXPIRETIME", stagingPrefix, "MEMBERS", 1, "m")
	return facts, nil
}

// askCluster replaces what a Tenure's INFO said. That is the node's own view: one that has just
// started lists no keys yet, and may be in no cluster. DBSIZE sees every acknowledged write.
func (f *sourceFacts) askCluster(ctx context.Context, client *redis.Client) error {
	pipe := client.Pipeline()
	var sizes [databases]*redis.IntCmd
	for db := range sizes {
		pipe.Select(ctx, db)
		sizes[db] = pipe.DBSize(ctx)
	}
	pipe.Select(ctx, 0)
	info := pipe.InfoMap(ctx, "raft")
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	f.identity, f.databases, f.keys = identityIn(info.Val()), nil, 0
	for db, size := range sizes {
		if size.Val() > 0 {
			f.databases, f.keys = append(f.databases, db), f.keys+size.Val()
		}
	}
	return nil
}

func parseSourceInfo(info map[string]map[string]string) (sourceFacts, error) {
	facts := sourceFacts{
		identity: identityIn(info),
		stale:    info["Replication"]["master_link_status"] == "down",
	}
	keyspace, hasKeyspace := info["Keyspace"]
	_, isSentinel := info["Sentinel"]
	switch {
	case isSentinel && !hasKeyspace:
		return facts, errors.New("it is a sentinel: give the address of the primary or of a replica")
	case info["Cluster"]["cluster_enabled"] == "1":
		return facts, errors.New("it is a node of a Redis Cluster and holds only part of the keys. Cluster mode is not supported")
	case info["Persistence"]["loading"] == "1":
		return facts, errors.New("it is still loading its data: try again when it has finished")
	case !hasKeyspace:
		return facts, errors.New("its INFO does not list its databases")
	}
	for name, counts := range keyspace {
		var db int
		var keys int64
		if _, err := fmt.Sscanf(name+":"+counts, "db%d:keys=%d", &db, &keys); err != nil {
			return facts, fmt.Errorf("its INFO has %q for %q: %w", counts, name, err)
		}
		facts.databases = append(facts.databases, db)
		facts.keys += keys
	}
	slices.Sort(facts.databases)
	return facts, nil
}

type targetFacts struct {
	identity identity
	limits   limits
	clock    clockReading
}

func examineTarget(ctx context.Context, client *redis.Client) (facts targetFacts, err error) {
	// The clock comes first: it waits for a leader, and so for the cluster to have an ID.
	if facts.clock, err = readClock(ctx, client); err != nil {
		return facts, err
	}
	info, err := client.InfoMap(ctx, "raft").Result()
	if err != nil {
		return facts, err
	}
	if facts.identity = identityIn(info); facts.identity.cluster == "" {
		return facts, errors.New("it is not a Tenure node")
	}
	settings, err := client.ConfigGet(ctx, "max-*").Result()
	if err != nil {
		return facts, fmt.Errorf("asking for its limits: %w", err)
	}
	for name, limit := range map[string]*int{
		"max-string-size": &facts.limits.stringSize, "max-command-size": &facts.limits.commandSize, "max-args": &facts.limits.args,
	} {
		if *limit, err = strconv.Atoi(settings[name]); err != nil {
			return facts, fmt.Errorf("reading its %s: %w", name, err)
		}
	}
	return facts, nil
}
